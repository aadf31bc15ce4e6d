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
  StoredType type;
  bool inverts = false;  // bits, so that 0 is white

  /// Unless another is wanted, that of a TIFF input if it is lossless, and Group 4 for one bit.
  static TiffScheme choose(const Header& header, std::optional<Compression> wanted);
};

/// Packs and compresses rows in the carrier of the scheme's type. Any number of threads may call it at once.
std::string compress_strip(ConstBand rows, const TiffScheme& scheme);

}  // namespace imgfilt
