#pragma once

#include <string>
#include <string_view>

#include "core/base/span.h"

namespace imgfilt {

/// What the module offers. An image is a block of a file: its descriptor, its own colours, and its LZW codes.
class GifLibrary {
 public:
  /// An index for each pixel, in the order of the rows in the file. Throws a RunError with the cause.
  virtual std::string unpack_image(std::string_view image) const = 0;
  /// The colours have three bytes each.
  virtual std::string pack_image(Region area, std::string colors, std::string indices) const = 0;

 protected:
  ~GifLibrary() = default;
};

}  // namespace imgfilt
