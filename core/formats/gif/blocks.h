#pragma once

#include "core/formats/canvas.h"
#include "core/formats/metadata/meter.h"

// After its header, a GIF is a row of blocks: images, and extensions with timing and metadata.
namespace imgfilt {

inline constexpr std::string_view kGifLoop = "NETSCAPE2.0";
inline constexpr std::string_view kGifProfile = "ICCRGBG1012";
inline constexpr std::string_view kGifXmp = "XMP DataXMP";
/// XMP has no sub-blocks. These bytes after it bring a reader that assumes them to the end, wherever it
/// lands.
std::string gif_xmp_trailer();

struct GifImage {
  Patch patch;
  Duration duration{0, 100};
  std::optional<int> clear_index;
  bool is_interlaced = false;
  std::uint64_t colors_offset = 0;  // its own, or else the file's
  std::uint64_t colors_bytes = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// The header gets the size, and with a meter all metadata. There is at least one image.
std::vector<GifImage> read_gif_blocks(const InputFile& file, Header& header, MetadataMeter* meter = nullptr);

}  // namespace imgfilt
