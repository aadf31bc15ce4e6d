#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/span.h"

namespace imgfilt {

/// A point or a step on a map: east, and then north.
using MapVector = std::array<double, 2>;

/// Ties the edges of an image's pixels to a map.
struct MapTransform {
  bool operator==(const MapTransform&) const = default;

  MapVector at(double x, double y) const {
    return {corner[0] + x * column[0] + y * row[0], corner[1] + x * column[1] + y * row[1]};
  }
  /// The area of a cell. It is negative in the usual grid, whose rows follow one another southwards.
  double determinant() const { return column[0] * row[1] - row[0] * column[1]; }
  bool is_usable() const { return std::isnormal(determinant()) && std::isfinite(corner[0] + corner[1]); }
  /// The transform of an image whose pixel edge e lies at `origin + e * scale` in this one.
  MapTransform of_part(std::array<double, 2> origin, std::array<double, 2> scale) const {
    return {at(origin[0], origin[1]),
            {column[0] * scale[0], column[1] * scale[0]},
            {row[0] * scale[1], row[1] * scale[1]}};
  }

  MapVector corner{};      // the outer corner of the first pixel
  MapVector column{1, 0};  // the step to the next column
  MapVector row{0, -1};    // the step to the next row
};

/// Which way up a file's rows are shown.
enum class RowOrder : std::uint8_t {
  array,      // the file holds numbers, which keep their order in any format
  top_down,   // as in every format for viewing
  bottom_up,  // as in FITS
};

/// How the file's pixels lie on a map, or on a screen.
struct MapGrid {
  enum class Unit : std::uint8_t { unknown, length, degrees };

  std::optional<MapTransform> transform;
  Unit unit = Unit::unknown;
  double metres = 0;         // in the unit of length, or 0 if that is not known
  double height_metres = 0;  // likewise, in the unit of its vertical system
  int system = 0;            // the EPSG code of its coordinate system, or 0 if that is not known
  double radius = 6378137;   // of the planet's equator, in metres
  RowOrder row_order = RowOrder::array;
  bool has_picked_overviews = false;  // their samples are some of the image's own, and not means
};

/// Throws a RunError if the files say that a pixel of one image is not where the same pixel of the other is.
void check_same_grid(const MapGrid& one, std::string_view name, const MapGrid& other,
                     std::string_view other_name, Size size);

}  // namespace imgfilt
