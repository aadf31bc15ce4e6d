#pragma once

#include "core/formats/metadata/directory.h"

// ImageJ's own two fields, which hold labels, colour tables, display ranges and overlays.
namespace imgfilt {

inline constexpr std::uint16_t kImageJSizes = 50838;
inline constexpr std::uint16_t kImageJData = 50839;

/// Though TIFF calls them bytes, they follow the byte order of their file.
void make_imagej_little_endian(Directory& fields);
void scale_imagej_ranges(Directory& fields, double factor);

}  // namespace imgfilt
