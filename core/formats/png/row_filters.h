#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// These are PNG's five row filters. `step` is the size of a pixel in bytes, rounded up.
namespace imgfilt {

enum class RowFilter : std::uint8_t { none, sub, up, average, paeth };

/// A row with zeros before it and spare bytes after it.
class PaddedRow {
 public:
  PaddedRow() = default;
  explicit PaddedRow(std::size_t size) : bytes_(size + 2 * kMargin) {}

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

/// So many rows are worth giving to `unfilter_rows` at once.
inline constexpr std::size_t kUnfilteredRows = 4;

/// Undoes each row's filter. All pointers must point into PaddedRows, and `rows[-1]` is the row above the
/// first.
void unfilter_rows(std::span<const RowFilter> filters, const std::uint8_t* const* residuals,
                   std::uint8_t* const* rows, std::size_t size, std::size_t step);
/// The same for the first few of some rows that all have Paeth's filter. Returns how many it has done.
std::size_t unfilter_paeth(std::span<const std::uint8_t* const> residuals, std::uint8_t* const* rows,
                           std::size_t size, std::size_t step);

}  // namespace imgfilt
