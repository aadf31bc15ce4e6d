#pragma once

#include <cstdint>
#include <vector>

#include "core/base/span.h"

namespace imgfilt {

/// The iterations start, start + step, ... that lie before `end`. The step is positive.
struct Range {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t step = 1;

  std::uint64_t iterations() const;
  bool operator==(const Range&) const = default;
};

/// Splits the range into `parts` contiguous parts, and returns part `index`, from 0. Sizes differ by at most
/// one iteration, with the larger parts first. Surplus parts are empty, and no part passes the range's end.
Range equal_part(const Range& range, int parts, int index);

std::vector<Span> equal_split(Span span, int parts);

}  // namespace imgfilt
