#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace imgfilt {

/// A pixel is 0xBBGGRR, or this if it is not drawn.
inline constexpr std::uint32_t kClearPixel = UINT32_MAX;

struct Quantized {
  std::string colors;   // three bytes each
  std::string indices;  // of each pixel
  int clear_index = -1;
  bool is_exact = true;
};

/// At most 256 colours, the clear one among them. Each pixel takes the nearest, with no dithering, which
/// would flicker in an animation.
Quantized quantize_colors(std::span<const std::uint32_t> pixels);

}  // namespace imgfilt
