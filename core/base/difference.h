#pragma once

#include <optional>
#include <string>

#include "core/base/band.h"

namespace imgfilt {

struct Difference {
  int x = 0;
  int y = 0;
  int channel = 0;
  double expected = 0;
  double actual = 0;

  std::string describe(std::string_view expected_from, std::string_view actual_from) const;
};

/// Finds the first sample in the rows of `actual` whose bytes differ from those in `expected`.
std::optional<Difference> first_difference(ConstBand expected, ConstBand actual);

}  // namespace imgfilt
