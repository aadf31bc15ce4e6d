// The maximum and the minimum.

#include <limits>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/reduction.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class Sample>
class Reduction {
 public:
  static Statistic of(Statistic::Kind kind, ConstBand band) {
    const V flip = splat<Key>(order_flip<Sample>(kind));
    const int count = band.shape.row_samples();
    V best[kVectors];
    std::fill_n(best, kVectors, splat<Key>(kLowest));
    // Several sequential reads at once get more memory bandwidth than one, so read the band in parts.
    const int part_rows = divide_up(band.rows.size(), kStreams);
    for (int y = band.rows.begin; y < band.rows.begin + part_rows; ++y) {
      const Sample* rows[kStreams];
      for (int part = 0; part < kStreams; ++part)
        rows[part] = band.row<Sample>(std::min(y + part * part_rows, band.rows.end - 1));
      int index = 0;
      for (; index + kStep <= count; index += kStep) {
        for (const Sample* row : rows) {
          prefetch_bytes(reinterpret_cast<const char*>(row + index) + kPrefetchDistance,
                         kStep * sizeof(Sample));
          for (int k = 0; k < kVectors; ++k)
            best[k] = hn::Max(best[k], keys_at(row + index + k * kCount, flip));
        }
      }
      for (int k = 0; k < kVectors; ++k) {
        const int left = std::clamp(count - index - k * kCount, 0, kCount);
        const auto inside = hn::FirstN(Tag<Key>{}, static_cast<std::size_t>(left));
        for (const Sample* row : rows) {
          best[k] =
              hn::IfThenElse(inside, hn::Max(best[k], keys_at(row + index + k * kCount, flip)), best[k]);
        }
      }
    }

    Sample lanes[kStep];
    for (int k = 0; k < kVectors; ++k) store_samples(best[k], flip, lanes + k * kCount);
    Statistic result(kind, band.shape.format);
    for (int lane = 0; lane < std::min(kStep, count); ++lane)
      result.include(lane % band.shape.format.channels(), lanes[lane]);
    return result;
  }

  /// A vector holds some channels of one pixel.
  static Statistic of_many_channels(Statistic::Kind kind, ConstBand band) {
    const V flip = splat<Key>(order_flip<Sample>(kind));
    const int channels = band.shape.format.channels();
    Statistic result(kind, band.shape.format);
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      for (int first = 0; first < channels; first += kCount) {
        V best = splat<Key>(kLowest);
        for (int index = first; index < band.shape.row_samples(); index += channels)
          best = hn::Max(best, keys_at(band.row<Sample>(y) + index, flip));
        Sample lanes[kCount];
        store_samples(best, flip, lanes);
        for (int c = first; c < std::min(first + kCount, channels); ++c) result.include(c, lanes[c - first]);
      }
    }
    return result;
  }

 private:
  static constexpr bool kIsReal = std::is_floating_point_v<Sample>;
  using Key = std::conditional_t<kIsReal, hwy::MakeSigned<Sample>, Sample>;
  using V = Vector<Key>;
  /// As the key of a float this is a NaN, and so stands for no number.
  static constexpr Key kLowest = std::numeric_limits<Key>::min();
  static constexpr int kCount = kLanes<Sample>;
  /// A step is a whole number of pixels, for 1 to 4 channels, so each lane stays with one channel.
  static constexpr int kVectors = kCount < 4 ? 6 : 3;
  static constexpr int kStep = kVectors * kCount;
  static constexpr int kStreams = 4;
  static constexpr int kPrefetchDistance = 2048;

  static HWY_INLINE void store_samples(V keys, V flip, Sample* samples) {
    if constexpr (kIsReal) keys = flip_negative_lanes(keys);
    hn::StoreU(hn::BitCast(Tag<Sample>{}, hn::Xor(keys, flip)), Tag<Sample>{}, samples);
  }

  static HWY_INLINE V keys_at(const Sample* samples, V flip) {
    const auto values = hn::Xor(load_as<Sample>(samples), hn::BitCast(Tag<Sample>{}, flip));
    if constexpr (kIsReal) {
      const auto keys = flip_negative_lanes(hn::BitCast(Tag<Key>{}, values));
      return hn::IfThenElse(hn::RebindMask(Tag<Key>{}, hn::Eq(values, values)), keys, splat<Key>(kLowest));
    } else {
      return values;
    }
  }
};

}  // namespace

Statistic reduce_band(Statistic::Kind kind, ConstBand band) {
  return with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    return band.shape.format.has_many_channels() ? Reduction<Sample>::of_many_channels(kind, band)
                                                 : Reduction<Sample>::of(kind, band);
  });
}

std::string_view instruction_set() {
  if (IMGFILT_AVX512) return (hwy::SupportedTargets() & HWY_AVX3_DL) != 0 ? "AVX-512 VNNI" : "AVX-512";
  return HWY_TARGET == HWY_EMU128 ? "no vector instructions" : hwy::TargetName(HWY_TARGET);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(reduce_band);
Statistic reduce_band(Statistic::Kind kind, ConstBand band) {
  return HWY_DYNAMIC_DISPATCH(reduce_band)(kind, band);
}

HWY_EXPORT(instruction_set);
std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(instruction_set)(); }
}  // namespace imgfilt::cpu
#endif
