#pragma once

#include "core/base/span.h"
#include "core/formats/metadata/directory.h"

// An OME-TIFF keeps the smaller levels of each page in that page's SubIFDs.
namespace imgfilt {

/// The sizes of the levels below a page, the largest first. It is empty unless each of the page's SubIFDs is
/// a smaller copy of it than the one before.
std::vector<Size> pyramid_levels(const DirectoryReader& reader, std::uint64_t page);

}  // namespace imgfilt
