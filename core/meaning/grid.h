#pragma once

#include <array>

namespace imgfilt {

/// How the file's pixels lie on a map.
struct MapGrid {
  /// How far east the file's next column lies, and how far south its next row.
  std::array<double, 2> cell{1, 1};
  bool is_in_degrees = false;  // the cell is in longitude and latitude
};

}  // namespace imgfilt
