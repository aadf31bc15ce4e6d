#pragma once

#include <string_view>

#include "core/filters/kernel.h"

// Both throw a UsageError that starts with the line and column.
namespace imgfilt {

/// The plain notation or ImageMagick's, told apart by the latter's `WxH:`.
Kernel parse_kernel(std::string_view text);

/// A libvips matrix file: `width height [scale [offset]]`, then the rows.
Kernel parse_vips_matrix(std::string_view text);

}  // namespace imgfilt
