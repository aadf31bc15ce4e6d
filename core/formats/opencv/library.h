#pragma once

#include <string>
#include <string_view>

#include "core/formats/header.h"

namespace imgfilt {

/// The OpenCV module's interface. It works on bytes in memory, and throws a RunError that gives the cause.
class OpenCvLibrary {
 public:
  virtual Raster decode(std::string_view bytes) const = 0;
  /// Encoding may overwrite the pixels of `image`.
  virtual std::string encode(std::string_view extension, Band image) const = 0;

 protected:
  ~OpenCvLibrary() = default;
};

/// Sets the environment variables that OpenCV reads. Call it before any other thread starts.
void prepare_opencv_environment();

/// The resident memory that loading OpenCV's libraries adds, as measured on Debian 12.
inline constexpr std::uint64_t kOpenCvBytes = 48 << 20;

/// Loads the module on first use.
const OpenCvLibrary& opencv_library();

}  // namespace imgfilt
