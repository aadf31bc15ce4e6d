// FixedSmooth in 16-bit lanes, where one instruction weights and rounds a term.

#include <algorithm>
#include <span>
#include <vector>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/fixed_smooth.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Terms = Vector<int16_t>;

/// Each weight is stored twice, since broadcasting 32 bits is one load and 16 bits also need a shuffle.
std::vector<int32_t> doubled_weights(const Node& node) {
  const std::vector<int16_t>& weights = std::get<FixedSmooth>(node.operation).weights;
  std::vector<int32_t> doubled(weights.size());
  std::ranges::transform(weights, doubled.begin(), [](int16_t weight) { return weight * 0x10001; });
  return doubled;
}

HWY_INLINE Terms weighted(Terms pair, int32_t doubled_weight) {
  return hn::MulFixedPoint15(pair, hn::BitCast(Tag<int16_t>{}, splat<int32_t>(doubled_weight)));
}

HWY_INLINE Vector<uint16_t> halved(Terms sum) {
  return hn::AverageRound(hn::BitCast(Tag<uint16_t>{}, sum), splat<uint16_t>(0));
}

class FixedRow final : public RowKernel {
 public:
  explicit FixedRow(const Node& node) : weights_(doubled_weights(node)), channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    constexpr int kVectors = 4;
    const RowWriter<uint16_t> writer(call, channels_);
    const std::span<const int32_t> weights = weights_;
    const std::ptrdiff_t channels = channels_;
    const auto* row = call.row<uint8_t>(0);
    const auto fine = splat<int8_t>(FixedSmooth::kFineLevel);
    for_each_step<uint8_t, kVectors * kLanes<uint8_t>>(
        call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
          const Tag<uint8_t> bytes;
          const uint8_t* left = row + index;
          const uint8_t* right = left;
          Terms lower[kVectors];
          Terms upper[kVectors];
          const auto add = [&](int32_t weight, bool is_first) IMGFILT_LOOP_BODY {
            for (int k = 0; k < kVectors; ++k) {
              const auto a = keep_in_register(load_as<uint8_t>(left + k * kLanes<uint8_t>));
              const auto b = is_first ? a : keep_in_register(load_as<uint8_t>(right + k * kLanes<uint8_t>));
              const Terms low = weighted(multiply_byte_pairs(hn::InterleaveLower(bytes, a, b), fine), weight);
              const Terms high =
                  weighted(multiply_byte_pairs(hn::InterleaveUpper(bytes, a, b), fine), weight);
              lower[k] = is_first ? low : hn::Add(lower[k], low);
              upper[k] = is_first ? high : hn::Add(upper[k], high);
            }
            left -= channels;
            right += channels;
          };
          add(weights[0], true);
          for (const int32_t weight : weights.subspan(1)) add(weight, false);
          Vector<uint16_t> samples[2 * kVectors];
          for (int k = 0; k < kVectors; ++k) {
            samples[2 * k] = interleave_blocks<false>(halved(lower[k]), halved(upper[k]));
            samples[2 * k + 1] = interleave_blocks<true>(halved(lower[k]), halved(upper[k]));
          }
          writer.put_all(samples, index);
        });
  }

 private:
  std::vector<int32_t> weights_;
  int channels_;
};

/// What a column's sums become.
enum class Finish : uint8_t { levels, fine_units, sharpened };

/// As the distance grows, the rows above and below slide through registers, one new load each.
template <Finish kFinish>
class FixedColumn final : public RowKernel {
 public:
  explicit FixedColumn(const Node& node, FixedUnsharp unsharp = {})
      : weights_(doubled_weights(node)), channels_(node.input.channels()), unsharp_(unsharp) {}

