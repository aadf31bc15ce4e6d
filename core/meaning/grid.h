#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <string_view>

#include "core/base/span.h"

namespace imgfilt {

inline constexpr double kRadiansInDegree = std::numbers::pi / 180;

/// Where an image lies in the file's image: its pixel corner (x, y) is at `origin + x * column + y * row`
/// there.
struct Placement {
  using Pair = std::array<double, 2>;  // x and y

  bool operator==(const Placement&) const = default;

  static Placement of_crop(double left, double top) { return {{left, top}}; }
  static Placement of_scale(double across, double down) { return {{}, {across, 0}, {0, down}}; }

  Pair step(double x, double y) const { return {x * column[0] + y * row[0], x * column[1] + y * row[1]}; }
  /// The step in this image that is this one in the file's.
  Pair step_for(Pair in_file) const;
  /// The point of this image that is this one in the file's.
  Pair point_for(Pair in_file) const { return step_for({in_file[0] - origin[0], in_file[1] - origin[1]}); }
  /// The placement of an image that lies so in this one.
  Placement of_part(const Placement& part) const;

  /// Whether the image is only cropped, padded or resized.
  bool is_upright() const {
    return !has_perspective && column[0] > 0 && column[1] == 0 && row[0] == 0 && row[1] > 0;
  }
  /// The factors of an upright image's resizing.
  Pair scale() const { return {column[0], row[1]}; }
  /// The factors by which the width and the height of a pixel have grown, if the file's pixels have these
  /// sides. Nothing is returned if the new pixels are no rectangles, or differ in size.
  std::optional<Pair> growth_of(Pair sides) const;

  Pair origin{};
  Pair column{1, 0};
  Pair row{0, 1};
  bool has_perspective = false;  // then no such formula holds, and the numbers mean nothing
};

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
  /// The transform of an image that lies so in this one.
  MapTransform of_part(const Placement& part) const {
    const MapTransform steps{{}, column, row};
    return {at(part.origin[0], part.origin[1]), steps.at(part.column[0], part.column[1]),
            steps.at(part.row[0], part.row[1])};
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
  bool is_unread = false;    // the file places its pixels in a way that is not understood
  RowOrder row_order = RowOrder::array;
  bool has_picked_overviews = false;  // their samples are some of the image's own, and not means
};

/// Throws a RunError if the files say that a pixel of one image is not where the same pixel of the other is.
void check_same_grid(const MapGrid& one, std::string_view name, const MapGrid& other,
                     std::string_view other_name, Size size);

}  // namespace imgfilt
