// A long mirrored row or column whose weights lie on a few straight lines. From one output to the next, the
// change of the sum's slope depends only on the samples at the bends. Two running sums then give the output,
// at a cost that does not depend on the length. They are whole numbers, so it does not matter where they
// start.

#include <span>

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/polyline.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/pairs-inl.h"
#include "backends/tbb/kernels/scan-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Two weights, each for the samples at its distance to both sides.
struct MirroredPair {
  int32_t weights;
  int distances[2];
};

/// The sums are centred one and two samples before the output. The zeros at the weights' ends leave room for
/// that.
struct Polyline {
  explicit Polyline(const Node& node) {
    const std::vector<double>& all = std::get<Convolve>(node.operation).weights;
    const int radius = static_cast<int>(all.size()) / 2;
    const double* centre = all.data() + radius;
    centre_weight = centre[0];
    centre_bend = 2 * (centre[1] - centre[0]);
    weights = in_pairs(radius, [&](int distance) { return centre[distance]; });
    bends = in_pairs(radius, [&](int distance) {
      return centre[distance - 1] - 2 * centre[distance] + centre[distance + 1];
    });
  }

  template <class WeightAt>
  static std::vector<MirroredPair> in_pairs(int radius, const WeightAt& weight_at) {
    std::vector<int> used;
    for (int distance = 1; distance < radius; ++distance) {
      if (weight_at(distance) != 0) used.push_back(distance);
    }
    std::vector<MirroredPair> pairs;
    for (std::size_t i = 0; i < used.size(); i += 2) {
      const bool is_alone = i + 1 == used.size();
      const int second = used[is_alone ? i : i + 1];
      pairs.push_back({weight_pair(weight_at(used[i]), is_alone ? 0 : weight_at(second)), {used[i], second}});
    }
    return pairs;
  }

  double centre_weight;
  double centre_bend;
  std::vector<MirroredPair> weights;
  std::vector<MirroredPair> bends;
};

/// Adds the weighted samples around `samples_at(0)`, in the order of `add_products`.
template <class SamplesAt>
HWY_INLINE void add_mirrored(int32_t centre_weight, std::span<const MirroredPair> pairs,
                             const SamplesAt& samples_at, Block<int32_t>& sums) {
  Terms near;
  Terms far;
  load_one(samples_at(0), near);
  add_products(near, near, centre_weight, sums);
  for (const MirroredPair& pair : pairs) {
    load_two(samples_at(-pair.distances[0]), samples_at(pair.distances[0]), near);
    load_two(samples_at(-pair.distances[1]), samples_at(pair.distances[1]), far);
    add_products(near, far, pair.weights, sums);
  }
}

class PolylineColumn final : public RowKernel {
 public:
  PolylineColumn(const Node& node, int max_width)
      : line_(node),
        finish_(node),
        channels_(node.input.channels()),
        sums_(static_cast<std::size_t>(max_width * channels_) * sizeof(int32_t), 2) {}

  void run(const RowCall& call) override {
    const auto rows = reinterpret_cast<const uint8_t* const*>(call.input);
    auto* const slopes = sums_.row<Vector<int32_t>>(0);
    auto* const totals = sums_.row<Vector<int32_t>>(1);
    if (call.restart) {
      sum_directly(rows - 2, call.width * channels_, slopes);
      sum_directly(rows - 1, call.width * channels_, totals);
      for (int at = 0; at < divide_up(call.width * channels_, kPairStep) * kUnroll; ++at)
        slopes[at] = hn::Sub(totals[at], slopes[at]);
    }
    const int32_t centre = weight_pair(line_.centre_bend, 0);
    const std::span<const MirroredPair> bends = line_.bends;
    run_row<uint8_t, uint16_t>(
        call, channels_, finish_, [&](int index, Block<int32_t>& sums) IMGFILT_LOOP_BODY {
          const int at = index / kLanes<int32_t>;
          Block<int32_t> slope = {slopes[at], slopes[at + 1], slopes[at + 2], slopes[at + 3]};
          add_mirrored(
              centre, bends, [&](int distance) { return rows[distance - 1] + index; }, slope);
          for (int k = 0; k < kUnroll; ++k) {
            slopes[at + k] = slope[k];
            sums[k] = hn::Add(sums[k], totals[at + k] = hn::Add(totals[at + k], slope[k]));
          }
        });
  }

 private:
  HWY_NOINLINE void sum_directly(const uint8_t* const* rows, int count, Vector<int32_t>* result) const {
    for (int index = 0; index < count; index += kPairStep) {
      Block<int32_t> sums = {splat<int32_t>(0), splat<int32_t>(0), splat<int32_t>(0), splat<int32_t>(0)};
      add_mirrored(
          weight_pair(line_.centre_weight, 0), line_.weights,
          [&](int distance) { return rows[distance] + index; }, sums);
      for (const auto& sum : sums) *result++ = sum;
    }
  }

  Polyline line_;
  IntegerFinish finish_;
  int channels_;
  RowBuffer sums_;
};

class PolylineRow final : public RowKernel {
 public:
  explicit PolylineRow(const Node& node)
      : line_(node),
        finish_(node),
        channels_(node.input.channels()),
        before_(static_cast<std::size_t>(channels_) * sizeof(int32_t), 2) {
    for (auto* pairs : {&line_.weights, &line_.bends}) {
      for (MirroredPair& pair : *pairs) pair.distances[0] *= channels_, pair.distances[1] *= channels_;
    }
  }

