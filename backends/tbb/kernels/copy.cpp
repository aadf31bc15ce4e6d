// Samples that keep their values: copied, or turned into order keys and back.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/copy.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Floats to order keys, or back. The two differ only in that NaN is made canonical on the way in.
template <bool kToKeys>
class KeysKernel final : public RowKernel {
 public:
  explicit KeysKernel(const Node& node) : channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    const auto* row = call.row<float>(0);
    map_samples<float, int32_t, kLanes<float>>(call, channels_, [&](int index) IMGFILT_LOOP_BODY {
      const auto value = load_as<float>(row + index);
      return flip_negative_lanes(hn::BitCast(Tag<int32_t>{}, kToKeys ? to_samples<float>(value) : value));
    });
  }

 private:
  int channels_;
};

/// Between integers and floats of the same values.
template <class In, class Out>
class RetypeKernel final : public RowKernel {
 public:
  explicit RetypeKernel(const Node& node) : channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    const auto* row = call.row<In>(0);
    map_values<In, Out, float>(call, channels_, [&](int index) IMGFILT_LOOP_BODY {
      const auto value = load_as<float>(row + index);
      // In f32, adding a half would round the one number just below a half up to 1.
      return std::is_integral_v<In> ? value : hn::IfThenZeroElse(hn::Lt(value, splat<float>(0.5)), value);
    });
  }

 private:
  int channels_;
};

class CopyKernel final : public RowKernel {
 public:
  explicit CopyKernel(const Node& node) : pixel_bytes_(static_cast<int>(node.input.pixel_bytes())) {}

  void run(const RowCall& call) override {
    const auto* row = call.row<uint8_t>(0);
    map_samples<uint8_t, uint8_t, kLanes<uint8_t>>(
        call, pixel_bytes_, [&](int index) IMGFILT_LOOP_BODY { return load_as<uint8_t>(row + index); });
  }

 private:
  int pixel_bytes_;
};

}  // namespace

std::unique_ptr<RowKernel> make_keys(const Node& node, int /*max_width*/) {
  if (node.input.type == SampleType::f32) return std::make_unique<KeysKernel<true>>(node);
  return std::make_unique<KeysKernel<false>>(node);
}

std::unique_ptr<RowKernel> make_retype(const Node& node, int /*max_width*/) {
  if (node.input.type == SampleType::u8) return std::make_unique<RetypeKernel<uint8_t, float>>(node);
  if (node.input.type == SampleType::u16) return std::make_unique<RetypeKernel<uint16_t, float>>(node);
  if (node.output.type == SampleType::u8) return std::make_unique<RetypeKernel<float, uint8_t>>(node);
  return std::make_unique<RetypeKernel<float, uint16_t>>(node);
}

std::unique_ptr<RowKernel> make_copy(const Node& node, int /*max_width*/) {
  return std::make_unique<CopyKernel>(node);
}

Stage stage_for_copy(const Node& node, const Crop& /*op*/) {
  return {make_copy, "copy", per_byte(node, 0.1)};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_keys)
IMGFILT_EXPORT_KERNEL(make_retype)
IMGFILT_EXPORT_KERNEL(make_copy)
IMGFILT_EXPORT_STAGE(Crop, stage_for_copy)
