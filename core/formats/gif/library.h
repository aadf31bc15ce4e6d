#pragma once

#include <string>
#include <string_view>

#include "core/base/span.h"

namespace imgfilt {

/// The giflib module's interface. An image is one block of a file: descriptor, colour table and LZW codes.
class GifLibrary {
 public:
  /// Returns an index for each pixel, with the rows in file order. Throws a RunError that gives the cause.
  virtual std::string unpack_image(std::string_view image) const = 0;
  /// The colours have three bytes each.
  virtual std::string pack_image(Region area, std::string colors, std::string indices) const = 0;

 protected:
  ~GifLibrary() = default;
};

}  // namespace imgfilt
