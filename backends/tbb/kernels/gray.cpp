// Colour to grey.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/gray.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// A vector's worth of pixels, a channel to a vector.
template <class Real, int kChannels, class Sample>
HWY_INLINE void load_planes(const Sample* pixels, Vector<Real> (&planes)[kMaxChannels]) {
  const hn::Rebind<Sample, Tag<Real>> d;
  hn::Vec<decltype(d)> narrow[kMaxChannels];
  if constexpr (kChannels == 2) hn::LoadInterleaved2(d, pixels, narrow[0], narrow[1]);
  if constexpr (kChannels == 3) hn::LoadInterleaved3(d, pixels, narrow[0], narrow[1], narrow[2]);
  if constexpr (kChannels == 4) hn::LoadInterleaved4(d, pixels, narrow[0], narrow[1], narrow[2], narrow[3]);
  for (int c = 0; c < kChannels; ++c) planes[c] = widen(Tag<Real>{}, narrow[c]);
}

template <class Sample, class /*Out*/>
class GrayKernel final : public RowKernel {
 public:
  explicit GrayKernel(const Node& node) : color_(node.input.color) {}

  void run(const RowCall& call) override {
    if (color_ == Color::rgb) return run_color<Color::rgb>(call);
    if (color_ == Color::cmyk) return run_color<Color::cmyk>(call);
    run_color<Color::rgba>(call);
  }

 private:
  template <Color kColor>
  HWY_INLINE void run_color(const RowCall& call) const {
    // The weighted sum of u8 is exact in f32, and its quotient too far from a tie to be rounded across one.
    using Real = std::conditional_t<sizeof(Sample) == 1 && kColor != Color::cmyk, float, double>;
    constexpr int kChannels = kColor == Color::rgb ? 3 : 4;
    struct Pixel {
      Sample samples[kChannels];
    };
    const RowWriter<Sample> writer(call, kColor == Color::rgba ? 2 : 1);
    const auto* row = call.row<Sample>(0);
    for_each_step<Pixel, kLanes<Real>>(call, call.width, [&](int x) IMGFILT_LOOP_BODY {
      Vector<Real> planes[kMaxChannels];
      load_planes<Real, kChannels>(row + x * kChannels, planes);
      auto sum =
          hn::Add(hn::Mul(splat<Real>(Gray::kRed), planes[0]), hn::Mul(splat<Real>(Gray::kGreen), planes[1]));
      sum = hn::Add(sum, hn::Mul(splat<Real>(Gray::kBlue), planes[2]));
      const auto divisor = splat<Real>(Gray::kTotal * (kColor == Color::cmyk ? kWhite<Sample> : 1));
      if constexpr (kColor == Color::cmyk)
        sum = hn::Mul(hn::Sub(divisor, sum), hn::Sub(splat<Real>(kWhite<Sample>), planes[3]));
      const auto gray = to_samples<Sample>(hn::Div(sum, divisor));
      if constexpr (kColor == Color::rgba) {
        const hn::Rebind<Sample, Tag<Real>> d;
        Sample both[2 * kLanes<Real>];
        hn::StoreInterleaved2(gray, to_samples<Sample>(planes[3]), d, both);
        writer.put(hn::LoadU(d, both), 2 * x);
        writer.put(hn::LoadU(d, both + kLanes<Real>), 2 * x + kLanes<Real>);
      } else {
        writer.put(gray, x);
      }
    });
  }

  Color color_;
};

}  // namespace

Stage stage_for_gray(const Node& node, const Gray& /*op*/) {
  return {make_typed_kernel<Gray, GrayKernel>, "pointwise", per_byte(node, 0.15)};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Gray, stage_for_gray)
