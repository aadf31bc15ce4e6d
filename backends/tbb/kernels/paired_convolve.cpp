// Samples of equal weight are added in 16 bits; two such sums at a time are then weighted and added into
// 32 bits by one instruction. Symmetric columns and rows, such as a Gaussian's, have a loop of their own.

#include <algorithm>
#include <span>

#include "backends/tbb/kernels/taps.h"

#include "backends/tbb/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/paired_convolve.cpp"
#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Two weights, as `multiply_pairs` takes them.
int32_t weight_pair(double first, double second) {
  return static_cast<int32_t>(second) * 65536 + static_cast<uint16_t>(static_cast<int32_t>(first));
}

/// Two vectors of 16-bit sums, side by side in the row.
using Terms = Vector<int16_t>[2];
constexpr int kStep = 2 * kLanes<int16_t>;

template <class In>
HWY_INLINE void load_terms(const In* samples, Terms& terms) {
  for (int k = 0; k < 2; ++k) terms[k] = load_as<int16_t>(samples + k * kLanes<int16_t>);
}

template <class In>
HWY_INLINE void add_terms(const In* samples, Terms& terms) {
  for (int k = 0; k < 2; ++k) terms[k] = hn::Add(terms[k], load_as<int16_t>(samples + k * kLanes<int16_t>));
}

HWY_INLINE void add_products(const Terms& first, const Terms& second, int32_t weights, Block<int32_t>& sums) {
  const Tag<int16_t> d;
  const auto both = hn::BitCast(d, splat<int32_t>(weights));
  for (int k = 0; k < 2; ++k) {
    sums[2 * k] = hn::Add(sums[2 * k], multiply_pairs(hn::InterleaveLower(d, first[k], second[k]), both));
    sums[2 * k + 1] =
        hn::Add(sums[2 * k + 1], multiply_pairs(hn::InterleaveUpper(d, first[k], second[k]), both));
  }
}

/// Runs `add_all(index, sums)` along the row, and stores what it leaves in the order of `add_products`.
template <class In, class Out, class AddAll>
HWY_INLINE void run_row(const RowCall& call, int channels, const IntegerFinish finish,
                        const AddAll& add_all) {
  const RowWriter<Out> writer(call, channels);
  for_each_step<In, kStep>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
    Block<int32_t> sums = {finish.start(), finish.start(), finish.start(), finish.start()};
    add_all(index, sums);
    finish.divide(sums);
    if constexpr (std::is_same_v<Out, uint8_t>) {
      const auto packed =
          pack_blocks<Out>(pack_blocks<int16_t>(sums[0], sums[1]), pack_blocks<int16_t>(sums[2], sums[3]));
      writer.put(unshuffle_blocks<2>(packed), index);
    } else {
      writer.put(pack_blocks<Out>(sums[0], sums[1]), index);
      writer.put(pack_blocks<Out>(sums[2], sums[3]), index + kLanes<Out>);
    }
  });
}

template <class In, class Out>
class GroupedConvolve final : public RowKernel {
 public:
  explicit GroupedConvolve(const Step& step)
      : taps_(step, static_cast<int>(32767 / std::max(step.input_bounds.value().greatest, 1.0))),
        finish_(step),
        channels_(step.input.channels()) {
    const std::vector<Taps::Group>& groups = taps_.groups();
    for (std::size_t i = 0; i < groups.size(); i += 2) {
      const Taps::Group second = i + 1 < groups.size() ? groups[i + 1] : Taps::Group{};
      pairs_.push_back({weight_pair(groups[i].weight, second.weight), {groups[i].size, second.size}});
    }
  }

  void run(const RowCall& call) override {
    const In* const* taps = taps_.locate<In>(call);
    const std::span<const Pair> pairs = pairs_;
    run_row<In, Out>(call, channels_, finish_, [&](int index, Block<int32_t>& sums) IMGFILT_LOOP_BODY {
      const In* const* tap = taps;
      for (const Pair& pair : pairs) {
        Terms first;
        Terms second = {splat<int16_t>(0), splat<int16_t>(0)};
        load_terms(*tap++ + index, first);
        for (int i = 1; i < pair.sizes[0]; ++i) add_terms(*tap++ + index, first);
        for (int i = 0; i < pair.sizes[1]; ++i) add_terms(*tap++ + index, second);
        add_products(first, second, pair.weights, sums);
      }
    });
  }

