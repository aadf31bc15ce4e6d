#pragma once

#include <functional>
#include <string>

#include "core/formats/header.h"

namespace imgfilt {

/// What the module offers. It works on bytes, and throws a RunError with the cause.
class ExrLibrary {
 public:
  /// Called before the pixels are allocated. It may throw, or return false if only their shape is wanted.
  using Admit = std::function<bool(std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel)>;

  /// Throws unless a value of this type takes just these bytes. The library would read on from where it ends.
  virtual void check_attribute(const std::string& type, std::string_view value) const = 0;
  /// Also fills `header`, but for its shape. `end` becomes the offset of the first byte that was not read.
  virtual Raster decode(std::string_view bytes, const Admit& admit, Header& header,
                        std::uint64_t& end) const = 0;
  virtual std::string encode(ConstBand image, const Header& header) const = 0;

 protected:
  ~ExrLibrary() = default;
};

}  // namespace imgfilt
