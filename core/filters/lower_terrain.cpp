#include <fmt/format.h>

#include <numbers>

#include "core/filters/lowering.h"

namespace imgfilt {

void lower_hillshade(GraphBuilder& builder, double azimuth, double altitude, double z) {
  constexpr double kDegree = std::numbers::pi / 180;
  constexpr double kLevels = 254;  // from 1 on, which leaves 0 for nodata
  const Meaning& map = builder.meaning();
  const std::array cell{map.grid.cell[0] * map.placement.scale[0], map.grid.cell[1] * map.placement.scale[1]};
  if (map.grid.is_in_degrees && z == 1)
    builder.warn({"its cells are in degrees, so hillshade takes every slope for a cliff",
                  Severity::appearance, Hint::scale_heights});
  const auto number = [](double value) {
    const auto single = static_cast<float>(std::clamp(value, -1e30, 1e30));
    return std::isnormal(single) ? single : 0;
  };
  const double level = kLevels * std::cos(altitude * kDegree);
  // Horn's slopes, and then the cosine between the surface's normal and the sun.
  add_color_formula(
      builder,
      fmt::format("falling = v[1,1] - v[-1,-1]; rising = v[1,-1] - v[-1,1];"
                  "east = (falling + rising + 2 * (v[1,0] - v[-1,0])) * {};"
                  "north = (rising - falling + 2 * (v[0,-1] - v[0,1])) * {};"
                  "1 + max(0, ({} + east * {} + north * {}) / sqrt(1 + east * east + north * north))",
                  number(z / (8 * cell[0])), number(z / (8 * cell[1])),
                  number(kLevels * std::sin(altitude * kDegree)),
                  number(-level * std::sin(azimuth * kDegree)), number(-level * std::cos(azimuth * kDegree))),
      SampleType::u8);
  builder.choose_nodata(0);
  builder.meaning().white = builder.meaning().full_scale = std::nullopt;
  builder.meaning().needs_floats = false;
}

}  // namespace imgfilt
