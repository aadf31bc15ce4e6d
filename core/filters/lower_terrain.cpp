#include <fmt/format.h>

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

float formula_number(double value) {
  const auto single = static_cast<float>(std::clamp(value, -1e30, 1e30));
  return std::isnormal(single) ? single : 0;
}

/// The sum of two named values, each times its factor. A term whose factor is 0 is left out.
std::string weighted_sum(std::string_view first, double one, std::string_view second, double other) {
  if (other == 0) return fmt::format("{} * {}", first, formula_number(one));
  if (one == 0) return fmt::format("{} * {}", second, formula_number(other));
  return fmt::format("{} * {} + {} * {}", first, formula_number(one), second, formula_number(other));
}

/// Whether the cells must be converted from degrees to metres. Throws if that cannot be known.
bool has_cells_in_degrees(const MapGrid& grid, const MapTransform& cells, const Shape& shape) {
  constexpr double kSmallestLikelyLength = 0.01;
  if (grid.is_unread)
    throw RunError(
        "the size of its cells cannot be read from this format; make a GeoTIFF of it with gdal_translate");
  const auto [longitude, latitude] = cells.at(shape.width / 2.0, shape.height / 2.0);
  const bool is_on_globe = std::fabs(longitude) <= 360 && std::fabs(latitude) <= 90;
  const bool may_be_degrees = grid.unit == MapGrid::Unit::unknown && grid.transform && is_on_globe &&
                              std::sqrt(std::fabs(grid.transform->determinant())) < kSmallestLikelyLength;
  if (may_be_degrees)
    throw RunError("it states no coordinate system, and its cells may be in degrees", Hint::scale_heights);
  if (grid.unit != MapGrid::Unit::degrees) return false;
  if (!grid.transform || !is_on_globe)
    throw RunError("its cells are in degrees, but it states no latitude", Hint::scale_heights);
  return true;
}

/// Statements that make `east` and `north` of `eastward` and `northward`, which are slopes by the degree.
std::string slopes_by_metre(const MapTransform& cells, double radius) {
  constexpr double kEccentricitySquared = 0.00669438;  // of the Earth, and close enough for other planets
  const double degree = radius * kRadiansInDegree;
  // Expressions have no cosine, so the latitude's is the sine series of the angle from the pole.
  return fmt::format(
      "polar = (90 - abs({} + {})) * {}; square = polar * polar;"
      "cosine = max(0.000001, polar * (1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / "
      "72)))));"
      "bulge = 1 - {} * (1 - cosine * cosine);"
      "east = eastward * sqrt(bulge) / (cosine * {}); north = northward * (bulge * sqrt(bulge) / {});",
      formula_number(cells.at(0.5, 0.5)[1]), weighted_sum("x", cells.column[1], "y", cells.row[1]),
      formula_number(kRadiansInDegree), kEccentricitySquared, formula_number(degree),
      formula_number(degree * (1 - kEccentricitySquared)));
}

/// What takes the samples to heights in the unit of the cells, or in metres if the cells are in degrees.
/// Heights of no known unit are taken to have that one.
double height_factor(const Meaning& map) {
  constexpr std::pair<std::string_view, double> kUnits[] = {{"m", 1},
                                                            {"metre", 1},
                                                            {"meter", 1},
                                                            {"metres", 1},
                                                            {"meters", 1},
                                                            {"dm", 0.1},
                                                            {"cm", 0.01},
                                                            {"mm", 0.001},
                                                            {"km", 1000},
                                                            {"ft", 0.3048},
                                                            {"foot", 0.3048},
                                                            {"feet", 0.3048},
                                                            {"us survey foot", 1200.0 / 3937}};
  const Calibration& heights = map.calibrations[0];
  if (heights == Calibrations::unknown()[0]) return 1;
  const auto* const unit =
      std::ranges::find(kUnits, lower_case(heights.unit), [](const auto& one) { return one.first; });
  const double of_cells = map.grid.unit == MapGrid::Unit::degrees ? 1 : map.grid.metres;
  const double of_heights = unit != std::end(kUnits) ? unit->second : map.grid.height_metres;
  return heights.scale * (of_heights > 0 && of_cells > 0 ? of_heights / of_cells : 1);
}

