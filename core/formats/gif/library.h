#pragma once

#include <string>
#include <string_view>

#include "core/base/span.h"

namespace imgfilt {

/// The giflib module's interface. An image is one block of a file: descriptor, colour table and LZW codes.
struct GifLibrary {
  /// Returns an index for each pixel, with the rows in file order. Throws a RunError that gives the cause.
  std::string (*unpack_image)(std::string_view image);
  /// The colours have three bytes each.
  std::string (*pack_image)(Region area, std::string colors, std::string indices);
};

}  // namespace imgfilt
