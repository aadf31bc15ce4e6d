#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/formats/jpeg/library.h"

namespace imgfilt {

// A symbol is 16 times the run of zeros before a value, plus the value's size in bits. With a size of 0, a
// run of 15 stands for 16 zeros, and any other ends the block.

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

  /// libjpeg must have checked the table.
  DecodingTable(const JHUFF_TBL& table, bool is_dc);

  /// `window` has the next bits of the scan at its top, at least 17 of them.
  const Entry& find(std::uint64_t window) const {
    if (__builtin_expect(window < long_start_, 1)) return short_codes_[window >> (64 - kShortBits)];
    return long_codes_[std::min<std::uint64_t>((window - long_start_) >> (64 - kLongBits),
                                               long_codes_.size() - 1)];
  }

 private:
  /// An index covers a code and the first bit of its value, which is the sign.
  static constexpr int kShortBits = 11;
  static constexpr int kLongBits = 17;

  std::array<Entry, 1 << kShortBits> short_codes_{};
  /// Longer codes are larger numbers, so the windows from this one on start with a long code, or with none.
  std::uint64_t long_start_ = 0;
  std::vector<Entry> long_codes_;  // the last entry is invalid
};

/// The code of each symbol, followed by as many zeros as the symbol's value has bits.
struct EncodingTable {
  struct Entry {
    std::uint32_t code = 0;
    std::uint32_t bits = 0;
  };

  explicit EncodingTable(const JHUFF_TBL& table);

  std::array<Entry, 256> entries{};
};

}  // namespace imgfilt
