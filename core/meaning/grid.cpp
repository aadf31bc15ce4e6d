#include "core/meaning/grid.h"

#include "core/base/error.h"

namespace imgfilt {

Placement::Pair Placement::step_for(Pair in_file) const {
  if (is_upright()) return {in_file[0] / column[0], in_file[1] / row[1]};
  const double area = column[0] * row[1] - row[0] * column[1];
  return {(in_file[0] * row[1] - in_file[1] * row[0]) / area,
          (in_file[1] * column[0] - in_file[0] * column[1]) / area};
}

Placement Placement::of_part(const Placement& part) const {
  const Pair corner = step(part.origin[0], part.origin[1]);
  return {{origin[0] + corner[0], origin[1] + corner[1]},
          step(part.column[0], part.column[1]),
          step(part.row[0], part.row[1]),
          has_perspective || part.has_perspective};
}

std::optional<Placement::Pair> Placement::growth_of(Pair sides) const {
  // A resize rounds each side to whole pixels, so a turn after it leaves the corners of a pixel a little out
  // of square.
  constexpr double kLargestCosine = 0.01;
  if (is_upright()) return scale();
  const Pair across{column[0] * sides[0], column[1] * sides[1]};
  const Pair down{row[0] * sides[0], row[1] * sides[1]};
  const double width = std::hypot(across[0], across[1]);
  const double height = std::hypot(down[0], down[1]);
  if (has_perspective ||
      !(std::fabs(across[0] * down[0] + across[1] * down[1]) <= kLargestCosine * width * height))
    return std::nullopt;
  // A sine and a cosine are rounded, and 300 dots an inch should stay 300.
  const auto tidy = [](double factor) { return std::fabs(factor - 1) < 1e-12 ? 1 : factor; };
  return Pair{tidy(width / sides[0]), tidy(height / sides[1])};
}

void check_same_grid(const MapGrid& one, std::string_view name, const MapGrid& other,
                     std::string_view other_name, Size size) {
  if (one.row_order != other.row_order && one.row_order != RowOrder::array &&
      other.row_order != RowOrder::array)
    throw RunError("the rows of {} and of {} run in opposite directions; convert the picture to FITS first",
                   name, other_name);
  if (one.system != 0 && other.system != 0 && one.system != other.system)
    throw RunError("{} is in EPSG:{}, and {} is in EPSG:{}; warp one to the other's grid first", name,
                   one.system, other_name, other.system);
  if (!one.transform || !other.transform) return;
  // Programs round the numbers of one grid in different ways.
  const double tolerance = 0.05 * std::sqrt(std::fabs(one.transform->determinant()));
  for (const auto& [x, y] : {std::pair(0, 0), std::pair(size.width, 0), std::pair(0, size.height)}) {
    const MapVector here = one.transform->at(x, y);
    const MapVector there = other.transform->at(x, y);
    if (std::hypot(here[0] - there[0], here[1] - there[1]) <= tolerance) continue;
    throw RunError(
        "{} has a corner at ({:.10g}, {:.10g}), and {} has it at ({:.10g}, {:.10g}); warp one to the other's "
        "grid first",
        name, here[0], here[1], other_name, there[0], there[1]);
  }
}

}  // namespace imgfilt
