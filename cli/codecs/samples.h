#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// What several formats do to samples on the way in or out.
namespace imgfilt {

/// Sample `index` of a row whose samples have 1 to 16 bits each, the highest bit first.
inline std::uint32_t packed_sample(const std::uint8_t* row, std::size_t index, int bits) {
  const std::size_t first = index * static_cast<std::size_t>(bits);
  const std::size_t end = first + static_cast<std::size_t>(bits);
  std::uint32_t window = 0;
  for (std::size_t byte = first / 8; byte * 8 < end; ++byte) window = window << 8 | row[byte];
  return window >> (-end % 8) & ((1U << bits) - 1);
}

/// The nearest level on a scale whose white is `to`.
constexpr std::uint32_t rescale(std::uint32_t value, std::uint32_t from, std::uint32_t to) {
  return (value * to + from / 2) / from;
}

/// Turns 16-bit samples to the other byte order. `source` may be `target`.
inline void swap_bytes(const void* source, void* target, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += 2) {
    std::uint16_t sample = 0;
    std::memcpy(&sample, static_cast<const char*>(source) + offset, 2);
    sample = static_cast<std::uint16_t>(sample << 8 | sample >> 8);
    std::memcpy(static_cast<char*>(target) + offset, &sample, 2);
  }
}

}  // namespace imgfilt
