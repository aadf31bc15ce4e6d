#pragma once

#include <span>

#include "core/formats/jpeg/blocks.h"
#include "core/formats/jpeg/huffman_tables.h"

namespace imgfilt {

/// Parsing or writing an MCU touches no more than this many bytes from its start on, whatever they hold.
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

/// Where one block of each MCU is: the first MCU's is block `first` of the stripe, and the next is `step` on.
struct BlockSource {
  const QuantizedStripe* stripe;
  int first;
  int step;
  const EncodingTable* dc;
  const EncodingTable* ac;
  int component;
};

/// What one MCU passes on to the next.
struct CodingState {
  std::uint64_t bits = 0;  // the lowest `count` of them do not fill a byte yet
  unsigned count = 0;
  std::array<int, 3> dc{};
};

/// Codes `count` MCUs, without stuffing. Returns the end of the whole bytes, and may write eight more.
std::uint8_t* write_mcus(std::span<const BlockSource> blocks, int count, CodingState& state,
                         std::uint8_t* target);

}  // namespace imgfilt
