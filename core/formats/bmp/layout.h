#pragma once

#include "core/formats/codecs.h"
#include "core/formats/metadata/meter.h"

namespace imgfilt {

inline constexpr std::uint32_t kBmpFileHeaderBytes = 14;

// The size of the info header, which follows the file header, identifies the version of the format.
inline constexpr std::uint32_t kBmpOs2Bytes = 12;
inline constexpr std::uint32_t kBmpVersion3Bytes = 40;
inline constexpr std::uint32_t kBmpVersion4Bytes = 108;
inline constexpr std::uint32_t kBmpVersion5Bytes = 124;

enum class BmpCompression : std::uint32_t { none, rle8, rle4, bit_fields, alpha_bit_fields = 6 };

/// How a BMP's pixels are stored.
struct BmpLayout {
  /// Reads the headers and the palette, and puts the metadata in `header`.
  BmpLayout(const InputFile& file, Header& header, MetadataMeter& meter);

  bool is_rle() const { return compression == BmpCompression::rle8 || compression == BmpCompression::rle4; }
  std::size_t row_bytes() const { return divide_up<std::size_t>(std::size_t{width} * bits, 32) * 4; }

  std::uint32_t header_bytes = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool is_top_down = false;
  std::uint32_t bits = 0;
  BmpCompression compression = BmpCompression::none;
  std::vector<std::uint32_t> masks;  // red, green, blue and any alpha; empty for plain BGR or a palette
  Palette palette;                   // with an entry for every index that `bits` can hold
  std::uint64_t pixels_offset = 0;
  std::uint64_t profile_end = 0;
};

}  // namespace imgfilt
