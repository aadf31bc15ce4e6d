#include <lcms2.h>

#include <memory>
#include <vector>

#include "core/base/error.h"
#include "core/formats/color/library.h"

namespace imgfilt {
namespace {

using Profile = std::shared_ptr<void>;

Profile owned(cmsHPROFILE profile) {
  if (profile == nullptr) throw RunError("its colour profile is damaged, so it cannot be applied");
  return {profile, cmsCloseProfile};
}

Profile profile_of(const Chromaticities& colors, const ToneCurve& parameters, bool is_gray) {
  constexpr int kCurveWithLinearFoot = 4;
  const std::unique_ptr<cmsToneCurve, void (*)(cmsToneCurve*)> curve(
      cmsBuildParametricToneCurve(nullptr, kCurveWithLinearFoot, parameters.data()), cmsFreeToneCurve);
  if (is_gray) return owned(cmsCreateGrayProfile(cmsD50_xyY(), curve.get()));
  const auto color = [&](std::size_t index) {
    return cmsCIExyY{colors[2 * index], colors[2 * index + 1], 1};
  };
  const cmsCIExyY white = color(0);
  const cmsCIExyYTRIPLE primaries{color(1), color(2), color(3)};
  cmsToneCurve* const curves[] = {curve.get(), curve.get(), curve.get()};
  return owned(cmsCreateRGBProfile(&white, &primaries, curves));
}

Profile open_profile(std::string_view bytes, PixelFormat format) {
  if (!bytes.empty())
    return owned(cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())));
  return format.color.model == Color::Model::gray ? profile_of({}, kSrgbCurve, true)
                                                  : owned(cmsCreate_sRGBProfile());
}

cmsUInt32Number layout_of(PixelFormat format) {
  constexpr int kMostOthers = 7;
  const int colors = format.color.model_channels();
  if (format.channels() - colors > kMostOthers)
    throw RunError("a colour profile applies to at most {} further bands", kMostOthers);
  return COLORSPACE_SH(colors == 1   ? PT_GRAY
                       : colors == 3 ? PT_RGB
                                     : PT_CMYK) |
         CHANNELS_SH(colors) | EXTRA_SH(format.channels() - colors) |
         BYTES_SH(static_cast<int>(size_of(format.type))) | FLOAT_SH(is_integer(format.type) ? 0 : 1);
}

std::string make_profile(const Chromaticities& colors, const ToneCurve& curve, bool is_gray) {
  const Profile profile = profile_of(colors, curve, is_gray);
  cmsUInt32Number size = 0;
  cmsSaveProfileToMem(profile.get(), nullptr, &size);
  std::string bytes(size, 0);
  cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
  // Today's date would make each run's file another, so it becomes 1 January 2000.
  constexpr std::size_t kDateOffset = 24;
  return bytes.replace(kDateOffset, 12, "\7\xd0\0\1\0\1\0\0\0\0\0\0", 12);
}

Recoloring transform(std::string_view from_profile, PixelFormat from, std::string_view to_profile,
                     PixelFormat to) {
  // The library's shortcut for these is a table of 33 steps, which is several levels of u8 off near black.
  const bool needs_every_step = from.type == SampleType::u16 || from.color.model == Color::Model::gray;
  cmsHTRANSFORM made = cmsCreateTransform(
      open_profile(from_profile, from).get(), layout_of(from), open_profile(to_profile, to).get(),
      layout_of(to), INTENT_PERCEPTUAL, cmsFLAGS_COPY_ALPHA | (needs_every_step ? cmsFLAGS_NOOPTIMIZE : 0));
  if (made == nullptr)
    throw RunError("its colour profile is damaged or of an unusual kind, so it cannot be applied");
  const bool takes_percent = from == PixelFormat{SampleType::f32, Color::cmyk};
  return [takes_percent, transform = std::shared_ptr<void>(made, cmsDeleteTransform)](ConstBand source,
                                                                                      Band target) {
    std::vector<float> percent(takes_percent ? source.shape.row_samples() : 0);
    for (int y = target.rows.begin; y < target.rows.end; ++y) {
      for (std::size_t i = 0; i < percent.size(); ++i) percent[i] = 100 * source.row<float>(y)[i];
      const void* row = takes_percent ? static_cast<const void*>(percent.data()) : source.row(y);
      cmsDoTransform(transform.get(), row, target.row(y), target.shape.width);
    }
  };
}

const ColorLibrary library{make_profile, transform};

}  // namespace

extern "C" const ColorLibrary* const imgfilt_color_library = &library;

}  // namespace imgfilt
