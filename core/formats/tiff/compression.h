#pragma once

#include <tiff.h>

#include <optional>
#include <string>

#include "core/formats/codec.h"

namespace imgfilt {

/// How the strips of a page are compressed.
struct TiffScheme {
  int compression = COMPRESSION_NONE;
  int predictor = PREDICTOR_NONE;
  bool smallest = false;

  /// Unless another is wanted, that of a TIFF input if it is lossless.
  static TiffScheme choose(const Header& header, std::optional<Compression> wanted);
};

/// Any number of threads may call it at once.
std::string compress_strip(ConstBand rows, const TiffScheme& scheme);

inline int bits_of(PixelFormat format) { return static_cast<int>(8 * size_of(format.type)); }

inline int sample_format_of(PixelFormat format) {
  return format.type == SampleType::f32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT;
}

}  // namespace imgfilt
