#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// These are PNG's five row filters. `step` is the size of a pixel in bytes, rounded up. `row` and `above`
// must point into PaddedRows, and so must the residuals that `unfilter_row` is given.
namespace imgfilt {

enum class RowFilter : std::uint8_t { none, sub, up, average, paeth };

/// A row with zeros before it and spare bytes after it.
class PaddedRow {
 public:
  explicit PaddedRow(std::size_t size = 0) : bytes_(size + 2 * kMargin) {}

  std::uint8_t* data() { return bytes_.data() + kMargin; }

 private:
  static constexpr std::size_t kMargin = 16;
  std::vector<std::uint8_t> bytes_;
};

void filter_row(RowFilter filter, const std::uint8_t* row, const std::uint8_t* above, std::size_t size,
                std::size_t step, std::uint8_t* residuals);

void unfilter_row(RowFilter filter, const std::uint8_t* residuals, const std::uint8_t* above,
                  std::size_t size, std::size_t step, std::uint8_t* row);

}  // namespace imgfilt
