#include "core/meaning/voxel.h"

#include "core/base/spelling.h"

namespace imgfilt {
namespace {

struct Unit {
  std::string_view symbol;
  std::string_view name;
  double metres = 0;
};

constexpr Unit kUnits[] = {{"pm", "picometer", 1e-12},
                           {"A", "angstrom", 1e-10},
                           {"nm", "nanometer", 1e-9},
                           {"um", "micrometer", 1e-6},
                           {"mm", "millimeter", 1e-3},
                           {"cm", "centimeter", 1e-2},
                           {"m", "meter", 1},
                           {"km", "kilometer", 1e3},
                           {"in", "inch", 0.0254},
                           {"ft", "foot", 0.3048},
                           {"ns", "nanosecond"},
                           {"us", "microsecond"},
                           {"ms", "millisecond"},
                           {"s", "second"},
                           {"min", "minute"},
                           {"h", "hour"},
                           {"d", "day"}};

const Unit* unit_for(std::string_view unit) {
  if (is_among(unit, {"micron", "microns", "\\u00B5m", "µm", "μm", "\xB5m"})) unit = "um";
  if (is_among(unit, {"Å", "\\u00C5"})) unit = "A";
  if (unit == "µs") unit = "us";
  if (unit == "sec") unit = "s";
  const auto* const found =
      std::ranges::find_if(kUnits, [&](const Unit& one) { return unit == one.symbol || unit == one.name; });
  return found == std::end(kUnits) ? nullptr : found;
}

}  // namespace

std::string unit_symbol(std::string_view unit) {
  return std::string(unit_for(unit) != nullptr ? unit_for(unit)->symbol : unit);
}

std::string unit_name(std::string_view symbol) {
  return std::string(unit_for(symbol) != nullptr ? unit_for(symbol)->name : symbol);
}

double length_in(std::string_view unit, double length, std::string_view own_unit) {
  if (unit_symbol(unit) == unit_symbol(own_unit)) return length;
  const Unit* const from = unit_for(own_unit);
  const Unit* const to = unit_for(unit);
  return from != nullptr && to != nullptr && to->metres > 0 ? length * from->metres / to->metres : 0;
}

std::optional<Voxel> voxel_of(const Meaning& meaning, bool in_volume) {
  const Sampling& stated = meaning.sampling;
  const MapGrid& grid = meaning.grid;
  const bool is_map = grid.transform && grid.unit == MapGrid::Unit::length;
  const MapTransform cells =
      (is_map ? *grid.transform : MapTransform{{}, {stated.sides[0], 0}, {0, stated.sides[1]}})
          .of_part(meaning.placement);
  const double depth = in_volume ? stated.sides[2] : 1;
  if (meaning.placement.has_perspective || !cells.is_usable() || !(depth > 0) ||
      (!is_map && stated.unit.empty()))
    return std::nullopt;
  const auto* const of_map = std::ranges::find_if(
      kUnits, [&](const Unit& one) { return std::fabs(one.metres - grid.metres) < 1e-5 * grid.metres; });
  const double width = std::hypot(cells.column[0], cells.column[1]);
  const double height = std::hypot(cells.row[0], cells.row[1]);
  const double area = std::fabs(cells.determinant());
  return Voxel{{width, height, depth},
               area * depth,
               !is_map                      ? stated.unit
               : of_map != std::end(kUnits) ? std::string(of_map->symbol)
                                            : "",
               area > width * height * (1 - 1e-9)};
}

}  // namespace imgfilt
