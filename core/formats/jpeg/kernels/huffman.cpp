// This is scalar code. It is built for each instruction set because AVX2 brings BMI2's faster shifts.

#include "core/formats/jpeg/kernels/huffman.h"

#include <cstring>

#include "core/base/vectors/targets.h"

#define HWY_TARGET_INCLUDE "core/formats/jpeg/kernels/huffman.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace imgfilt::HWY_NAMESPACE {
namespace {

/// A position beyond the block has a place too, so that it can be stored before it is tested.
constexpr auto kPlaces = [] {
  std::array<std::uint16_t, DecodingTable::kEndOfBlock + kBlockCoefficients> places{};
  for (int position = 0; position < kBlockCoefficients; ++position)
    places[position] = static_cast<std::uint16_t>(Stripe::place_of(position));
  return places;
}();

class BitReader {
 public:
  BitReader(const std::uint8_t* data, int bit) : data_(data), next_(data + bit / 8) {
    refill();
    drop(bit % 8);
  }

  int position() const { return static_cast<int>((next_ - data_) * 8 - count_ % 64); }

  /// The look-up does not wait for the refill, since a symbol of 31 bits still leaves 25 in the window.
  HWY_INLINE DecodingTable::Entry read(const DecodingTable& table, std::int16_t& value) {
    const DecodingTable::Entry entry = table.find(window_);
    refill();
    value = static_cast<std::int16_t>((window_ >> (-entry.bits & 63)) + entry.bias);
    drop(entry.bits);
    return entry;
  }

 private:
  HWY_INLINE void refill() {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, next_, sizeof bytes);
    window_ |= __builtin_bswap64(bytes) >> count_;
    next_ += (count_ ^ 63) / 8;
    count_ |= 56;
  }

  HWY_INLINE void drop(unsigned bits) {
    window_ <<= bits;
    count_ -= bits;
  }

  const std::uint8_t* data_;
  const std::uint8_t* next_;
  std::uint64_t window_ = 0;
  unsigned count_ = 0;  // the bits at the top of the window that come before `next_`
};

/// Returns false if the codes are invalid.
HWY_INLINE bool parse_mcu(std::span<const BlockCodes> blocks, BitReader& reader, Coefficient*& next,
                          std::array<std::int16_t, 3>& dc) {
  for (unsigned stripe = 0; const BlockCodes& block : blocks) {
    std::int16_t value = 0;
    if (reader.read(*block.dc, value).advance != 0) return false;
    dc[block.component] = static_cast<std::int16_t>(dc[block.component] + value);
    *next++ = {static_cast<std::uint16_t>(stripe), dc[block.component]};
    const DecodingTable& table = *block.ac;
    std::size_t position = 0;
    do {
      position += reader.read(table, next->value).advance;
      next++->place = static_cast<std::uint16_t>(stripe + kPlaces[position]);
    } while (position < kBlockCoefficients - 1);
    if ((position & DecodingTable::kInvalid) != 0) return false;
    next -= position / DecodingTable::kEndOfBlock;
    stripe += Stripe::kSize;
  }
  return true;
}

}  // namespace

void parse_mcus(std::span<const BlockCodes> blocks, const std::uint8_t* data, Span starts, int limit,
                ParsingRoom& room) {
  BitReader reader(data, starts.begin);
  for (int begin = starts.begin; begin < starts.end && !room.is_full(); begin = reader.position()) {
    Coefficient* next = room.coefficients.data();
    ParsedMcu& mcu = room.mcus.front() = {next, begin};
    if (!parse_mcu(blocks, reader, next, mcu.last_dc) || reader.position() > limit) continue;
    mcu.end = reader.position();
    mcu.count = static_cast<std::uint16_t>(next - mcu.coefficients);
    room.coefficients = room.coefficients.subspan(mcu.count);
    room.mcus = room.mcus.subspan(1);
  }
}

}  // namespace imgfilt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt {
HWY_EXPORT(parse_mcus);
void parse_mcus(std::span<const BlockCodes> blocks, const std::uint8_t* data, Span starts, int limit,
                ParsingRoom& room) {
  HWY_DYNAMIC_DISPATCH(parse_mcus)(blocks, data, starts, limit, room);
}
}  // namespace imgfilt
#endif
