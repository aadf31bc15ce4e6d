// Smooth in f32 lanes.

#include "backends/tbb/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/smooth.cpp"
#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class In, class Out>
class SmoothKernel final : public RowKernel {
 public:
  explicit SmoothKernel(const Step& step)
      : op_(std::get<Smooth>(step.operation)), channels_(step.input.channels()) {
    samples_.resize(2 * op_.weights.size() - 1);
  }

  void run(const RowCall& call) override {
    const auto radius = static_cast<int>(op_.weights.size()) - 1;
    const In** centre = samples_.data() + radius;
    for (int distance = -radius; distance <= radius; ++distance) {
      centre[distance] =
          op_.axis == Axis::y ? call.row<In>(distance) : call.row<In>(0) + distance * channels_;
    }
    if (op_.centred) return run_form<true>(call, centre, radius);
    run_form<false>(call, centre, radius);
  }

 private:
  static constexpr int kCount = kLanes<float>;

  static HWY_INLINE Vector<float> sum_of(const In* a, const In* b) {
    // Integer samples add up exactly either way, and so need only one conversion.
    using Lane = std::conditional_t<std::is_integral_v<In>, int32_t, float>;
    return widen(Tag<float>{}, hn::Add(load_as<Lane>(a), load_as<Lane>(b)));
  }

  template <bool kCentred>
  HWY_INLINE void run_form(const RowCall& call, const In* const* samples, int radius) const {
    const RowWriter<Out> writer(call, channels_);
    const float* weights = op_.weights.data();
    for_each_step<In, kUnroll * kCount>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      Block<float> sums;
      Block<float> bases;
      for (int k = 0; k < kUnroll; ++k) {
        sums[k] = splat<float>(0);
        const auto twice = sum_of(samples[0] + index + k * kCount, samples[0] + index + k * kCount);
        bases[k] = hn::IfThenElseZero(hn::IsFinite(twice), twice);
      }
      for (int distance = radius; distance > 0; --distance) {
        const auto weight = splat<float>(weights[distance]);
        for (int k = 0; k < kUnroll; ++k) {
          const auto pair =
              sum_of(samples[-distance] + index + k * kCount, samples[distance] + index + k * kCount);
          sums[k] = hn::Add(sums[k], hn::Mul(weight, kCentred ? hn::Sub(pair, bases[k]) : pair));
        }
      }
      for (int k = 0; k < kUnroll; ++k) {
        const auto centre = load_as<float>(samples[0] + index + k * kCount);
        const auto total = hn::Add(sums[k], kCentred ? centre : hn::Mul(splat<float>(weights[0]), centre));
        writer.put(to_samples<Out>(total), index + k * kCount);
      }
    });
  }

  const Smooth& op_;
  int channels_;
  std::vector<const In*> samples_;
};

}  // namespace

std::unique_ptr<RowKernel> make_smooth(const Step& step, int /*max_width*/) {
  return make_for_form<Smooth, SmoothKernel>(step);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
IMGFILT_EXPORT_KERNEL(make_smooth)
}  // namespace imgfilt::cpu
#endif
