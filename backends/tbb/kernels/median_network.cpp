// Small medians: a selection network on whole vectors, for several rows at once.

#include <utility>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/median_network.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "core/ops/median_network.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

// Larger networks spill too many registers. Emulated or sanitized vectors are in memory anyway, and slow to
// build.
#if HWY_TARGET == HWY_EMU128 || defined(IMGFILT_SANITIZE)
constexpr int kLargestSize = 3;
#else
constexpr int kLargestSize = IMGFILT_AVX512 ? 7 : 5;
#endif

template <class Sample, int kSize>
class NetworkKernel final : public RowKernel {
 public:
  explicit NetworkKernel(const Node& node) : channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    const Sample* rows[kSize + kRows - 1];
    for (int y = 0; y < kSize + kRows - 1; ++y)
      rows[y] = call.row<Sample>(y - kSize / 2) - kSize / 2 * channels_;
    const std::ptrdiff_t channels = channels_;
    for_each_step<Sample, kLanes<Sample>, kRows>(
        call, call.width * channels_, [&](int index) IMGFILT_LOOP_BODY {
          Machine machine{rows, index, channels};
          machine.run_unrolled(std::make_integer_sequence<int, kNetwork.length>{});

#pragma GCC unroll 4
          for (int y = 0; y < kRows; ++y) {
            if (y < call.rows) RowWriter<Sample>(call, channels_, y).put(machine.medians[y], index);
          }
        });
  }

 private:
  using Code = NetworkInstruction::Code;
  static constexpr int kRows = median_network_rows(kSize);
  static constexpr const MedianNetwork& kNetwork = kMedianNetwork<kSize, kRows>;

  struct Machine {
    HWY_INLINE Machine(const Sample* const* input_rows, int first, std::ptrdiff_t pixel_step)
        : rows(input_rows), index(first), channels(pixel_step) {}

    template <Code kCode>
    HWY_INLINE void execute(int target, int a, int b) {
      if constexpr (kCode == Code::load)
        slots[target] = keep_in_register(load_as<Sample>(rows[a] + index + b * channels));
      if constexpr (kCode == Code::min) slots[target] = hn::Min(slots[a], slots[b]);
      if constexpr (kCode == Code::max) slots[target] = hn::Max(slots[a], slots[b]);
      if constexpr (kCode == Code::store) medians[target] = slots[a];
    }

    template <int... kIndex>
    HWY_INLINE void run_unrolled(std::integer_sequence<int, kIndex...> /*all*/) {
      // An array, because a fold expression this long exceeds clang's nesting limit.
      [[maybe_unused]] const bool in_order[] = {
          (execute<kNetwork.instructions[kIndex].code>(kConstant<kNetwork.instructions[kIndex].target>,
                                                       kConstant<kNetwork.instructions[kIndex].a>,
                                                       kConstant<kNetwork.instructions[kIndex].b>),
           true)...};
    }

    template <int kValue>
    static constexpr int kConstant = kValue;

    const Sample* const* rows;
    int index;
    std::ptrdiff_t channels;
    Vector<Sample> slots[kNetwork.slots];
    Vector<Sample> medians[kRows];
  };

  int channels_;
};

template <class Sample, int kSize = kLargestSize>
std::unique_ptr<RowKernel> make_for_size(const Node& node) {
  if constexpr (kSize > 3) {
    if (2 * node.halo().x + 1 < kSize) return make_for_size<Sample, kSize - 2>(node);
  }
  return std::make_unique<NetworkKernel<Sample, kSize>>(node);
}

}  // namespace

int largest_median_network() { return kLargestSize; }

std::unique_ptr<RowKernel> make_median_network(const Node& node, int /*max_width*/) {
  if (node.input.type == SampleType::u8) return make_for_size<uint8_t>(node);
  if (node.input.type == SampleType::u16) return make_for_size<uint16_t>(node);
  return make_for_size<int32_t>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_median_network)

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(largest_median_network);
int largest_median_network() { return HWY_DYNAMIC_DISPATCH(largest_median_network)(); }
}  // namespace imgfilt::cpu
#endif
