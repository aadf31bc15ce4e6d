#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

namespace imgfilt {

/// Identifies a page or a frame within its file. Each codec decides what the number means.
using PageKey = std::uint64_t;

/// The keys of a file's pages. Consecutive keys are kept as one range, so an array with any number of planes
/// takes almost no memory.
class PageList {
 public:
  PageList() = default;
  PageList(PageKey first, std::size_t count) { add(first, count); }

  void add(PageKey first, std::size_t count = 1) {
    if (count > 0) ranges_.push_back({first - size(), size() + count});
  }

  std::size_t size() const { return ranges_.empty() ? 0 : ranges_.back().end; }
  PageKey operator[](std::size_t index) const {
    return std::ranges::upper_bound(ranges_, index, {}, &Range::end)->shift + index;
  }
  std::uint64_t bytes() const { return sizeof(Range) * ranges_.size(); }

 private:
  struct Range {
    PageKey shift;    // a page's key less its index
    std::size_t end;  // one past the range's last page index
  };

  std::deque<Range> ranges_;
};

}  // namespace imgfilt
