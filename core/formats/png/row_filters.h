#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

// These are PNG's five row filters. `step` is the size of a pixel in bytes, rounded up.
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

/// Filters the bytes of a row from `begin` to `end`. It touches nothing outside the rows and the residuals.
void filter_bytes(RowFilter filter, const std::uint8_t* row, const std::uint8_t* above, std::size_t begin,
                  std::size_t end, std::size_t step, std::uint8_t* residuals);

/// The PNG standard suggests this measure for choosing a filter. No residual counts for more than `most`.
std::uint64_t sum_of_magnitudes(std::string_view residuals, std::uint8_t most = UINT8_MAX);

/// All three pointers must point into PaddedRows.
void unfilter_row(RowFilter filter, const std::uint8_t* residuals, const std::uint8_t* above,
                  std::size_t size, std::size_t step, std::uint8_t* row);

}  // namespace imgfilt
