// Samples of equal weight are added in 16 bits; two such sums at a time are then weighted and added into
// 32 bits by one instruction. Symmetric columns and rows, such as a Gaussian's, have a loop of their own.

#include <algorithm>
#include <span>

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/paired_convolve.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/pairs-inl.h"
#include "backends/tbb/taps.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// The weights of a mirrored line in pairs, from its centre outwards.
std::vector<int32_t> mirrored_weight_pairs(const Node& node) {
  const std::vector<double>& weights = std::get<Convolve>(node.operation).weights;
  std::vector<int32_t> pairs;
  for (std::size_t i = weights.size() / 2; i < weights.size(); i += 2)
    pairs.push_back(weight_pair(weights[i], i + 1 < weights.size() ? weights[i + 1] : 0));
  return pairs;
}

/// Adds up `count` taps, which may be none.
template <class In>
HWY_INLINE void load_group(const In* const* taps, int count, int index, Terms& terms) {
  terms[0] = terms[1] = splat<int16_t>(0);
  if (count % 2 == 1) load_one(taps[count - 1] + index, terms);
  for (int i = 0; i + 1 < count; i += 2) {
    Terms two;
    load_two(taps[i] + index, taps[i + 1] + index, two);
    for (int k = 0; k < 2; ++k) terms[k] = hn::Add(terms[k], two[k]);
  }
}

template <class In, class Out>
class GroupedConvolve final : public RowKernel {
 public:
  explicit GroupedConvolve(const Node& node)
      : taps_(node, static_cast<int>(32767 / std::max(node.input_bounds.value().greatest, 1.0))),
        finish_(node),
        channels_(node.input.channels()) {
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
        Terms second;
        load_group(tap, pair.sizes[0], index, first);
        load_group(tap + pair.sizes[0], pair.sizes[1], index, second);
        tap += pair.sizes[0] + pair.sizes[1];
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
  explicit MirroredConvolve(const Node& node)
      : finish_(node),
        channels_(node.input.channels()),
        halo_(node.halo()),
        weights_(mirrored_weight_pairs(node)) {}

  void run(const RowCall& call) override {
    const auto rows = reinterpret_cast<const In* const*>(call.input);
    const In* row = rows[0];
    const std::ptrdiff_t channels = channels_;
    if constexpr (std::is_same_v<In, uint8_t>) {
      if (halo_.y > 0) return run_along(call, [rows](int distance) { return rows[distance]; });
    }
    run_along(call, [row, channels](int distance) { return row + distance * channels; });
  }

 private:
  template <class SamplesAt>
  HWY_INLINE void run_along(const RowCall& call, const SamplesAt& samples_at) const {
    const int radius = halo_.x + halo_.y;
    const int32_t* weights = weights_.data();
    run_row<In, Out>(call, channels_, finish_, [&](int index, Block<int32_t>& sums) IMGFILT_LOOP_BODY {
      const auto load_mirrored = [&](int distance, Terms& terms) IMGFILT_LOOP_BODY {
        load_two(samples_at(-distance) + index, samples_at(distance) + index, terms);
      };
      Terms near;
      Terms far;
      load_one(samples_at(0) + index, near);
      load_mirrored(1, far);
      add_products(near, far, weights[0], sums);
      const int32_t* weight = weights + 1;
      int distance = 2;
      for (; distance < radius; distance += 2) {
        load_mirrored(distance, near);
        load_mirrored(distance + 1, far);
        add_products(near, far, *weight++, sums);
      }
      if (distance == radius) {
        load_mirrored(distance, near);
        add_products(near, near, *weight, sums);
      }
    });
  }

  IntegerFinish finish_;
  int channels_;
  Halo halo_;
  std::vector<int32_t> weights_;
};

/// As the distance grows, the rows above and below slide through registers, one new load each.
template <class Out>
class MirroredColumn final : public RowKernel {
 public:
  explicit MirroredColumn(const Node& node)
      : finish_(node),
        channels_(node.input.channels()),
        radius_(node.halo().y),
        weights_(mirrored_weight_pairs(node)) {}

  void run(const RowCall& shared_call) override {
    const RowCall call = shared_call;
    const IntegerFinish finish = finish_;
    const int channels = channels_;
    const int radius = radius_;
    const int32_t* weights = weights_.data();
    for_each_step<uint16_t, kPairStep, kColumnRows>(
        call, call.width * channels, [&](int index) IMGFILT_LOOP_BODY {
#pragma GCC unroll 1
          for (int top = 0; top < call.rows; top += kRows) {
            const Column column{reinterpret_cast<const int16_t* const*>(call.input) + top, radius, weights};
            Vector<Quotient> left[kRows];
            Vector<Quotient> right[kRows];
            column.quotients(finish, index, left);
            column.quotients(finish, index + kLanes<int16_t>, right);
#pragma GCC unroll 4
            for (int y = 0; y < kRows; ++y) {
              if (top + y >= call.rows) break;
              const RowWriter<Out> writer(call, channels, top + y);
              if constexpr (std::is_same_v<Out, uint8_t>) {
                writer.put(unshuffle_blocks<2>(pack_blocks<Out>(left[y], right[y])), index);
              } else {
                writer.put(left[y], index);
                writer.put(right[y], index + kLanes<Out>);
              }
            }
          }
        });
  }

