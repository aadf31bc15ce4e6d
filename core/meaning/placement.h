#pragma once

#include <array>

namespace imgfilt {

/// Where an image lies in the one that was read: its pixel edge e is at `origin + e * scale` there.
struct Placement {
  bool operator==(const Placement&) const = default;

  std::array<double, 2> origin{};  // across and down
  std::array<double, 2> scale{1, 1};
};

}  // namespace imgfilt
