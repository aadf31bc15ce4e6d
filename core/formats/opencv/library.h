#pragma once

#include <string>
#include <string_view>

#include "core/formats/header.h"

namespace imgfilt {

/// The OpenCV module's interface. It works on bytes in memory, and throws a RunError that gives the cause.
struct OpenCvLibrary {
  Raster (*decode)(std::string_view bytes);
  /// Encoding may overwrite the pixels of `image`.
  std::string (*encode)(std::string_view extension, Band image);
};

/// Sets the environment variables that OpenCV reads. Call it before any other thread starts.
void prepare_opencv_environment();

/// The resident memory that loading OpenCV's libraries adds, as measured on Debian 12.
inline constexpr std::uint64_t kOpenCvBytes = 48 << 20;

/// Loads the module on first use.
const OpenCvLibrary& opencv_library();

}  // namespace imgfilt
