#include "core/formats/png/row_filters.h"

#include <cstring>

#include "core/io/input_file.h"

namespace imgfilt {
namespace {

// Compiler vectors suffice here: every x86-64 and arm64 has 128-bit vectors, which hold any pixel.
using Bytes = std::uint8_t __attribute__((vector_size(8)));
using Words = std::int16_t __attribute__((vector_size(16)));

Words load(const std::uint8_t* source) {
  Bytes bytes;
  std::memcpy(&bytes, source, sizeof bytes);
  return __builtin_convertvector(bytes, Words);
}

void store(Words words, std::uint8_t* target) {
  const Bytes bytes = __builtin_convertvector(words, Bytes);
  std::memcpy(target, &bytes, sizeof bytes);
}

/// Each pixel depends on the pixel before it, so a vector holds the bytes of only one pixel.
template <bool kAverages>
void unfilter_pixels(const std::uint8_t* residuals, const std::uint8_t* above, std::size_t size,
                     std::size_t step, std::uint8_t* row) {
  Words left{};
  for (std::size_t i = 0; i < size; i += step) {
    left = (load(residuals + i) + (kAverages ? (left + load(above + i)) >> 1 : left)) & 0xff;
    store(left, row + i);
  }
}

void unfilter_row(RowFilter filter, const std::uint8_t* residuals, const std::uint8_t* above,
                  std::size_t size, std::size_t step, std::uint8_t* row) {
  switch (filter) {
    case RowFilter::none: std::memcpy(row, residuals, size); return;
    case RowFilter::sub: return unfilter_pixels<false>(residuals, above, size, step, row);
    case RowFilter::up:
      for (std::size_t i = 0; i < size; ++i) row[i] = static_cast<std::uint8_t>(residuals[i] + above[i]);
      return;
    case RowFilter::average: return unfilter_pixels<true>(residuals, above, size, step, row);
    default: throw_damaged("a row has an unknown filter");
  }
}

}  // namespace

void unfilter_rows(std::span<const RowFilter> filters, const std::uint8_t* const* residuals,
                   std::uint8_t* const* rows, std::size_t size, std::size_t step) {
  for (std::size_t y = 0; y < filters.size();) {
    std::size_t end = y;
    while (end < filters.size() && filters[end] == RowFilter::paeth) ++end;
    if (end == y) unfilter_row(filters[y], residuals[y], (rows + y)[-1], size, step, rows[y]);
    y += end == y ? 1 : unfilter_paeth({residuals + y, end - y}, rows + y, size, step);
  }
}

}  // namespace imgfilt