  void run(const RowCall& shared_call) override {
    const RowCall call = shared_call;
    const int channels = channels_;
    const FixedUnsharp unsharp = unsharp_;
    const auto rows = reinterpret_cast<const int16_t* const*>(call.input);
    const std::span<const int32_t> weights = weights_;
    for_each_step<uint16_t, kLanes<uint8_t>, kRows>(
        call, call.width * channels, [&](int index) IMGFILT_LOOP_BODY {
          Terms left[kRows];
          Terms right[kRows];
          find_sums(rows, weights, index, left);
          find_sums(rows, weights, index + kLanes<int16_t>, right);
#pragma GCC unroll 4
          for (int y = 0; y < kRows; ++y) {
            if (y >= call.rows) break;
            if constexpr (kFinish == Finish::fine_units) {
              const Vector<uint16_t> both[] = {halved(left[y]), halved(right[y])};
              RowWriter<uint16_t>(call, channels, y).put_all(both, index);
            } else {
              const auto levels = [&](Terms sum, int at) IMGFILT_LOOP_BODY {
                if constexpr (kFinish == Finish::levels)
                  return hn::MulFixedPoint15(sum, splat<int16_t>(32768 / (2 * FixedSmooth::kFineLevel)));
                else
                  return sharpened(
                      unsharp, sum,
                      load_as<int16_t>(reinterpret_cast<const uint8_t*>(call.inputs[1][y]) + at));
              };
              RowWriter<uint8_t>(call, channels, y)
                  .put(unshuffle_blocks<2>(pack_blocks<uint8_t>(levels(left[y], index),
                                                                levels(right[y], index + kLanes<int16_t>))),
                       index);
            }
          }
        });
  }

 private:
  static constexpr int kRows = kColumnRows;

  static HWY_INLINE Terms sharpened(FixedUnsharp op, Terms sum, Terms levels) {
    static_assert(FixedSmooth::kFineLevel == 1 << 6);
    Terms detail = hn::Sub(hn::ShiftLeft<6>(levels), hn::BitCast(Tag<int16_t>{}, halved(sum)));
    if (op.threshold > 0)
      detail = hn::IfThenZeroElse(hn::Lt(hn::Abs(detail), splat<int16_t>(op.threshold)), detail);
    return hn::Add(levels, hn::MulFixedPoint15(detail, splat<int16_t>(op.amount)));
  }

  static HWY_INLINE void find_sums(const int16_t* const* rows, std::span<const int32_t> weights,
                                   std::ptrdiff_t index, Terms (&sums)[kRows]) {
    Terms above[kRows];
    Terms below[kRows];
    for (int y = 0; y < kRows; ++y) {
      above[y] = below[y] = load_as<int16_t>(rows[y] + index);
      sums[y] = weighted(hn::Add(above[y], below[y]), weights[0]);
    }
    const std::ptrdiff_t end = std::ssize(weights);
#pragma GCC unroll 4
    for (std::ptrdiff_t distance = 1; distance < end; ++distance) {
      for (int y = 0; y + 1 < kRows; ++y) {
        above[kRows - 1 - y] = above[kRows - 2 - y];
        below[y] = below[y + 1];
      }
      above[0] = load_as<int16_t>(rows[-distance] + index);
      below[kRows - 1] = load_as<int16_t>(rows[kRows - 1 + distance] + index);
      for (int y = 0; y < kRows; ++y)
        sums[y] = hn::Add(sums[y], weighted(hn::Add(above[y], below[y]), weights.data()[distance]));
    }
  }

  std::vector<int32_t> weights_;
  int channels_;
  FixedUnsharp unsharp_;
};

}  // namespace

std::unique_ptr<RowKernel> make_fixed_smooth(const Node& node, int /*max_width*/) {
  if (node.input.type == SampleType::u8) return std::make_unique<FixedRow>(node);
  if (node.output.type == SampleType::u8) return std::make_unique<FixedColumn<Finish::levels>>(node);
  return std::make_unique<FixedColumn<Finish::fine_units>>(node);
}

Stage sharpening_stage(const FixedSmooth& blur, const FixedUnsharp& unsharp) {
  return {[unsharp](const Node& node, int /*max_width*/) {
            return std::make_unique<FixedColumn<Finish::sharpened>>(node, unsharp);
          },
          "mirrored taps and sharpening at once, in 16-bit lanes", 0.025 * (blur.radius() + 3), kColumnRows};
}

Stage stage_for_fixed_smooth(const Node& /*node*/, const FixedSmooth& op) {
  return {make_fixed_smooth, "mirrored taps in 16-bit lanes", 0.025 * (op.radius() + 1),
          op.axis == Axis::y ? kColumnRows : 1};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(FixedSmooth, stage_for_fixed_smooth)

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(sharpening_stage);
Stage sharpening_stage(const FixedSmooth& blur, const FixedUnsharp& unsharp) {
  return HWY_DYNAMIC_DISPATCH(sharpening_stage)(blur, unsharp);
}
}  // namespace imgfilt::cpu
#endif