/// Statements that set `east` and `north` to Horn's slopes in those directions, however the grid is turned.
/// A border that repeats the outermost heights halves the slope there, which `mends_edges` makes up for.
std::string horn_slopes(GraphBuilder& builder, HeightFactor z, bool mends_edges) {
  fill_transparent(builder, {1, 1});
  if (builder.result() != builder.source()) builder.add(KeepAlpha{}, builder.type(), builder.source());
  const Meaning& map = builder.meaning();
  const MapTransform plain{.row = {0, map.grid.row_order == RowOrder::bottom_up ? 1.0 : -1.0}};
  const MapTransform cells = map.grid.transform.value_or(plain).of_part(map.placement);
  if (map.placement.has_perspective)
    throw RunError("its cells differ in size after the warp; put the warp last");
  const double factor =
      (z.is_given ? z.value : height_factor(builder.input_meaning())) / (8 * cells.determinant());
  const bool converts = !z.is_given && has_cells_in_degrees(map.grid, cells, builder.shape());
  return fmt::format(
      "falling = v[1,1] - v[-1,-1]; rising = v[1,-1] - v[-1,1];"
      "across = (falling + rising + 2 * (v[1,0] - v[-1,0])) * {};"
      "up = (rising - falling + 2 * (v[0,-1] - v[0,1])) * {};"
      "eastward = {}; northward = {}; {}",
      mends_edges ? "(x == 0 || x == width - 1 ? 2 : 1)" : "1",
      mends_edges ? "(y == 0 || y == height - 1 ? 2 : 1)" : "1",
      weighted_sum("across", cells.row[1] * factor, "up", cells.column[1] * factor),
      weighted_sum("across", -cells.row[0] * factor, "up", -cells.column[0] * factor),
      converts ? slopes_by_metre(cells, map.grid.radius) : "east = eastward; north = northward;");
}

/// `formula` reads the slopes `east` and `north`, and `degrees`, the number of those in a radian.
void add_angle(GraphBuilder& builder, HeightFactor z, std::string_view formula) {
  const bool repeats_edges =
      builder.settings().border == Border::replicate || builder.settings().border == Border::reflect;
  add_color_formula(builder,
                    fmt::format("{} degrees = {}; {}", horn_slopes(builder, z, repeats_edges),
                                formula_number(1 / kRadiansInDegree), formula),
                    SampleType::f32);
  builder.choose_nodata(NAN);
  Meaning& meaning = builder.meaning();
  meaning.kind = Meaning::Kind::measurement;
  meaning.white = meaning.full_scale = std::nullopt;
  meaning.needs_floats = true;
}

}  // namespace

void lower_slope(GraphBuilder& builder, HeightFactor z) {
  add_angle(builder, z, "atan2(sqrt(east * east + north * north), 1) * degrees");
}

void lower_aspect(GraphBuilder& builder, HeightFactor z) {
  // Ground faces away from where it rises. Flat ground faces nowhere, and becomes NaN.
  add_angle(builder, z,
            "facing = 180 + atan2(east, north) * degrees;"
            "east == 0 && north == 0 ? 0 / 0 : facing >= 360 ? 0 : facing");
  builder.allow_new_voids();
}

void lower_hillshade(GraphBuilder& builder, double azimuth, double altitude, HeightFactor z) {
  constexpr double kLevels = 254;  // from 1 on, which leaves 0 for nodata
  const double level = kLevels * std::cos(altitude * kRadiansInDegree);
  // The shade is the cosine between the surface's normal and the sun.
  add_color_formula(
      builder,
      fmt::format("{} 1 + max(0, ({} + east * {} + north * {}) / sqrt(1 + east * east + north * north))",
                  horn_slopes(builder, z, false),
                  formula_number(kLevels * std::sin(altitude * kRadiansInDegree)),
                  formula_number(-level * std::sin(azimuth * kRadiansInDegree)),
                  formula_number(-level * std::cos(azimuth * kRadiansInDegree))),
      SampleType::u8);
  builder.choose_nodata(0);
  builder.meaning().white = builder.meaning().full_scale = std::nullopt;
  builder.meaning().needs_floats = false;
}

}  // namespace imgfilt
