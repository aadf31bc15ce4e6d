#include "core/meaning/grid.h"

#include "core/base/error.h"

namespace imgfilt {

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
