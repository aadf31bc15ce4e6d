// This is scalar code. It is built for each instruction set because AVX2 brings BMI2's faster shifts.

#include "core/formats/jpeg/kernels/huffman.h"

#include <bit>
#include <cstring>
#include <utility>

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

  int position() const { return static_cast<int>((next_ - data_) * 8 - count_); }

  /// The look-up does not wait for the refill, since a symbol of 31 bits still leaves 25 in the window.
  HWY_INLINE std::size_t read(const DecodingTable& table, std::int16_t& value) {
    const DecodingTable::Entry& entry = table.find(window_);
    const std::size_t bits = entry.bits;
    const std::size_t advance = entry.advance;
    refill();
    value = static_cast<std::int16_t>((window_ >> (-bits & 63)) + entry.bias);
    drop(bits);
    return advance;
  }

 private:
  HWY_INLINE void refill() {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, next_, sizeof bytes);
    window_ |= __builtin_bswap64(bytes) >> count_;
    next_ += (count_ ^ 63) / 8;
    count_ |= 56;
  }

  HWY_INLINE void drop(std::size_t bits) {
    window_ <<= bits;
    count_ -= bits;
  }

  const std::uint8_t* data_;
  const std::uint8_t* next_;
  std::uint64_t window_ = 0;
  std::size_t count_ = 0;  // the bits at the top of the window that come before `next_`
};

/// Returns false if the codes are invalid.
HWY_INLINE bool parse_mcu(std::span<const BlockCodes> blocks, BitReader& reader, Coefficient*& next,
                          std::array<std::int16_t, 3>& dc) {
  for (unsigned stripe = 0; const BlockCodes& block : blocks) {
    std::int16_t value = 0;
    if (reader.read(*block.dc, value) != 0) return false;
    value = static_cast<std::int16_t>(value + dc[block.component]);
    dc[block.component] = value;
    *next++ = {static_cast<std::uint16_t>(stripe), value};
    const DecodingTable& table = *block.ac;
    std::size_t position = 0;
    do {
      position += reader.read(table, next->value);
      next++->place = static_cast<std::uint16_t>(stripe + kPlaces[position]);
    } while (position < kBlockCoefficients - 1);
    if ((position & DecodingTable::kInvalid) != 0) return false;
    next -= position / DecodingTable::kEndOfBlock;
    stripe += Stripe::kSize;
  }
  return true;
}

/// A value's size in bits, and those bits: the value itself, or its ones' complement if it is negative.
struct ValueCode {
  std::uint16_t size;
  std::uint16_t bits;
};

constexpr int kLargestValue = 2047;  // a difference of DC values, with samples of 8 bits
constexpr auto kValueCodes = [] {
  std::array<ValueCode, 2 * kLargestValue + 1> codes{};
  for (unsigned magnitude = 1; magnitude <= kLargestValue; ++magnitude) {
    const auto size = static_cast<std::uint16_t>(std::bit_width(magnitude));
    codes[kLargestValue + magnitude] = {size, static_cast<std::uint16_t>(magnitude)};
    codes[kLargestValue - magnitude] = {size, static_cast<std::uint16_t>((1U << size) - 1 - magnitude)};
  }
  return codes;
}();

struct BitWriter {
  /// Two symbols fit between two flushes.
  HWY_INLINE void put(const EncodingTable& table, std::size_t run, std::ptrdiff_t value) {
    const ValueCode& coded = kValueCodes[kLargestValue + value];
    const EncodingTable::Entry& entry = table.entries[16 * run + coded.size];
    bits = bits << entry.bits | (entry.code + coded.bits);
    count += entry.bits;
  }

  /// It always stores, because a test for a full word would often be mispredicted.
  HWY_INLINE void flush() {
    const std::uint64_t bytes = __builtin_bswap64(bits << (-count & 63));
    std::memcpy(next, &bytes, sizeof bytes);
    next += count / 8;
    count %= 8;
  }

  std::uint64_t bits;
  unsigned count;
  std::uint8_t* next;
};

}  // namespace

std::uint8_t* write_mcus(std::span<const BlockSource> blocks, int count, CodingState& state,
                         std::uint8_t* target) {
  BitWriter writer{state.bits, state.count, target};
  for (int mcu = 0; mcu < count; ++mcu) {
    for (const BlockSource& block : blocks) {
      const int index = block.first + mcu * block.step;
      const std::int16_t* const values = block.stripe->values + index * kBlockSide;
      writer.put(*block.dc, 0, values[0] - std::exchange(state.dc[block.component], values[0]));
      const EncodingTable& table = *block.ac;
      std::uint64_t left = block.stripe->nonzero[index] >> 1;
      std::size_t next = 0;  // counts from the first AC coefficient
      const auto put_next = [&]() IMGFILT_LOOP_BODY {
        const std::size_t position = static_cast<unsigned>(__builtin_ctzll(left));
        std::size_t run = position - next;
        for (; HWY_UNLIKELY(run >= 16); run -= 16) writer.put(table, 15, 0), writer.flush();
        writer.put(table, run, values[kPlaces[position + 1]]);
        next = position + 1;
        left &= left - 1;
      };
      // Each round starts with one symbol that has not been flushed.
      while (left != 0) {
        put_next();
        writer.flush();
        if (left == 0) break;
        put_next();
      }
      if (next < kBlockCoefficients - 1) writer.put(table, 0, 0);  // the end of the block
      writer.flush();
    }
  }
  state.bits = writer.bits;
  state.count = writer.count;
  return writer.next;
}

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
HWY_EXPORT(write_mcus);
std::uint8_t* write_mcus(std::span<const BlockSource> blocks, int count, CodingState& state,
                         std::uint8_t* target) {
  return HWY_DYNAMIC_DISPATCH(write_mcus)(blocks, count, state, target);
}

HWY_EXPORT(parse_mcus);
void parse_mcus(std::span<const BlockCodes> blocks, const std::uint8_t* data, Span starts, int limit,
                ParsingRoom& room) {
  HWY_DYNAMIC_DISPATCH(parse_mcus)(blocks, data, starts, limit, room);
}
}  // namespace imgfilt
#endif
