#pragma once

#include <cstddef>
#include <vector>

#include "core/base/band.h"

namespace imgfilt::cpu {

/// Zeroed, aligned scratch rows. kReadSlack bytes past the end of each may be read and written.
class RowBuffer {
 public:
  RowBuffer() = default;
  RowBuffer(std::size_t row_bytes, int rows)
      : lines_per_row_(bytes_for(row_bytes, 1) / kRowAlignment),
        lines_(lines_per_row_ * static_cast<std::size_t>(rows)) {}

  static std::size_t bytes_for(std::size_t row_bytes, int rows) {
    // An odd count of lines keeps the rows of one column in different cache sets.
    return (divide_up(row_bytes + kReadSlack, kRowAlignment) | 1) * kRowAlignment *
           static_cast<std::size_t>(rows);
  }

  template <class Sample = std::byte>
  Sample* row(int index) {
    return reinterpret_cast<Sample*>(lines_.data() + lines_per_row_ * static_cast<std::size_t>(index));
  }

 private:
  struct alignas(kRowAlignment) Line {
    std::byte bytes[kRowAlignment];
  };

  std::size_t lines_per_row_ = 0;
  std::vector<Line> lines_;
};

}  // namespace imgfilt::cpu
