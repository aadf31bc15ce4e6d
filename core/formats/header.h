#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/band.h"

#include "core/formats/inventory.h"
#include "core/formats/stored_type.h"
#include "core/meaning/meaning.h"

namespace imgfilt {

struct Resolution {
  enum class Unit : std::uint8_t { none, inch, centimetre };  // without a unit, only the ratio counts

  double x = 1;  // pixels per unit
  double y = 1;
  Unit unit = Unit::none;
};

struct Metadata {
  std::string icc;
  std::string exif;  // from the TIFF header on
  std::string xmp;
  std::optional<Resolution> resolution;
  std::vector<Record> records;
};

/// A PNG or WebP chunk, a JPEG segment or a JPEG 2000 box.
struct Chunk {
  std::string type;
  std::string data;
};

/// Red, green, blue and alpha of each index, with 65535 for white.
using Palette = std::vector<std::array<std::uint16_t, 4>>;

/// How the input was stored, so that an output of its format can be stored likewise.
struct Storage {
  int jpeg_quality = 0;
  std::vector<std::array<int, 2>> jpeg_sampling;  // of each component, across and down
  int tiff_compression = 0;
  bool tiff_predictor = false;
  std::array<int, 2> tiff_tile{};  // width and height; 0 for strips
  int tiff_photometric = 0;        // set only if three channels are Lab or grey bands, and not RGB
  std::array<int, 3> tiff_page{};  // its stored height, width and samples a pixel; 0 if planes are missing
  bool tiff_planar = false;
  bool tiff_zero_is_white = false;    // so the pixels are the inverse of the stored levels
  Palette lookup_table;               // the colours in which a microscope's numbers are shown
  std::vector<Size> overviews;        // the largest first
  bool tiff_cloud_optimized = false;  // the file has GDAL's header for a cloud-optimized GeoTIFF
  bool tiff_is_pyramid = false;       // each page has its overviews in SubIFDs, as OME-TIFF asks
  int zarr_version = 0;
  std::array<int, 3> zarr_chunk{};  // x, y and z
  bool npy_lists_one_channel = false;
  std::optional<StackAxes> named_axes;  // if the user named the axes, an array is written with the same
  bool fits_has_one_axis = false;
  bool is_ancillary = false;  // the page holds the flags or the errors of another
  /// How reading changed the numbers, as a clause for a warning. That is harmless in a picture, but not in
  /// measured data.
  std::string change_of_numbers;
  bool had_palette = false;  // the file has a palette, and the pixels are its colours
  bool jpeg2000_bare = false;
  int netpbm_maxval = 0;
  bool netpbm_plain = false;
  bool is_lossy = false;     // of WebP, AVIF, HEIC and JPEG XL
  bool is_lossless = false;  // of AVIF and JPEG XL, if the file was made lossless on purpose
  int bits = 0;              // of each stored sample, if that is fewer than the pixels have
  bool radiance = false;
  int exr_compression = -1;
  std::vector<std::string> exr_channels;
};

inline constexpr char kOverviewsLeftOut[] =
    "its overviews would show the unfiltered picture, and are left out";
inline constexpr char kPaletteBecomesColors[] = "its palette's indices become colours";

/// How long a frame of an animation is shown.
struct Duration {
  std::uint64_t ticks = 0;
  std::uint64_t ticks_per_second = 1;

  double seconds() const { return static_cast<double>(ticks) / static_cast<double>(ticks_per_second); }
};

/// All that is known of a page but its pixels.
struct Header {
  Shape shape;
  std::optional<Size> full_size;  // the size in the file, if the decoder shrinks the page
  int orientation = 1;            // as in EXIF
  Palette palette;                // if there is one, the pixels are its indices
  /// The type in the file, if it differs from the pixels' type. Pixels of i32 or f64, and all pixels that an
  /// encoder gets, are not values to compute with: they only carry the bits of this type.
  std::optional<StoredType> stored;
  StoredScale stored_scale;
  std::optional<double> nodata;  // on the scale of the pixels
  Meaning meaning;               // a TIFF's decoder leaves its axes to `list_series`
  std::size_t number = 0;        // among the pages that are written, which may come in another order
  std::optional<Span> rows;      // that the encoder gets, if other processes or runs make the rest
  Duration duration;
  std::uint32_t plays = 0;  // of its animation; 0 is for ever
  Metadata metadata;
  Storage storage;
  Losses losses;

  /// Whether it is the last of the pages that are written.
  bool is_last() const { return static_cast<std::int64_t>(number) + 1 >= count_pages(meaning.axes); }
  bool is_alone() const { return count_pages(meaning.axes) == 1; }
  StoredType stored_type() const { return stored.value_or(StoredType::of(shape.format.type)); }
  /// Whether its type, its bands, its nodata value or its calibration show it to be measured data.
  bool shows_measurement() const {
    return nodata || shape.format.has_extra_band() || stored_type().kind == StoredType::Kind::signed_whole ||
           std::ranges::count(metadata.records, Severity::calibration, &Record::severity) > 0;
  }
  /// A decoder calls this for numbers that do not fill their sample type, and that it does not scale.
  void state_white(double level) { meaning.white = meaning.full_scale = level; }
  /// A decoder calls this to state the file's type. With `keeps_bits`, numbers that f32 would round are
  /// delivered bit for bit, in their carrier type.
  void store_as(StoredType type, bool keeps_bits = false) {
    shape.format.type = keeps_bits && type.exceeds_f32() ? type.carrier() : type.read_as();
    if (type != StoredType::of(type.read_as())) stored = type;
  }
};

/// Rows that are not aligned as an Image's are, with whatever owns them.
struct Raster {
  Band band;
  std::shared_ptr<void> owner;
};

}  // namespace imgfilt
