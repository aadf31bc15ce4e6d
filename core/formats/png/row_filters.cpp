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

Words magnitude(Words value) { return value > -value ? value : -value; }

template <RowFilter kFilter>
Words predict(Words left, Words above, Words corner) {
  if constexpr (kFilter == RowFilter::sub) return left;
  if constexpr (kFilter == RowFilter::average) return (left + above) >> 1;
  const Words from_left = magnitude(above - corner);
  const Words from_above = magnitude(left - corner);
  const Words from_corner = magnitude(left + above - corner - corner);
  const Words other = from_above <= from_corner ? above : corner;
  return from_left <= (from_above < from_corner ? from_above : from_corner) ? left : other;
}

/// Each pixel depends on the pixel before it, so a vector holds the bytes of only one pixel.
template <RowFilter kFilter>
void unfilter_pixels(const std::uint8_t* residuals, const std::uint8_t* above, std::size_t size,
                     std::size_t step, std::uint8_t* row) {
  Words left{};
  Words corner{};
  for (std::size_t i = 0; i < size; i += step) {
    const Words up = load(above + i);
    left = (load(residuals + i) + predict<kFilter>(left, up, corner)) & 0xff;
    corner = up;
    store(left, row + i);
  }
}

}  // namespace

void unfilter_row(RowFilter filter, const std::uint8_t* residuals, const std::uint8_t* above,
                  std::size_t size, std::size_t step, std::uint8_t* row) {
  switch (filter) {
    case RowFilter::none: std::memcpy(row, residuals, size); return;
    case RowFilter::sub: return unfilter_pixels<RowFilter::sub>(residuals, above, size, step, row);
    case RowFilter::up:
      for (std::size_t i = 0; i < size; ++i) row[i] = static_cast<std::uint8_t>(residuals[i] + above[i]);
      return;
    case RowFilter::average: return unfilter_pixels<RowFilter::average>(residuals, above, size, step, row);
    case RowFilter::paeth: return unfilter_pixels<RowFilter::paeth>(residuals, above, size, step, row);
  }
  throw_damaged("a row has an unknown filter");
}

}  // namespace imgfilt
