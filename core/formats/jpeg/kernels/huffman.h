#pragma once

#include <span>

#include "core/formats/jpeg/blocks.h"
#include "core/formats/jpeg/huffman_tables.h"

namespace imgfilt {

/// Parsing an MCU reads no more than this many bytes from its start on, whatever they hold.
inline constexpr int kMostMcuBytes = kMostMcuBlocks * kBlockCoefficients * 4 + 32;

/// `place` is an index into an array of stripes, one stripe for each block of an MCU. It names the first
/// block of its stripe.
struct Coefficient {
  std::uint16_t place;
  std::int16_t value;
};

/// An MCU's coded coefficients. Its DC values count from the last ones of the MCU before.
struct ParsedMcu {
  const Coefficient* coefficients;
  int begin;  // in bits
  int end;
  std::uint16_t count;
  std::array<std::int16_t, 3> last_dc;  // of each component
};

/// The free part of the arrays that parsing fills.
struct ParsingRoom {
  std::span<ParsedMcu> mcus;
  std::span<Coefficient> coefficients;

  bool is_full() const { return mcus.empty() || coefficients.size() < kMostMcuBlocks * kBlockCoefficients; }
};

/// The codes of one block of an MCU.
struct BlockCodes {
  const DecodingTable* dc;
  const DecodingTable* ac;
  int component;
};

/// Parses MCUs from the bit `starts.begin` of unstuffed data, for as long as they start within `starts`, end
/// by the bit `limit`, and fit the room. After invalid codes it tries again at the next bit. So each MCU in
/// the result is what a decoder would find there, if an MCU does start at its first bit.
void parse_mcus(std::span<const BlockCodes> blocks, const std::uint8_t* data, Span starts, int limit,
                ParsingRoom& room);

}  // namespace imgfilt
