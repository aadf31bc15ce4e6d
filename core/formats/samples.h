#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

// Conversions of samples that several codecs share.
namespace imgfilt {

/// Sample `index` of a row whose samples have 1 to 16 bits each, the highest bit first.
inline std::uint32_t packed_sample(const std::uint8_t* row, std::size_t index, int bits) {
  const std::size_t first = index * static_cast<std::size_t>(bits);
  const std::size_t end = first + static_cast<std::size_t>(bits);
  std::uint32_t window = 0;
  for (std::size_t byte = first / 8; byte * 8 < end; ++byte) window = window << 8 | row[byte];
  return window >> (-end % 8) & ((1U << bits) - 1);
}

/// Packs a row as `packed_sample` reads it, with zeros to fill the last byte. Returns the end of the bytes.
template <class Sample>
std::uint8_t* pack_samples(const Sample* samples, std::size_t count, int bits, std::uint8_t* packed) {
  std::size_t index = 0;
  for (; sizeof(Sample) == 1 && bits == 1 && index + 8 <= count; index += 8) {
    // The product gathers the lowest bit of each byte in its top byte, with the first sample highest.
    std::uint64_t eight = 0;
    std::memcpy(&eight, samples + index, sizeof eight);
    *packed++ = static_cast<std::uint8_t>(eight * 0x8040201008040201 >> 56);
  }
  std::uint32_t window = 0;
  int held = 0;
  for (; index < count; ++index) {
    window = window << bits | samples[index];
    for (held += bits; held >= 8; held -= 8) *packed++ = static_cast<std::uint8_t>(window >> (held - 8));
  }
  if (held > 0) *packed++ = static_cast<std::uint8_t>(window << (8 - held));
  return packed;
}

template <int kBits>
void spread_samples_of(const std::uint8_t* packed, std::size_t count, int scale, std::uint8_t* samples) {
  constexpr std::size_t kSamplesAByte = 8 / kBits;
  const auto spread = [&](std::size_t byte, std::size_t how_many) {
    const int bits = packed[byte];
    for (std::size_t i = 0; i < how_many; ++i) {
      const int value = bits >> (8 - kBits * (i + 1)) & ((1 << kBits) - 1);
      samples[byte * kSamplesAByte + i] = static_cast<std::uint8_t>(value * scale);
    }
  };
  const std::size_t whole = count / kSamplesAByte;
  for (std::size_t byte = 0; byte < whole; ++byte) spread(byte, kSamplesAByte);
  if (count % kSamplesAByte != 0) spread(whole, count % kSamplesAByte);
}

/// Gives each of `count` samples of 1, 2 or 4 bits a byte of its own, and multiplies it by `scale`.
inline void spread_samples(const std::uint8_t* packed, int bits, std::size_t count, int scale,
                           std::uint8_t* samples) {
  (bits == 1   ? spread_samples_of<1>
   : bits == 2 ? spread_samples_of<2>
               : spread_samples_of<4>)(packed, count, scale, samples);
}

/// Turns black to white and white to black. `source` may be `target`.
inline void invert_bytes(const std::uint8_t* source, std::uint8_t* target, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) target[i] = static_cast<std::uint8_t>(255 - source[i]);
}

/// Swaps red and blue, from pixels of `kIn` bytes to pixels of `kOut`.
template <int kIn, int kOut>
void reverse_colors(const std::uint8_t* in, std::size_t pixels, std::uint8_t* out) {
  for (std::size_t x = 0; x < pixels; ++x, in += kIn, out += kOut) {
    for (int c = 0; c < kOut; ++c) out[c] = in[c < 3 ? 2 - c : c];
  }
}

/// Converts a level from a scale whose white is `from` to the nearest on a scale whose white is `to`.
constexpr std::uint32_t rescale(std::uint32_t value, std::uint32_t from, std::uint32_t to) {
  return (value * to + from / 2) / from;
}

/// Divides the colours of a row of integers by alpha, except where alpha is 0. Returns false if some colour
/// was brighter than its alpha allows, by more than rounding explains.
template <class Sample>
bool unpremultiply(Sample* pixel, int width, int colors) {
  bool fits = true;
  for (int x = 0; x < width; ++x, pixel += colors + 1) {
    const Sample alpha = pixel[colors];
    for (int c = 0; c < colors; ++c) {
      fits &= pixel[c] <= alpha + 1;
      if (alpha != 0)
        pixel[c] = static_cast<Sample>(
            rescale(std::min(pixel[c], alpha), alpha, std::numeric_limits<Sample>::max()));
    }
  }
  return fits;
}

/// Swaps the byte order of 16-bit samples. `source` may be `target`.
inline void swap_bytes(const void* source, void* target, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += 2) {
    std::uint16_t sample = 0;
    std::memcpy(&sample, static_cast<const char*>(source) + offset, 2);
    sample = static_cast<std::uint16_t>(sample << 8 | sample >> 8);
    std::memcpy(static_cast<char*>(target) + offset, &sample, 2);
  }
}

}  // namespace imgfilt
