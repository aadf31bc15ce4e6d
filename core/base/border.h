#pragma once

#include <cstdint>
#include <string_view>

namespace imgfilt {

enum class Border : std::uint8_t { replicate, zero, reflect, reflect101, wrap };

inline constexpr std::string_view kBorderNames[] = {"replicate", "zero", "reflect", "reflect101", "wrap"};

/// What `map_border` returns for a position that reads as zero.
inline constexpr int kOutside = -1;

/// The index in [0, size) that stands in for `index`, however far outside the range `index` is.
constexpr int map_border(Border border, int index, int size) {
  if (index >= 0 && index < size) return index;
  if (border == Border::zero) return kOutside;
  if (border == Border::replicate || size == 1) return index < 0 ? 0 : size - 1;
  const int period = border == Border::wrap ? size : border == Border::reflect ? 2 * size : 2 * size - 2;
  const int phase = (index % period + period) % period;
  if (phase < size) return phase;
  return border == Border::reflect ? period - 1 - phase : period - phase;
}

}  // namespace imgfilt
