#include "core/formats/heif/coding.h"

#include <algorithm>
#include <cstdint>

#include "core/formats/bytes.h"

// The fields are those of sections 5.3, 5.5 and 5.9 of the AV1 specification, and 7.3 and E.2 of ITU-T H.265.
namespace imgfilt {
namespace {

/// Past the end, every bit is 0.
struct CodedBits {
  std::uint32_t take(std::uint32_t count) {
    std::uint32_t value = 0;
    for (; count > 0; --count, ++at) {
      const auto byte = static_cast<std::uint8_t>(is_spent() ? 0 : bytes[at / 8]);
      value = value << 1 | (byte >> (7 - at % 8) & 1);
    }
    return value;
  }
  bool flag() { return take(1) != 0; }
  void skip(std::size_t count) { at += count; }
  /// Takes a number in Exp-Golomb code.
  std::uint32_t number() {
    std::uint32_t zeros = 0;
    while (zeros < 31 && !flag()) ++zeros;
    return (1U << zeros) - 1 + take(zeros);
  }
  void skip_numbers(int count) {
    for (; count > 0; --count) number();
  }
  bool is_spent() const { return at / 8 >= bytes.size(); }

  std::string_view bytes;
  std::size_t at = 0;
};

/// Returns the payload of the first unit (OBU) of this type.
CodedBits find_av1_unit(std::string_view bytes, std::uint32_t wanted) {
  for (CodedBits bits{bytes}; !bits.is_spent();) {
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

/// Returns the sequence parameter set of an `hvcC` box, without the bytes that escape its zeros.
std::string find_hevc_parameters(std::string_view box) {
  constexpr std::uint32_t kSequenceParameters = 33;
  std::size_t at = 22;
  const auto next = [&](std::size_t bytes) { return load_big(box, std::exchange(at, at + bytes), bytes); };
  for (std::uint32_t arrays = next(1); arrays > 0; --arrays) {
    const std::uint32_t type = next(1) & 63;
    for (std::uint32_t units = next(2); units > 0; --units) {
      const std::size_t size = next(2);
      const std::string_view unit = box.substr(std::exchange(at, at + size), size);
      if (type != kSequenceParameters) continue;
      std::string plain;
      for (std::size_t i = 2; i < unit.size(); ++i) {
        if (unit[i] != 3 || unit[i - 1] != 0 || unit[i - 2] != 0) plain += unit[i];
      }
      return plain;
    }
  }
  return {};
}

void skip_profiles(CodedBits& bits, std::uint32_t further_layers) {
  std::size_t later = 0;
  bits.skip(96);
  for (std::uint32_t layer = 0; further_layers > 0 && layer < 8; ++layer) {
    later += bits.flag() ? 88 : 0;
    later += bits.flag() ? 8 : 0;
  }
  bits.skip(later);
}

void skip_scaling_lists(CodedBits& bits) {
  for (int size = 0; size < 4; ++size) {
    for (int list = 0; list < (size == 3 ? 2 : 6); ++list)
      bits.skip_numbers(bits.flag() ? std::array{16, 64, 65, 65}[size] : 1);
  }
}

void skip_reference_sets(CodedBits& bits, std::uint32_t order_bits) {
  const std::uint32_t sets = std::min(bits.number(), 64U);
  for (std::uint32_t set = 0, pictures = 0; set < sets; ++set) {
    if (set > 0 && bits.flag()) {  // the set is predicted from the one before
      bits.skip(1);
      bits.number();
      for (std::uint32_t left = std::exchange(pictures, 0) + 1; left > 0; --left)
        pictures += bits.flag() ? 1 : bits.take(1);
      continue;
    }
    pictures = std::min(bits.number(), 16U);
    pictures += std::min(bits.number(), 16U);
    for (std::uint32_t left = pictures; left > 0; --left) bits.number(), bits.skip(1);
  }
  if (bits.flag()) bits.skip(std::size_t{bits.number()} * (order_bits + 1));  // long-term pictures
}

}  // namespace

HevcColor read_hevc_color(std::string_view configuration) {
  const std::string parameters = find_hevc_parameters(configuration);
  CodedBits bits{parameters};
  const std::uint32_t further_layers = bits.take(8) >> 1 & 7;
  skip_profiles(bits, further_layers);
  bits.number();  // sps_seq_parameter_set_id
  const std::uint32_t chroma_format = bits.number();
  if (chroma_format == 3) bits.skip(1);
  HevcColor color{.is_gray = chroma_format == 0};
  bits.skip_numbers(2);                   // the size
  if (bits.flag()) bits.skip_numbers(4);  // the conformance window
  bits.skip_numbers(2);                   // the depths
  const std::uint32_t order_bits = bits.number() + 4;
  bits.skip_numbers(bits.flag() ? 3 * static_cast<int>(further_layers + 1) : 3);  // the buffering
  bits.skip_numbers(6);                                                           // the sizes of blocks
  if (const bool has_lists = bits.flag(); has_lists && bits.flag()) skip_scaling_lists(bits);
  if ((bits.take(3) & 1) != 0) bits.skip(8), bits.skip_numbers(2), bits.skip(1);  // pcm_enabled_flag
  skip_reference_sets(bits, order_bits);
  if ((bits.take(3) & 1) == 0) return color;              // vui_parameters_present_flag
  if (bits.flag() && bits.take(8) == 255) bits.skip(32);  // the pixel aspect
  if (bits.flag()) bits.skip(1);                          // overscan
  if (!bits.flag()) return color;                         // video_signal_type_present_flag
  color.is_full_range = (bits.take(4) & 1) != 0;
  if (bits.flag()) color.cicp = {static_cast<int>(bits.take(8)), static_cast<int>(bits.take(8))};
  return color;
}

bool is_lossless_av1(std::string_view start) {
  constexpr std::uint32_t kSequenceHeader = 1, kFrame = 6;
  CodedBits sequence = find_av1_unit(start, kSequenceHeader);
  if ((sequence.take(5) & 1) == 0) return false;  // reduced_still_picture_header
  sequence.take(5);                               // seq_level_idx
  const std::uint32_t width_bits = sequence.take(4) + 1;
  const std::uint32_t height_bits = sequence.take(4) + 1;
  const std::uint32_t width = sequence.take(width_bits) + 1;
  const std::uint32_t height = sequence.take(height_bits) + 1;
  const std::uint32_t block = sequence.flag() ? 128 : 64;
  const bool may_be_scaled = (sequence.take(3) & 1) != 0;  // enable_superres

  CodedBits frame = find_av1_unit(start, kFrame);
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
