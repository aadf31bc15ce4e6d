// SharpenVisible. Integers are summed in lanes twice as wide as their samples.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/sharpen_visible.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class Sample, class /*Out*/>
class SharpenVisibleKernel final : public RowKernel {
 public:
  explicit SharpenVisibleKernel(const Node& node) : channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    const int channels = channels_;
    const RowWriter<Sample> writer(call, channels);
    const Sample* const above = call.row<Sample>(-1);
    const Sample* const row = call.row<Sample>(0);
    const Sample* const below = call.row<Sample>(1);
    const Tag<Sample> d;
    // Each 16 bytes of a vector are whole pixels, so a shuffle of bytes brings every sample its alpha.
    const auto place = hn::And(hn::Iota(Tag<uint8_t>{}, 0), splat<uint8_t>(15));
    const auto alpha_place = hn::Or(place, splat<uint8_t>((channels - 1) * static_cast<int>(sizeof(Sample))));
    const auto is_alpha =
        hn::MaskFromVec(hn::BitCast(d, hn::VecFromMask(Tag<uint8_t>{}, hn::Eq(place, alpha_place))));
    for_each_step<Sample, kLanes<Sample>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      const auto centre = hn::LoadU(d, row + index);
      const auto visible = [&](const Sample* neighbours) IMGFILT_LOOP_BODY {
        const auto samples = hn::LoadU(d, neighbours + index);
        const auto alpha =
            hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(Tag<uint8_t>{}, samples), alpha_place));
        return hn::IfThenElse(hn::Eq(alpha, hn::Zero(d)), centre, samples);
      };
      const Vector<Sample> cross[] = {visible(above), visible(row - channels), centre,
                                      visible(row + channels), visible(below)};
      writer.put(hn::IfThenElse(is_alpha, centre, sharpen(cross)), index);
    });
  }

 private:
  using Wide = std::conditional_t<sizeof(Sample) == 1, int16_t,
                                  std::conditional_t<sizeof(Sample) == 2, int32_t, double>>;

  /// The five samples are in reading order.
  static HWY_INLINE Vector<Sample> sharpen(const Vector<Sample> (&cross)[5]) {
    const Tag<Sample> d;
    const auto sum_of = [&](auto part) IMGFILT_LOOP_BODY {
      const auto before = hn::Sub(hn::Sub(splat<Wide>(0), part(cross[0])), part(cross[1]));
      const auto with_centre = hn::Add(before, hn::Mul(splat<Wide>(5), part(cross[2])));
      return hn::Sub(hn::Sub(with_centre, part(cross[3])), part(cross[4]));
    };
    if constexpr (std::is_integral_v<Sample>) {
      const auto lower = sum_of([&](Vector<Sample> samples) IMGFILT_LOOP_BODY {
        return hn::BitCast(Tag<Wide>{}, hn::InterleaveLower(d, samples, hn::Zero(d)));
      });
      const auto upper = sum_of([&](Vector<Sample> samples) IMGFILT_LOOP_BODY {
        return hn::BitCast(Tag<Wide>{}, hn::InterleaveUpper(d, samples, hn::Zero(d)));
      });
      return pack_blocks<Sample>(lower, upper);
    } else {
      const hn::Half<Tag<Sample>> half;
      const auto lower = sum_of([&](Vector<Sample> samples) IMGFILT_LOOP_BODY {
        return hn::PromoteTo(Tag<Wide>{}, hn::LowerHalf(half, samples));
      });
      const auto upper = sum_of([&](Vector<Sample> samples) IMGFILT_LOOP_BODY {
        return hn::PromoteTo(Tag<Wide>{}, hn::UpperHalf(half, samples));
      });
      return hn::Combine(d, to_samples<Sample>(upper), to_samples<Sample>(lower));
    }
  }

  int channels_;
};

}  // namespace

Stage stage_for_sharpen_visible(const Node& node, const SharpenVisible& /*op*/) {
  return {make_typed_kernel<SharpenVisible, SharpenVisibleKernel>, "neighbours masked by their alpha",
          per_byte(node, 0.15)};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(SharpenVisible, stage_for_sharpen_visible)