  void run(const RowCall& call) override {
    const auto* row = call.row<uint16_t>(0);
    auto* const slopes = before_.row<int32_t>(0);
    auto* const totals = before_.row<int32_t>(1);
    sum_directly(row - 2 * channels_, slopes);
    sum_directly(row - channels_, totals);
    for (int c = 0; c < channels_; ++c) slopes[c] = totals[c] - slopes[c];
    switch (channels_) {
      case 1: return run_with(call, Scans<1>(slopes, totals));
      case 2: return run_with(call, Scans<2>(slopes, totals));
      case 3: return run_with(call, Scans<3>(slopes, totals));
      case 4: return run_with(call, Scans<4>(slopes, totals));
      default: return run_with(call, LaneByLane{slopes, totals, channels_});
    }
  }

 private:
  template <int kChannels>
  struct Scans {
    Scans(const int32_t* slopes, const int32_t* totals) : slope(slopes), total(totals) {}
    HWY_INLINE Vector<int32_t> next(Vector<int32_t> bends) { return total.next(slope.next(bends)); }

    Scan<kChannels> slope;
    Scan<kChannels> total;
  };

  /// For many channels. Lanes past the row's end may overflow, so the sums are unsigned.
  struct LaneByLane {
    HWY_INLINE Vector<int32_t> next(Vector<int32_t> bends) {
      std::uint32_t lanes[kLanes<int32_t>];
      hn::StoreU(bends, Tag<int32_t>{}, reinterpret_cast<int32_t*>(lanes));
      for (std::uint32_t& lane : lanes) {
        lane = reinterpret_cast<std::uint32_t*>(totals)[channel] +=
            reinterpret_cast<std::uint32_t*>(slopes)[channel] += lane;
        channel = channel + 1 == channels ? 0 : channel + 1;
      }
      return load_as<int32_t>(lanes);
    }

    int32_t* slopes;
    int32_t* totals;
    int channels;
    int channel = 0;
  };

  static HWY_INLINE void sum_in_order(double centre_weight, std::span<const MirroredPair> pairs,
                                      const uint16_t* centre, Block<int32_t>& result) {
    Block<int32_t> sums = {splat<int32_t>(0), splat<int32_t>(0), splat<int32_t>(0), splat<int32_t>(0)};
    add_mirrored(
        weight_pair(centre_weight, 0), pairs, [&](int distance) { return centre + distance; }, sums);
    for (int k = 0; k < kUnroll; k += 2) {
      result[k] = interleave_blocks<false>(sums[k], sums[k + 1]);
      result[k + 1] = interleave_blocks<true>(sums[k], sums[k + 1]);
    }
  }

  HWY_NOINLINE void sum_directly(const uint16_t* pixel, int32_t* result) const {
    for (int index = 0; index < channels_; index += kPairStep) {
      Block<int32_t> sums;
      sum_in_order(line_.centre_weight, line_.weights, pixel + index, sums);
      for (int k = 0; k < kUnroll; ++k)
        hn::Store(sums[k], Tag<int32_t>{}, result + index + k * kLanes<int32_t>);
    }
  }

  template <class Sums>
  HWY_NOINLINE void run_with(const RowCall call, Sums running) const {
    const IntegerFinish finish = finish_;
    const double centre_bend = line_.centre_bend;
    const std::span<const MirroredPair> bends = line_.bends;
    const uint16_t* row = call.row<uint16_t>(0) - channels_;
    for (int index = 0, count = call.width * channels_; index < count; index += kPairStep) {
      Block<int32_t> sums;
      sum_in_order(centre_bend, bends, row + index, sums);
#pragma GCC unroll 4
      for (auto& sum : sums) sum = hn::Add(running.next(sum), finish.start());
      finish.put(call, sums, index);
    }
  }

  Polyline line_;
  IntegerFinish finish_;
  int channels_;
  RowBuffer before_;  // the slope and the total of each channel, at the pixel before the first
};

}  // namespace

std::unique_ptr<RowKernel> make_polyline(const Node& node, int max_width) {
  if (node.halo().y > 0) return std::make_unique<PolylineColumn>(node, max_width);
  return std::make_unique<PolylineRow>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_polyline)

#if HWY_ONCE
namespace imgfilt::cpu {
bool suits_polyline(const Node& node) {
  const auto& op = std::get<Convolve>(node.operation);
  const std::vector<double>& weights = op.weights;
  const bool has_types = op.width == 1
                             ? node.input.type == SampleType::u8 && node.output.type == SampleType::u16
                             : node.input.type == SampleType::u16;
  if (!has_types || !op.is_mirrored_line() || weights[0] != 0 || weights[1] != 0) return false;
  std::size_t bends = 0;
  for (std::size_t i = 1; i + 1 < weights.size(); ++i) {
    const double bend = weights[i - 1] - 2 * weights[i] + weights[i + 1];
    if (std::fabs(bend) > 32767 || weights[i] < 0) return false;
    bends += bend != 0 ? 1 : 0;
  }
  constexpr std::size_t kTapsForRunningSums = 16;
  return bends + kTapsForRunningSums < weights.size();
}
}  // namespace imgfilt::cpu
#endif
