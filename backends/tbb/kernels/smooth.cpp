// Smooth in f32 lanes.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/smooth.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// The sum for one vector of outputs, in the defined order.
template <bool kCentred>
class SmoothSum {
 public:
  HWY_INLINE SmoothSum() = default;

  HWY_INLINE void start(Vector<float> centre) {
    const auto twice = hn::Add(centre, centre);
    base_ =
        hn::IfThenElseZero(hn::Le(hn::Abs(twice), splat<float>(std::numeric_limits<float>::max())), twice);
    sum_ = splat<float>(0);
  }

  /// `one` is a 1 that the compiler cannot fold away. Multiplying by it is exact, so a fused multiply-add
  /// gives the plain difference, and moves a third of the additions off the busy adders.
  HWY_INLINE void add(Vector<float> weight, Vector<float> pair, Vector<float> one) {
    if constexpr (kCentred) pair = HWY_NATIVE_FMA ? hn::MulSub(pair, one, base_) : hn::Sub(pair, base_);
    sum_ = hn::Add(sum_, hn::Mul(weight, pair));
  }

  HWY_INLINE Vector<float> finish(float weight, Vector<float> centre) const {
    return hn::Add(sum_, kCentred ? centre : hn::Mul(splat<float>(weight), centre));
  }

 private:
  Vector<float> sum_;
  Vector<float> base_;
};

/// A block of outputs side by side. `samples_at(distance)` points at their samples so far along the axis.
template <bool kCentred, class SamplesAt>
HWY_INLINE void sum_block(const float* weights, std::ptrdiff_t radius, const SamplesAt& samples_at,
                          Block<float>& values) {
  const auto one = keep_in_register(splat<float>(1));
  const float* centre = samples_at(0);
  SmoothSum<kCentred> sums[kUnroll];
  for (int k = 0; k < kUnroll; ++k) sums[k].start(load_as<float>(centre + k * kLanes<float>));
  for (std::ptrdiff_t distance = radius; distance > 0; --distance) {
    const float* before = samples_at(-distance);
    const float* after = samples_at(distance);
    for (int k = 0; k < kUnroll; ++k) {
      sums[k].add(
          splat<float>(weights[distance]),
          hn::Add(load_as<float>(before + k * kLanes<float>), load_as<float>(after + k * kLanes<float>)),
          one);
    }
  }
  for (int k = 0; k < kUnroll; ++k)
    values[k] = sums[k].finish(weights[0], load_as<float>(centre + k * kLanes<float>));
}

