#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/image/pixel_format.h"

namespace imgfilt {

struct Resolution {
  enum class Unit : std::uint8_t { none, inch, centimetre };  // without a unit, only the ratio counts

  double x = 1;  // pixels a unit
  double y = 1;
  Unit unit = Unit::none;
};

/// A PNG chunk or a JPEG segment that passes through unread.
struct Chunk {
  std::string type;
  std::string data;
};

struct Metadata {
  std::string icc;
  std::string exif;  // from the TIFF header on
  std::string xmp;
  std::optional<Resolution> resolution;
  // Only their own formats can hold these.
  std::vector<Chunk> png_color;
  std::vector<Chunk> png_text;
  std::vector<Chunk> jpeg_segments;
  std::string tiff_fields;  // laid out like EXIF
};

/// How the input was stored, so that an output of its format can be stored likewise.
struct Storage {
  int jpeg_quality = 0;
  std::vector<std::array<int, 2>> jpeg_sampling;  // of each component, across and down
  int tiff_compression = 0;
  bool tiff_predictor = false;
  int netpbm_maxval = 0;
  bool netpbm_plain = false;
  bool webp_lossy = false;
  bool radiance = false;
};

/// All that is known of a page but its pixels.
struct Header {
  Shape shape;
  int orientation = 1;  // as in EXIF
  Metadata metadata;
  Storage storage;
  std::vector<std::string> warnings;  // of what the file holds and is not read
};

}  // namespace imgfilt
