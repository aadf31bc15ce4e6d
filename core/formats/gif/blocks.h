#pragma once

#include "core/formats/canvas.h"
#include "core/formats/metadata/meter.h"

// After its header, a GIF is a sequence of blocks: images, and extensions with timing and metadata.
namespace imgfilt {

inline constexpr std::string_view kGifLoop = "NETSCAPE2.0";
inline constexpr std::string_view kGifProfile = "ICCRGBG1012";
inline constexpr std::string_view kGifXmp = "XMP DataXMP";
/// XMP is not split into sub-blocks. This trailer leads a reader that assumes sub-blocks to the end of the
/// extension, on whichever of its bytes the reader lands.
std::string gif_xmp_trailer();

struct GifImage {
  Patch patch;
  Duration duration{0, 100};
  std::optional<int> transparent_index;
  bool is_interlaced = false;
  std::uint64_t colors_offset = 0;  // the local colour table, or else the global one
  std::uint64_t colors_bytes = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Returns at least one image. `header` gets the size and, if there is a `meter`, all the metadata.
std::vector<GifImage> read_gif_blocks(const InputFile& file, Header& header, MetadataMeter* meter = nullptr);

}  // namespace imgfilt
