#pragma once

#include <string>
#include <string_view>

#include "core/meaning/color_space.h"

namespace imgfilt {

/// What the module offers. It throws a RunError with the cause.
struct ColorLibrary {
  std::string (*make_profile)(const Chromaticities& colors, const ToneCurve& curve, bool is_gray);
  /// An empty profile is sRGB, or grey with its curve. Alpha and bands pass through.
  Recoloring (*transform)(std::string_view from_profile, PixelFormat from, std::string_view to_profile,
                          PixelFormat to);
};

}  // namespace imgfilt
