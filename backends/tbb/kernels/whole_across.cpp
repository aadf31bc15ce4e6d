// A Resample of u8 along the rows, with whole weights. Each block of a vector is a row, and each of its lanes
// a channel.

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/whole_across.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

class WholeAcross final : public RowKernel {
 public:
  explicit WholeAcross(const Node& node)
      : op_(std::get<Resample>(node.operation)),
        channels_(node.input.channels()),
        pairs_each_(2 * divide_up(op_.taps->longest, 4)) {
    for (int x = 0; x < op_.size.width; ++x) {
      const auto weight = [&](int tap) {
        return tap < op_.taps->longest ? static_cast<int>(op_.taps->weights_of(x)[tap]) : 0;
      };
      for (int tap = 0; tap < 2 * pairs_each_; tap += 2)
        pairs_.push_back(weight(tap + 1) << 16 | (weight(tap) & 0xFFFF));
    }
  }

  void run(const RowCall& call) override {
    for (int top = 0; top < call.rows; top += kBlocks) run_rows(call, top);
  }

 private:
  static constexpr int kBlocks = kLanes<int32_t> / 4;

  HWY_NOINLINE void run_rows(const RowCall& call, int top) const {
    const uint8_t* rows[kBlocks];
    float* outputs[kBlocks];
    for (int k = 0; k < kBlocks; ++k) {
      // Past the last row, that one is made again.
      const int y = std::min(top + k, call.rows - 1);
      rows[k] = call.row<uint8_t>(y), outputs[k] = reinterpret_cast<float*>(call.output[y]);
    }
    const Vector<uint8_t> orders[] = {order_of_pixel_pairs(channels_, 0), order_of_pixel_pairs(channels_, 2)};
    const Span* const spans = op_.taps->spans.data() + call.x;
    const int channels = channels_;
    const int count = call.width * channels;
    const auto unit = splat<float>(op_.unit);
    for (int x = 0; x < call.width; ++x) {
      const int32_t* pair = pairs_.data() + std::ptrdiff_t{call.x + x} * pairs_each_;
      Vector<int32_t> sums[] = {splat<int32_t>(0), splat<int32_t>(0)};
      const std::ptrdiff_t end = std::ptrdiff_t{spans[x].end - spans[0].begin} * channels;
      for (std::ptrdiff_t at = end - spans[x].size() * channels; at < end; at += 4 * channels) {
        const auto pixels = load_blocks([&](int k) IMGFILT_LOOP_BODY { return rows[k] + at; });
        for (int half = 0; half < 2; ++half)
          sums[half] = add_multiplied_pairs(
              sums[half], hn::BitCast(Tag<int16_t>{}, hn::TableLookupBytesOr0(pixels, orders[half])),
              hn::BitCast(Tag<int16_t>{}, splat<int32_t>(*pair++)));
      }
      alignas(64) float lanes[kBlocks][4];
      hn::Store(hn::Mul(hn::ConvertTo(Tag<float>{}, hn::Add(sums[0], sums[1])), unit), Tag<float>{},
                lanes[0]);
      // The next pixel overwrites the lanes that are no channels.
      for (int k = 0; k < kBlocks; ++k) {
        if (HWY_LIKELY(x * channels + 4 <= count))
          std::memcpy(outputs[k] + x * channels, lanes[k], sizeof(lanes[k]));
        else
          std::copy_n(lanes[k], channels, outputs[k] + x * channels);
      }
    }
  }

  const Resample& op_;
  int channels_;
  int pairs_each_;
  std::vector<int32_t> pairs_;  // of weights in 16 bits, for each output
};

}  // namespace

std::unique_ptr<RowKernel> make_whole_across(const Node& node, int /*max_width*/) {
  return std::make_unique<WholeAcross>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_whole_across)
