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
  bool inverts = false;  // whether packed samples are inverted, so that 0 is white

  /// By default, bilevel images get Group 4, and others keep a TIFF input's compression if it is lossless.
  static TiffScheme choose(const Header& header, std::optional<Compression> wanted);
};

/// Packs and compresses rows whose sample type is `scheme.type.carrier()`. It is thread-safe.
std::string compress_strip(ConstBand rows, const TiffScheme& scheme);

}  // namespace imgfilt
