#include "core/base/equal_split.h"

#include <stdexcept>

namespace imgfilt {

// Distances are unsigned throughout, because the distance between two int64 values may not fit an int64.

std::uint64_t Range::iterations() const {
  if (end <= start) return 0;
  const std::uint64_t distance = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start);
  return (distance - 1) / static_cast<std::uint64_t>(step) + 1;
}

Range equal_part(const Range& range, int parts, int index) {
  if (range.step <= 0 || index < 0 || index >= parts) throw std::invalid_argument("no such equal part");
  const std::uint64_t count = range.iterations();
  const auto start_of = [&](int part) {
    const auto before = static_cast<std::uint64_t>(part);
    const auto all = static_cast<std::uint64_t>(parts);
    const std::uint64_t skipped = before * (count / all) + std::min(before, count % all);
    if (skipped == count) return range.end;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(range.start) +
                                     skipped * static_cast<std::uint64_t>(range.step));
  };
  return {start_of(index), start_of(index + 1), range.step};
}

std::vector<Span> equal_split(Span span, int parts) {
  std::vector<Span> split;
  for (int index = 0; index < parts; ++index) {
    const Range part = equal_part({span.begin, span.end, 1}, parts, index);
    split.push_back({static_cast<int>(part.start), static_cast<int>(part.end)});
  }
  return split;
}

}  // namespace imgfilt
