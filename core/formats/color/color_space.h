#pragma once

#include "core/formats/color/cicp.h"
#include "core/formats/color/library.h"

namespace imgfilt {

const ColorLibrary& color_library();

/// The model of the page's colours, which for a palette is not that of its indices.
Color::Model model_of(const Header& header);
bool profile_describes_pixels(const Header& header);

/// The conversion to sRGB of the page's pixels, once filters have given them this format. It is empty if the
/// page states no other space.
Recoloring recoloring_to_srgb(const Header& header, PixelFormat format);

}  // namespace imgfilt
