#include "core/formats/heif/av1.h"

#include <algorithm>
#include <cstdint>

// The fields are those of sections 5.3, 5.5 and 5.9 of the AV1 specification.
namespace imgfilt {
namespace {

/// Past the end, every bit is 0.
struct Av1Bits {
  std::uint32_t take(std::uint32_t count) {
    std::uint32_t value = 0;
    for (; count > 0; --count, ++at) {
      const auto byte = static_cast<std::uint8_t>(is_spent() ? 0 : bytes[at / 8]);
      value = value << 1 | (byte >> (7 - at % 8) & 1);
    }
    return value;
  }
  bool flag() { return take(1) != 0; }
  bool is_spent() const { return at / 8 >= bytes.size(); }

  std::string_view bytes;
  std::size_t at = 0;
};

/// Returns the payload of the first unit (OBU) of this type.
Av1Bits find_av1_unit(std::string_view bytes, std::uint32_t wanted) {
  for (Av1Bits bits{bytes}; !bits.is_spent();) {
    const std::uint32_t head = bits.take(8);
    if ((head & 4) != 0) bits.take(8);
    std::uint64_t size = (head & 2) != 0 ? 0 : bytes.size();
    bool has_more = (head & 2) != 0;
    for (int shift = 0; has_more && shift < 56; shift += 7) {
      has_more = bits.flag();
      size |= std::uint64_t{bits.take(7)} << shift;
    }
    if (head >> 3 == wanted && !bits.is_spent()) return {bytes.substr(bits.at / 8, size)};
    bits.at += 8 * size;
  }
  return {};
}

/// The least power of two by which `unit` must be multiplied to reach `target`.
std::uint32_t tile_log2(std::uint32_t unit, std::uint32_t target) {
  std::uint32_t power = 0;
  while (unit << power < target) ++power;
  return power;
}

}  // namespace

bool is_lossless_av1(std::string_view start) {
  constexpr std::uint32_t kSequenceHeader = 1, kFrame = 6;
  Av1Bits sequence = find_av1_unit(start, kSequenceHeader);
  if ((sequence.take(5) & 1) == 0) return false;  // reduced_still_picture_header
  sequence.take(5);                               // seq_level_idx
  const std::uint32_t width_bits = sequence.take(4) + 1;
  const std::uint32_t height_bits = sequence.take(4) + 1;
  const std::uint32_t width = sequence.take(width_bits) + 1;
  const std::uint32_t height = sequence.take(height_bits) + 1;
  const std::uint32_t block = sequence.flag() ? 128 : 64;
  const bool may_be_scaled = (sequence.take(3) & 1) != 0;  // enable_superres

  Av1Bits frame = find_av1_unit(start, kFrame);
  const bool has_screen_tools = (frame.take(2) & 1) != 0;
  if (has_screen_tools) frame.take(1);  // force_integer_mv
  if (may_be_scaled && frame.flag()) return false;
  if (frame.flag()) frame.take(32);     // the size to render at
  if (has_screen_tools) frame.take(1);  // allow_intrabc
  if (!frame.flag()) return false;      // uniform_tile_spacing_flag
  const std::uint32_t columns = (width - 1) / block + 1;
  const std::uint32_t rows = (height - 1) / block + 1;
  const auto take_tiles = [&](std::uint32_t power, std::uint32_t blocks) {
    while (power < tile_log2(1, std::min(blocks, 64U)) && frame.flag()) ++power;
    return power;
  };
  const std::uint32_t across = take_tiles(tile_log2(4096 / block, columns), columns);
  const std::uint32_t least = std::max(tile_log2(4096 * 2304 / (block * block), columns * rows), across);
  const std::uint32_t tiles = across + take_tiles(least - across, rows);
  if (tiles > 0) frame.take(tiles + 2);            // context_update_tile_id and tile_size_bytes_minus_1
  return frame.take(9) == 0 && !frame.is_spent();  // base_q_idx, and whether luma has an offset from it
}

}  // namespace imgfilt
