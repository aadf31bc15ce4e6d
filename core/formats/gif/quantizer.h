#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace imgfilt {

/// A pixel is 0xBBGGRR, or this value if it is transparent.
inline constexpr std::uint32_t kTransparentPixel = UINT32_MAX;

struct Quantized {
  std::string colors;   // three bytes each
  std::string indices;  // one for each pixel
  int transparent_index = -1;
  bool is_exact = true;
};

/// Picks at most 256 colours, including the transparent one. Each pixel takes the nearest colour. There is no
/// dithering, because it would flicker in an animation.
Quantized quantize_colors(std::span<const std::uint32_t> pixels);

}  // namespace imgfilt