 private:
  struct Pair {
    int32_t weights;
    int sizes[2];
  };

  Taps taps_;
  std::vector<Pair> pairs_;
  IntegerFinish finish_;
  int channels_;
};

template <class In, class Out>
class MirroredConvolve final : public RowKernel {
 public:
  explicit MirroredConvolve(const Step& step) : finish_(step), channels_(step.input.channels()) {
    const auto& op = std::get<Convolve>(step.operation);
    vertical_ = op.width == 1;
    radius_ = static_cast<int>(op.weights.size() / 2);
    const auto centre = op.weights.begin() + radius_;
    for (int distance = 0; distance <= radius_; distance += 2) {
      weights_.push_back(weight_pair(centre[distance], distance < radius_ ? centre[distance + 1] : 0));
    }
  }

  void run(const RowCall& call) override {
    const auto rows = reinterpret_cast<const In* const*>(call.input);
    const In* row = rows[0];
    const std::ptrdiff_t channels = channels_;
    if (vertical_) return run_along(call, [rows](int distance) { return rows[distance]; });
    run_along(call, [row, channels](int distance) { return row + distance * channels; });
  }

 private:
  template <class SamplesAt>
  HWY_INLINE void run_along(const RowCall& call, const SamplesAt& samples_at) const {
    const int radius = radius_;
    const int32_t* weights = weights_.data();
    run_row<In, Out>(call, channels_, finish_, [&](int index, Block<int32_t>& sums) IMGFILT_LOOP_BODY {
      const auto load_mirrored = [&](int distance, Terms& terms) IMGFILT_LOOP_BODY {
        load_terms(samples_at(-distance) + index, terms);
        add_terms(samples_at(distance) + index, terms);
      };
      Terms near;
      Terms far;
      load_terms(samples_at(0) + index, near);
      load_mirrored(1, far);
      add_products(near, far, weights[0], sums);
      int distance = 2;
      for (; distance < radius; distance += 2) {
        load_mirrored(distance, near);
        load_mirrored(distance + 1, far);
        add_products(near, far, weights[distance / 2], sums);
      }
      if (distance == radius) {
        load_mirrored(distance, near);
        add_products(near, near, weights[distance / 2], sums);
      }
    });
  }

  IntegerFinish finish_;
  int channels_;
  bool vertical_ = false;
  int radius_ = 0;
  std::vector<int32_t> weights_;  // from the centre outwards, in pairs
};

template <class In, class Out>
std::unique_ptr<RowKernel> make_for_types(const Step& step) {
  if (std::get<Convolve>(step.operation).is_mirrored_line())
    return std::make_unique<MirroredConvolve<In, Out>>(step);
  return std::make_unique<GroupedConvolve<In, Out>>(step);
}

}  // namespace

std::unique_ptr<RowKernel> make_paired_convolve(const Step& step, int /*max_width*/) {
  const bool to_u8 = step.output.type == SampleType::u8;
  if (step.input.type == SampleType::u8) {
    return to_u8 ? make_for_types<uint8_t, uint8_t>(step) : make_for_types<uint8_t, uint16_t>(step);
  }
  return to_u8 ? make_for_types<uint16_t, uint8_t>(step) : make_for_types<uint16_t, uint16_t>(step);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
IMGFILT_EXPORT_KERNEL(make_paired_convolve)

bool suits_paired_convolve(const Step& step) {
  constexpr double kLargest = 32767;
  const std::vector<double>& weights = std::get<Convolve>(step.operation).weights;
  return size_of(step.input.type) <= 2 && size_of(step.output.type) <= 2 &&
         2 * step.input_bounds.value().greatest <= kLargest &&
         std::ranges::all_of(weights, [](double weight) { return std::fabs(weight) <= kLargest; });
}
}  // namespace imgfilt::cpu
#endif
