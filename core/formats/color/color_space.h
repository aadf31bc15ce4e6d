#pragma once

#include "core/formats/color/cicp.h"
#include "core/formats/color/library.h"

// A file states its colour space by an ICC profile, by code points, by PNG's chunks or by a mark in EXIF.
namespace imgfilt {

const ColorLibrary& color_library();

bool profile_describes_pixels(const Header& header);
/// The conversion to sRGB of the page's pixels, once filters have given them this format. It is empty if they
/// are sRGB already.
Recoloring recoloring_to_srgb(const Header& header, PixelFormat format);
/// Removes every statement of another colour space.
void state_srgb(Metadata& metadata);
/// Replaces code points by an ICC profile, for a format that holds only profiles. Those of HDR have none, and
/// stay.
void replace_cicp_by_profile(Header& header);

}  // namespace imgfilt
