#pragma once

#include "core/formats/codec.h"

// What the survey of a file's directories tells its decoder.
namespace imgfilt {

/// Where a page is. Past 4 GiB, ImageJ lists only a stack's first plane, and the others follow that one's
/// pixels.
struct TiffPlace {
  static TiffPlace of(const InputFile& file, PageKey page);

  std::uint64_t directory = 0;
  std::uint64_t shift = 0;  // of the pixels, from where the directory says that they are
};

/// Whether the file has one directory, whose description promises further planes that are not there to be
/// read.
bool lacks_promised_planes(const InputFile& file);

/// Notes the overviews of a file's only page, and whether it says that it is cloud-optimised.
void find_overviews(const InputFile& file, std::uint64_t directory, Storage& storage);

/// How GDAL's note on the layout of a cloud-optimised file starts. It follows the file's header.
inline constexpr std::string_view kLayoutNoteStart = "GDAL_STRUCTURAL_METADATA_SIZE=";

}  // namespace imgfilt