template <class In, class Out>
class SmoothKernel final : public RowKernel {
 public:
  explicit SmoothKernel(const Node& node)
      : op_(std::get<Smooth>(node.operation)), radius_(op_.radius()), channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    // The column comes first and leaves f32.
    if constexpr (std::is_same_v<Out, float> && std::is_same_v<In, float> && !IMGFILT_AVX512) {
      if (op_.axis == Axis::y)
        return op_.centred ? run_column_by_rows<true>(call) : run_column_by_rows<false>(call);
    } else if constexpr (std::is_same_v<Out, float>) {
      if (op_.axis == Axis::y) return op_.centred ? run_column<true>(call) : run_column<false>(call);
    }
    if constexpr (std::is_same_v<In, float>) op_.centred ? run_row<true>(call) : run_row<false>(call);
  }

 private:
  template <bool kCentred>
  HWY_NOINLINE void run_row(const RowCall& call) const {
    const RowWriter<Out> writer(call, channels_);
    const float* weights = op_.weights.data();
    const auto* row = call.row<float>(0);
    const std::ptrdiff_t channels = channels_;
    const std::ptrdiff_t radius = radius_;
    for_each_step<In, kUnroll * kLanes<float>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      Block<float> values;
      sum_block<kCentred>(
          weights, radius, [&](std::ptrdiff_t distance) { return row + index + distance * channels; },
          values);
      put_samples(writer, values, index);
    });
  }

  /// With few registers, it is faster to load each sample again than to slide it through them.
  template <bool kCentred>
  HWY_NOINLINE void run_column_by_rows(const RowCall call) const {
    const std::ptrdiff_t radius = radius_;
    const int channels = channels_;
    const float* weights = op_.weights.data();
    for_each_step<In, kUnroll * kLanes<float>, kColumnRows>(
        call, call.width * channels, [&](int index) IMGFILT_LOOP_BODY {
#pragma GCC unroll 1
          for (int y = 0; y < call.rows; ++y) {
            const auto rows = reinterpret_cast<const float* const*>(call.input) + y;
            Block<float> values;
            sum_block<kCentred>(
                weights, radius, [&](std::ptrdiff_t distance) { return rows[distance] + index; }, values);
            RowWriter<float>(call, channels, y).put_all(values, index);
          }
        });
  }

  /// As the distance shrinks, the rows above and below slide through registers, one new load each.
  template <bool kCentred>
  HWY_NOINLINE void run_column(const RowCall& call) const {
    constexpr int kRows = kColumnRows;
    const std::ptrdiff_t radius = radius_;
    const auto rows = reinterpret_cast<const In* const*>(call.input);
    const float* weights = op_.weights.data();
    const auto one = keep_in_register(splat<float>(1));
    for_each_step<In, kLanes<float>, kRows>(call, call.width * channels_, [&](int index) IMGFILT_LOOP_BODY {
      SmoothSum<kCentred> sums[kRows];
      Vector<float> above[kRows];
      Vector<float> below[kRows];
      for (int y = 0; y < kRows; ++y) {
        sums[y].start(load_as<float>(rows[y] + index));
        above[y] = load_as<float>(rows[y - radius] + index);
        below[y] = load_as<float>(rows[y + radius] + index);
      }
#pragma GCC unroll 4
      for (std::ptrdiff_t distance = radius; distance > 0; --distance) {
        for (int y = 0; y < kRows; ++y)
          sums[y].add(splat<float>(weights[distance]), hn::Add(above[y], below[y]), one);
        for (int y = 0; y + 1 < kRows; ++y) {
          above[y] = above[y + 1];
          below[kRows - 1 - y] = below[kRows - 2 - y];
        }
        above[kRows - 1] = load_as<float>(rows[kRows - distance] + index);
        below[0] = load_as<float>(rows[distance - 1] + index);
      }
#pragma GCC unroll 4
      for (int y = 0; y < kRows; ++y) {
        // NaNs need not be canonical here, because the row pass that follows makes them so.
        if (y < call.rows)
          RowWriter<Out>(call, channels_, y).put(sums[y].finish(weights[0], above[y]), index);
      }
    });
  }

  const Smooth& op_;
  int radius_;
  int channels_;
};

/// Divides the sums by their alpha while they are still in registers.
template <class Out>
class UnpremultiplyingRow final : public RowKernel {
 public:
  explicit UnpremultiplyingRow(const Node& node)
      : op_(std::get<Smooth>(node.operation)), channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    const RowWriter<Out> writer(call, channels_);
    const float* weights = op_.weights.data();
    const auto* row = call.row<float>(0);
    const auto* original = reinterpret_cast<const Out*>(call.second());
    const std::ptrdiff_t channels = channels_;
    const std::ptrdiff_t radius = op_.radius();
    const auto is_alpha = is_alpha_lane<float>(0, channels_);
    const auto alpha_lanes = alpha_indices<float>(channels_);
    for (int index = 0; index < writer.count(); index += kUnroll * kLanes<float>) {
      Block<float> sums;
      sum_block<false>(
          weights, radius, [&](std::ptrdiff_t distance) { return row + index + distance * channels; }, sums);
      Block<int32_t> levels;
#pragma GCC unroll 4
      for (int k = 0; k < kUnroll; ++k) {
        const auto below =
            hn::IfThenElse(is_alpha, splat<float>(1), hn::TableLookupLanes(sums[k], alpha_lanes));
        // No weight is negative, so the quotient is a level.
        const auto level = truncate_in_range(hn::Add(hn::Div(sums[k], below), splat<float>(0.5)));
        levels[k] = hn::IfThenElse(hn::RebindMask(Tag<int32_t>{}, hn::Eq(below, splat<float>(0))),
                                   load_as<int32_t>(original + index + k * kLanes<float>), level);
      }
      put_clamped(writer, levels, index);
    }
  }

 private:
  const Smooth& op_;
  int channels_;
};

}  // namespace

std::unique_ptr<RowKernel> make_unpremultiplying_smooth(const Node& node, int /*max_width*/) {
  if (node.output.type == SampleType::u8) return std::make_unique<UnpremultiplyingRow<uint8_t>>(node);
  return std::make_unique<UnpremultiplyingRow<uint16_t>>(node);
}

Stage stage_for_smooth(const Node& node, const Smooth& op) {
  return chunked_if_tall(node, {make_typed_kernel<Smooth, SmoothKernel>, "mirrored taps in f32 lanes",
                                0.06 * (op.radius() + 1), op.axis == Axis::y ? kColumnRows : 1});
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_unpremultiplying_smooth)
IMGFILT_EXPORT_STAGE(Smooth, stage_for_smooth)
