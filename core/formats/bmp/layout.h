#pragma once

#include "core/formats/codecs.h"
#include "core/formats/metadata/meter.h"

namespace imgfilt {

inline constexpr std::uint32_t kBmpFileHeaderBytes = 14;

// The sizes of the header that follows the file's own, which tell its version.
inline constexpr std::uint32_t kBmpOs2Bytes = 12;
inline constexpr std::uint32_t kBmpVersion3Bytes = 40;
inline constexpr std::uint32_t kBmpVersion4Bytes = 108;
inline constexpr std::uint32_t kBmpVersion5Bytes = 124;

enum class BmpCompression : std::uint32_t { none, runs8, runs4, bit_fields, alpha_bit_fields = 6 };

/// How a BMP's pixels are stored.
struct BmpLayout {
  /// Reads the headers and the palette, and puts the metadata in `header`.
  BmpLayout(const InputFile& file, Header& header, MetadataMeter& meter);

  bool has_runs() const {
    return compression == BmpCompression::runs8 || compression == BmpCompression::runs4;
  }
  std::size_t row_bytes() const { return divide_up<std::size_t>(std::size_t{width} * bits, 32) * 4; }

  std::uint32_t header_bytes = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool is_top_down = false;
  std::uint32_t bits = 0;
  BmpCompression compression = BmpCompression::none;
  std::vector<std::uint32_t> masks;  // of red, green, blue and any alpha; empty where bytes or a palette do
  Palette palette;                   // with an entry for every index that `bits` can hold
  std::uint64_t pixels_offset = 0;
  std::uint64_t profile_end = 0;
};

}  // namespace imgfilt
