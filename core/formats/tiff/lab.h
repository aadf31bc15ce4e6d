#pragma once

#include <cstddef>

#include "core/image/pixel_format.h"

// In memory, a and b count up from the middle of their range, so that filters can average them.
namespace imgfilt {

/// From signed a and b, as most files have them, or back.
void flip_lab_signs(std::byte* pixels, std::size_t width, PixelFormat format);

/// `lightest` is the fraction of white at which L is 100. Colours outside sRGB are clipped.
void lab_to_srgb(std::byte* pixels, std::size_t width, PixelFormat format, double lightest);

}  // namespace imgfilt