 private:
  /// The rows computed at once. Each takes four registers.
  static constexpr int kRows = IMGFILT_AVX512 ? kColumnRows : kColumnRows / 2;
  using Quotient = std::conditional_t<std::is_same_v<Out, uint8_t>, int16_t, Out>;
  using Rows = Vector<int16_t>[kRows];

  struct Column {
    const int16_t* const* rows;
    std::ptrdiff_t radius;
    const int32_t* weights;

    HWY_INLINE void quotients(const IntegerFinish& finish, int index,
                              Vector<Quotient> (&result)[kRows]) const {
      Rows above;
      Rows below;
      Rows near;
      Rows far;
      Block<int32_t> sums[kRows / 2];
      for (int y = 0; y < kRows; ++y) near[y] = above[y] = below[y] = load_as<int16_t>(rows[y] + index);
      for (auto& block : sums) std::fill_n(block, kUnroll, finish.start());
      const auto step_out = [&](std::ptrdiff_t distance, Rows& terms) IMGFILT_LOOP_BODY {
        for (int y = 0; y + 1 < kRows; ++y) {
          above[kRows - 1 - y] = above[kRows - 2 - y];
          below[y] = below[y + 1];
        }
        above[0] = load_as<int16_t>(rows[-distance] + index);
        below[kRows - 1] = load_as<int16_t>(rows[kRows - 1 + distance] + index);
        for (int y = 0; y < kRows; ++y) terms[y] = hn::Add(above[y], below[y]);
      };
      const auto add_terms = [&](const Rows& first, const Rows& second, int32_t pair) IMGFILT_LOOP_BODY {
        for (int y = 0; y < kRows; y += 2)
          add_products({first[y], first[y + 1]}, {second[y], second[y + 1]}, pair, sums[y / 2]);
      };
      const int32_t* weight = weights;
      step_out(1, far);
      add_terms(near, far, *weight++);
      std::ptrdiff_t distance = 2;
#pragma GCC unroll 2
      for (; distance < radius; distance += 2) {
        step_out(distance, near);
        step_out(distance + 1, far);
        add_terms(near, far, *weight++);
      }
      if (distance == radius) {
        step_out(distance, near);
        add_terms(near, near, *weight);
      }
#pragma GCC unroll 2
      for (int y = 0; y < kRows; y += 2) {
        Block<int32_t>& block = sums[y / 2];
        finish.divide(block);
        result[y] = pack_blocks<Quotient>(block[0], block[1]);
        result[y + 1] = pack_blocks<Quotient>(block[2], block[3]);
      }
    }
  };

  IntegerFinish finish_;
  int channels_;
  int radius_;
  std::vector<int32_t> weights_;
};

template <class In, class Out>
std::unique_ptr<RowKernel> make_for_types(const Node& node) {
  if (std::get<Convolve>(node.operation).is_mirrored_line())
    return std::make_unique<MirroredConvolve<In, Out>>(node);
  return std::make_unique<GroupedConvolve<In, Out>>(node);
}

}  // namespace

std::unique_ptr<RowKernel> make_paired_column(const Node& node, int /*max_width*/) {
  if (node.output.type == SampleType::u8) return std::make_unique<MirroredColumn<uint8_t>>(node);
  return std::make_unique<MirroredColumn<uint16_t>>(node);
}

std::unique_ptr<RowKernel> make_paired_convolve(const Node& node, int /*max_width*/) {
  const bool to_u8 = node.output.type == SampleType::u8;
  if (node.input.type == SampleType::u8)
    return to_u8 ? make_for_types<uint8_t, uint8_t>(node) : make_for_types<uint8_t, uint16_t>(node);
  return to_u8 ? make_for_types<uint16_t, uint8_t>(node) : make_for_types<uint16_t, uint16_t>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_paired_convolve)
IMGFILT_EXPORT_KERNEL(make_paired_column)

#if HWY_ONCE
namespace imgfilt::cpu {
bool suits_paired_convolve(const Node& node) {
  constexpr double kLargest = 32767;
  const std::vector<double>& weights = std::get<Convolve>(node.operation).weights;
  return size_of(node.input.type) <= 2 && size_of(node.output.type) <= 2 &&
         2 * node.input_bounds.value().greatest <= kLargest &&
         std::ranges::all_of(weights, [](double weight) { return std::fabs(weight) <= kLargest; });
}
}  // namespace imgfilt::cpu
#endif
