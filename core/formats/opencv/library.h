#pragma once

#include <string>
#include <string_view>

#include "core/formats/header.h"

namespace imgfilt {

/// What the module offers. It works on bytes, and throws a RunError with the cause.
class OpenCvLibrary {
 public:
  virtual Raster decode(std::string_view bytes) const = 0;
  /// It may change the image.
  virtual std::string encode(std::string_view extension, Band image) const = 0;

 protected:
  ~OpenCvLibrary() = default;
};

/// Sets the variables that OpenCV reads. Call it before any other thread starts.
void prepare_opencv_environment();

/// What OpenCV's libraries make resident, as measured on Debian 12.
inline constexpr std::uint64_t kOpenCvBytes = 48 << 20;

/// Loads the module on first use.
const OpenCvLibrary& opencv_library();

}  // namespace imgfilt
