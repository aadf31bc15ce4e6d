#pragma once

#include "core/formats/codec.h"

// The survey walks through a file's directories. These are the results that the decoder needs.
namespace imgfilt {

/// Where a page lies in the file. In a stack of over 4 GiB, ImageJ writes a directory for the first plane
/// only, and the other planes follow that plane's pixels.
struct TiffPageLocation {
  static TiffPageLocation of(const InputFile& file, PageKey page);

  std::uint64_t directory = 0;
  std::uint64_t shift = 0;  // is added to the pixel offsets that the directory states
};

/// The directories that go with a file's only page. An absent one is 0.
struct TiffCompanions {
  static TiffCompanions of(const InputFile& file);

  PageKey mask = 0;
  PageKey largest_overview = 0;
};

/// Whether the file has a single directory, whose description promises further planes that cannot be read.
bool lacks_promised_planes(const InputFile& file);

/// If the file has one page, records its overviews and whether it declares itself cloud-optimised.
void find_overviews(const InputFile& file, std::uint64_t directory, Storage& storage);

/// The start of GDAL's note on the layout of a cloud-optimised file. The note follows the file's header.
inline constexpr std::string_view kLayoutNoteStart = "GDAL_STRUCTURAL_METADATA_SIZE=";

}  // namespace imgfilt
