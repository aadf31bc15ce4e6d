#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

namespace imgfilt {

/// Where a page or a frame is, in a way that its codec understands.
using PageKey = std::uint64_t;

/// Keys that follow one another are kept as a range, so the planes of an array take no memory however many
/// they are.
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
    PageKey shift;    // from a page's index to its key
    std::size_t end;  // of the indices
  };

  std::deque<Range> ranges_;
};

}  // namespace imgfilt
