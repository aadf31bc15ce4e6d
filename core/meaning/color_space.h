#pragma once

#include <array>
#include <cstdint>

#include "core/base/band.h"

namespace imgfilt {

struct Meaning;

/// The x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;
/// g, a, b, c and d: a value v stands for the light (a v + b)^g from d on, and for c v below.
using ToneCurve = std::array<double, 5>;

inline constexpr Chromaticities kSrgbColors{0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06};
inline constexpr ToneCurve kSrgbCurve{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
inline constexpr ToneCurve kLinearCurve{1, 1, 0, 1, 0};  // below 0 too, for colours outside the gamut

constexpr ToneCurve power_curve(double exponent) { return {exponent, 1, 0, 0, 0}; }

/// Which light the samples of a picture stand for. The default is sRGB.
struct ColorSpace {
  bool operator==(const ColorSpace&) const = default;

  enum class Transfer : std::uint8_t {
    curve,
    pq,
    hlg,
    unstated,  // floats that are shown as sRGB, but may as well be linear light, or no light at all
    other,     // only a profile's tables tell the colours, or nothing does
  };
  /// How the file states the space. Its metadata stays true while the space is unchanged.
  enum class Source : std::uint8_t { none, profile, code_points, exif, png, bmp, exr, radiance };

  Transfer transfer = Transfer::curve;
  ToneCurve curve = kSrgbCurve;
  Chromaticities primaries = kSrgbColors;
  /// The samples are light itself, with diffuse white at 1. The transfer is then the one that encodes them.
  bool is_linear = false;
  Source source = Source::none;

  bool is_hdr() const { return transfer == Transfer::pq || transfer == Transfer::hlg; }
  bool has_srgb_curve() const {
    return transfer == Transfer::unstated || (transfer == Transfer::curve && curve == kSrgbCurve);
  }
  bool is_srgb() const { return !is_linear && has_srgb_curve() && primaries == kSrgbColors; }
};

/// The constants of ITU-R BT.2100. BT.2408 puts diffuse white at 203 cd/m², on a display of 1000 for HLG.
namespace bt2100 {
inline constexpr double kM1 = 2610.0 / 16384, kM2 = 2523.0 / 32;
inline constexpr double kC1 = 3424.0 / 4096, kC2 = 2413.0 / 128, kC3 = 2392.0 / 128;
inline constexpr double kPqPeak = 10'000.0 / 203;
inline constexpr double kA = 0.17883277, kB = 0.28466892, kC = 0.55991073;
inline constexpr double kHlgGamma = 1.2;
inline constexpr double kHlgPeak = 1000.0 / 203;
}  // namespace bt2100

double light_of(double value, const ToneCurve& curve);

/// The shares of red, green and blue in the luminance of white.
std::array<double, 3> luminances_of(const Chromaticities& colors);
/// Whether the primaries and their white span a space, so that colours can be converted.
bool spans_colors(const Chromaticities& colors);
/// Whether two sets of primaries differ by no more than files round them.
bool are_alike(const Chromaticities& one, const Chromaticities& other);
/// The primaries that look the same under sRGB's white.
Chromaticities adapted_to_daylight(const Chromaticities& colors);

/// Throws a RunError if no formula gives the light of the space's samples.
void check_has_formula(const ColorSpace& space);

/// The conversion of grey or RGB to sRGB, or to linear light with sRGB's primaries. The target may have
/// another sample type. Linear light has the white of that type, and sRGB keeps the meaning's white. On the
/// way to sRGB, HDR is tone-mapped and colours outside the gamut are clipped.
Recoloring recoloring_by_formula(const Meaning& from, bool to_linear);

/// Takes sRGB colours to another space, whose white is 1 as theirs is. A space that no formula describes
/// keeps the numbers.
std::function<std::array<double, 3>(std::array<double, 3>)> conversion_from_srgb(const ColorSpace& space);

}  // namespace imgfilt
