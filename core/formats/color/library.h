#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/base/band.h"

namespace imgfilt {

/// The x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;
/// g, a, b, c and d: a value v stands for the light (a v + b)^g from d on, and for c v below.
using ToneCurve = std::array<double, 5>;

/// What the module offers. It throws a RunError with the cause.
struct ColorLibrary {
  std::string (*make_profile)(const Chromaticities& colors, const ToneCurve& curve, bool is_gray);
  /// An empty profile is sRGB, or grey with its curve. Alpha and bands pass through.
  Recoloring (*transform)(std::string_view from_profile, PixelFormat from, std::string_view to_profile,
                          PixelFormat to);
};

inline constexpr Chromaticities kSrgbColors{0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06};
inline constexpr ToneCurve kSrgbCurve{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};

}  // namespace imgfilt
