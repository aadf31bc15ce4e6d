#pragma once

#include <array>
#include <cstdint>

#include "core/formats/jpeg/library.h"

namespace imgfilt {

/// Finds a Huffman code, and what the bits after it mean, in one look-up.
class DecodingTable {
 public:
  struct Entry {
    std::uint8_t bits = 0;     // of the code and the value together
    std::uint8_t advance = 0;  // how far the position in zigzag order moves on
    std::uint16_t bias = 0;    // the value is this plus the number that all those bits spell, modulo 2^16
  };
  /// These two advances take any position out of the block, each to a range of its own.
  static constexpr int kInvalid = 64;
  static constexpr int kEndOfBlock = 128;

  DecodingTable() = default;
  /// libjpeg must have checked the table.
  DecodingTable(const JHUFF_TBL& table, bool is_dc);

  /// `window` has the next bits of the scan at its top, at least 17 of them.
  Entry find(std::uint64_t window) const {
    const Entry entry = short_codes_[window >> (64 - kIndexBits)];
    return __builtin_expect(entry.bits != 0, 1) ? entry : search(window);
  }

 private:
  /// The index covers a code and the first bit of its value, which is the sign.
  static constexpr int kIndexBits = 10;
  static constexpr int kLongestCode = 16;

  Entry search(std::uint64_t window) const {
    for (int length = kIndexBits; length <= kLongestCode; ++length) {
      const auto code = static_cast<int>(window >> (64 - length));
      if (code < end_code_[length])
        return by_symbol_[code + symbol_offset_[length]][window >> (63 - length) & 1];
    }
    return {1, kInvalid};
  }

  std::array<Entry, 1 << kIndexBits> short_codes_{};
  std::array<std::array<Entry, 2>, 256> by_symbol_{};  // for a negative and a positive value
  std::array<int, kLongestCode + 1> end_code_{};       // for each length, one more than its last code
  std::array<int, kLongestCode + 1> symbol_offset_{};
};

/// The code of each symbol, followed by as many zeros as the symbol's value has bits.
struct EncodingTable {
  struct Entry {
    std::uint32_t code = 0;
    std::uint32_t bits = 0;
  };

  EncodingTable() = default;
  explicit EncodingTable(const JHUFF_TBL& table);

  std::array<Entry, 256> entries{};
};

/// An AC symbol is 16 times the run of zeros before a value, plus the value's size in bits.
inline constexpr int kEndOfBlockSymbol = 0x00;
inline constexpr int kSixteenZerosSymbol = 0xf0;

}  // namespace imgfilt
