#pragma once

#include <cstdint>

namespace imgfilt {

/// The planes' rows must have room for a multiple of this many pixels.
inline constexpr int kYccPixels = 64;

/// The rows that share one row of chroma. Of `rgb` and `luma`, the first `down` are used.
struct YccRows {
  const std::uint8_t* rgb[2] = {};
  std::uint8_t* luma[2] = {};
  std::uint8_t* blue = nullptr;
  std::uint8_t* red = nullptr;
};

/// Converts and subsamples at once, to the same samples as libjpeg does in two slower passes. A chroma sample
/// covers `across` x `down` pixels: 1x1, 2x1 or 2x2. The last pixel is repeated to the end of its vector.
void convert_to_ycc(const YccRows& rows, int width, int across, int down);

/// The rows from which one row of pixels is made. Each chroma plane gives its nearest row, then the next
/// nearest. A subsampled chroma row must have a copy of its edge sample on each side, and is read for up to
/// kYccPixels samples beyond its end.
struct YccSources {
  const std::uint8_t* luma;
  const std::uint8_t* blue[2];
  const std::uint8_t* red[2];
};

/// Converts back to RGB, with libjpeg's "fancy" chroma upsampling. It writes exactly `width` pixels.
void convert_to_rgb(const YccSources& sources, int width, int across, int down, std::uint8_t* rgb);

}  // namespace imgfilt
