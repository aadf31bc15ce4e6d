#pragma once

#include <functional>
#include <string>

#include "core/formats/header.h"

namespace imgfilt {

/// The OpenEXR module's interface. It works on bytes in memory, and throws a RunError that gives the cause.
struct ExrLibrary {
  /// Called before the pixels are allocated. It may throw, or return false if only the shape is wanted.
  using Admit = std::function<bool(std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel)>;

  /// Throws unless a value of this type fills `value` exactly. OpenEXR would parse the rest as an attribute.
  void (*check_attribute)(const std::string& type, std::string_view value);
  /// Also fills `header`, except for its shape. `end` becomes the end of the image, if reading finds it.
  Raster (*decode)(std::string_view bytes, int part, const Admit& admit, Header& header, std::uint64_t& end);
  std::string (*encode)(ConstBand image, const Header& header);
};

}  // namespace imgfilt
