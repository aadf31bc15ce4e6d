#pragma once

#include "core/formats/header.h"

// TIFF's own fields for a colour space: TransferFunction, WhitePoint and PrimaryChromaticities. The last two
// are kept with the EXIF.
namespace imgfilt {

/// The space that the fields state. It is empty if that is sRGB, or if the page is no picture of integers.
std::optional<ColorSpace> space_of_tiff_tags(const Header& header);

/// Erases the fields, and EXIF's gamma with them.
void erase_tiff_color_tags(Metadata& metadata);

}  // namespace imgfilt
