#include "core/formats/png/run_code.h"

#include <algorithm>
#include <bit>

#include "core/base/vectors/targets.h"
#include "core/formats/bytes.h"

#define HWY_TARGET_INCLUDE "core/formats/png/kernels/run_coder.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "core/base/vectors/intrinsics-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;
using std::uint32_t;
using std::uint64_t;
using Bytes = Tag<uint8_t>;
using Longs = Tag<uint64_t>;
using V = Vector<uint8_t>;

constexpr int kWidth = kLanes<uint8_t>;
/// Each step of the coder goes over this many bytes before the next step does, so that it finds them in the
/// first-level cache. No run crosses the end of such a segment.
constexpr int kSegment = 4096;
constexpr int kMaskBits = 64;
constexpr int kMasks = kSegment / kMaskBits;

/// Some bytes, and the runs among them.
class Segment {
 public:
  HWY_INLINE Segment(std::string_view plain, std::size_t start)
      : bytes(unsigned_data(plain) + start),
        size(static_cast<int>(std::min<std::size_t>(kSegment, plain.size() - start))),
        next(plain.size() - start < 2 * kSegment ? bytes : bytes + kSegment) {
    // The vector loops read one byte before the segment, and up to the end of its last mask.
    if (start == 0 || size < kSegment) {
      padded_[0] = start == 0 ? static_cast<uint8_t>(~bytes[0]) : bytes[-1];
      std::fill_n(std::copy_n(bytes, size, padded_ + 1), -size & (kMaskBits - 1), 0);
      bytes = padded_ + 1;
    }
    find_runs();
  }

  /// Calls `visit(start, length)` for each run.
  template <class Visit>
  HWY_INLINE void for_each_run(const Visit& visit) const {
    for (const uint16_t *edge = edges_, *end = edges_ + edge_count_; edge < end; edge += 2) {
      int start = edge[0];
      int length = edge[1] - start;
      while (length > RunCounts::kLongestRun) {
        const int part = std::min(RunCounts::kLongestRun, length - RunCounts::kShortestRun);
        visit(start, part);
        start += part, length -= part;
      }
      visit(start, length);
    }
  }

  /// The lanes that are not literals, because they are in a run or beyond the end.
  HWY_INLINE auto skipped(int at) const {
    return hn::LoadMaskBits(Bytes{}, reinterpret_cast<const uint8_t*>(skipped_) + at / 8);
  }

  const uint8_t* bytes;
  int size;
  const uint8_t* next;  // a whole segment to prefetch

 private:
  /// Has a bit for each byte from `at` on that equals the byte before it.
  HWY_INLINE uint64_t repeats_at(int at) const {
    uint64_t repeats = 0;
    for (int lane = 0; lane < kMaskBits; lane += kWidth) {
      const uint8_t* const first = bytes + at + lane;
      uint64_t bits = 0;
      hn::StoreMaskBits(Bytes{}, hn::Eq(hn::LoadU(Bytes{}, first), hn::LoadU(Bytes{}, first - 1)),
                        reinterpret_cast<uint8_t*>(&bits));
      repeats |= bits << lane;
    }
    return repeats;
  }

  HWY_NOINLINE void find_runs() {
    constexpr int kFewestRepeats = 4;  // a run of three saves almost nothing
    const uint64_t past_end = ~uint64_t{0} << size % kMaskBits;
    uint64_t repeats[kMasks + 1] = {};
    for (int mask = 0; mask * kMaskBits < size; ++mask) repeats[mask] = repeats_at(mask * kMaskBits);
    repeats[size / kMaskBits] &= ~past_end;
    // The compiler vectorises these two loops. `starts` is one mask late, so that the first has one before
    // it.
    uint64_t starts[kMasks + 1];
    starts[0] = 0;
    for (int mask = 0; mask < kMasks; ++mask) {
      uint64_t all = repeats[mask];
      for (int by = 1; by < kFewestRepeats; ++by)
        all &= repeats[mask] >> by | repeats[mask + 1] << (kMaskBits - by);
      starts[mask + 1] = all;
    }
    for (int mask = 0; mask < kMasks; ++mask) {
      uint64_t any = starts[mask + 1];
      for (int by = 1; by < kFewestRepeats; ++by)
        any |= starts[mask + 1] << by | starts[mask] >> (kMaskBits - by);
      skipped_[mask] = any;
    }
    skipped_[kMasks] = 0;
    list_edges();
    skipped_[size / kMaskBits] |= past_end;
  }

  HWY_INLINE void list_edges() {
    constexpr int kAtOnce = 8;  // listing a fixed number of edges avoids a branch that is hard to predict
    uint16_t* edge = edges_;
    uint64_t is_in_run = 0;
    for (int mask = 0; mask <= kMasks; ++mask) {
      const uint64_t runs = skipped_[mask];
      uint64_t changes = runs ^ (2 * runs + is_in_run);
      is_in_run = runs >> (kMaskBits - 1);
      uint16_t* const end = edge + std::popcount(changes);
      do {
#pragma GCC unroll 8
        for (int index = 0; index < kAtOnce; ++index, changes &= changes - 1) {
          edge[index] = static_cast<uint16_t>(mask * kMaskBits + first_bit(changes));
          asm("" ::: "memory");  // stops the compiler from gathering the edges in a vector, which is slower
        }
        edge += kAtOnce;
      } while (changes != 0);
      edge = end;
    }
    edge_count_ = static_cast<int>(edge - edges_);
  }

  static HWY_INLINE int first_bit(uint64_t bits) {
#if IMGFILT_AVX512 || HWY_TARGET == HWY_AVX2
    return static_cast<int>(_tzcnt_u64(bits));
#else
    return std::countr_zero(bits);
#endif
  }

  uint8_t padded_[1 + kSegment];
  uint64_t skipped_[kMasks + 1];
  uint16_t edges_[kSegment / 2 + kMaskBits];  // where each run starts, and where it ends
  int edge_count_ = 0;
};

/// One field of the literals' words, as three tables. A literal has an entry in `groups`, and one in at most
/// one other table; the field is their sum.
struct LiteralTables {
  alignas(16) uint8_t groups[16];
  alignas(16) uint8_t lowest[16];
  alignas(16) uint8_t highest[16];  // from 255 down

  template <class Field>
  explicit LiteralTables(const Field& field) {
    for (int index = 0; index < 16; ++index) {
      groups[index] = static_cast<uint8_t>(index == 0 || index == 15 ? 0 : field(16 * index));
      lowest[index] = static_cast<uint8_t>(field(index));
      highest[index] = static_cast<uint8_t>(field(255 - index));
    }
  }
};

/// A word for each byte of a segment. A run has its two words in its first bytes, and the others are empty.
struct Words {
  HWY_ALIGN uint8_t values[kSegment];
  HWY_ALIGN uint8_t lengths[kSegment];
};

/// Sets the top bit of each byte above 15, which makes a table give 0 for it.
HWY_INLINE V as_index(V bytes) {
  const Tag<int8_t> d;
  return hn::Or(bytes,
                hn::BitCast(Bytes{}, hn::VecFromMask(d, hn::Gt(hn::BitCast(d, bytes), hn::Set(d, 15)))));
}

HWY_NOINLINE void look_up_words(const Segment& segment, const RunCode& code, const LiteralTables& values,
                                const LiteralTables& lengths, Words& HWY_RESTRICT words) {
  const Bytes d;
  const uint8_t* const first = segment.bytes;
  for (int at = 0, size = segment.size; at < size; at += kWidth) {
    const V bytes = hn::LoadU(d, first + at);
    hwy::Prefetch(segment.next + at);
    const V group = hn::ShiftRight<4>(bytes);
    const V lowest = as_index(bytes);
    const V highest = as_index(hn::Not(bytes));
    const auto field = [&](const LiteralTables& tables) IMGFILT_LOOP_BODY {
      return hn::Add(hn::TableLookupBytes(hn::LoadDup128(d, tables.groups), group),
                     hn::Or(hn::TableLookupBytesOr0(hn::LoadDup128(d, tables.lowest), lowest),
                            hn::TableLookupBytesOr0(hn::LoadDup128(d, tables.highest), highest)));
    };
    const auto skipped = segment.skipped(at);
    hn::Store(hn::IfThenZeroElse(skipped, hn::Sub(field(values), bytes)), d, words.values + at);
    hn::Store(hn::IfThenZeroElse(skipped, field(lengths)), d, words.lengths + at);
  }
  segment.for_each_run([&](int start, int length) {
    std::memcpy(words.values + start, code.run(length).values, 2);
    std::memcpy(words.lengths + start, code.run(length).lengths, 2);
  });
}

/// The words of four or eight bytes, joined.
struct Phrases {
  uint64_t values[kSegment / 4];
  uint64_t lengths[kSegment / 4];
};

/// Byte kIndex of each 32-bit lane.
template <int kIndex>
HWY_INLINE Vector<uint32_t> byte_of_lanes(V bytes) {
  const Tag<uint32_t> d;
  const auto lanes = hn::BitCast(d, bytes);
  if constexpr (kIndex == 0) return hn::And(lanes, hn::Set(d, 255));
  if constexpr (kIndex == 3) return hn::ShiftRight<24>(lanes);
  const auto places = hn::ShiftLeft<2>(hn::And(hn::Iota(d, 0), hn::Set(d, 3)));
  const V indices = hn::BitCast(Bytes{}, hn::Or(places, hn::Set(d, 0x80808000 + kIndex)));
  return hn::BitCast(d, hn::TableLookupBytesOr0(bytes, indices));
}

/// Joins two words of each 32-bit lane, from word kFirst on.
template <int kFirst>
HWY_INLINE Vector<uint64_t> join_pairs(V values, V lengths) {
  return hn::BitCast(Longs{},
                     hn::Or(hn::Shl(byte_of_lanes<kFirst>(values), byte_of_lanes<kFirst + 1>(lengths)),
                            byte_of_lanes<kFirst + 1>(values)));
}

/// Returns the number of phrases.
HWY_NOINLINE int join_words(const Words& words, int size, Phrases& phrases) {
  const Longs d;
  const Tag<int32_t> narrow;
  const auto low_half = hn::Set(d, UINT32_MAX);
  int count = 0;
  for (int at = 0; at < size; at += kWidth) {
    const V values = hn::Load(Bytes{}, words.values + at);
    const V lengths = hn::Load(Bytes{}, words.lengths + at);
    // Each half of a 64-bit lane has four words, as a front pair and a back pair.
    const auto front = join_pairs<0>(values, lengths);
    const auto back = join_pairs<2>(values, lengths);
    const auto pair_lengths = hn::BitCast(d, add_byte_pairs(lengths));
    const auto first =
        hn::Or(hn::Shl(hn::And(front, low_half), hn::And(hn::ShiftRight<16>(pair_lengths), hn::Set(d, 255))),
               hn::And(back, low_half));
    const auto second = hn::Or(hn::Shl(hn::ShiftRight<32>(front), hn::ShiftRight<48>(pair_lengths)),
                               hn::ShiftRight<32>(back));
    const auto length = hn::SumsOf8(lengths);
    const auto first_length = hn::SumsOf8(hn::And(lengths, hn::BitCast(Bytes{}, low_half)));
    const auto second_length = hn::Sub(length, first_length);
    if (hn::AllFalse(narrow, hn::Gt(hn::BitCast(narrow, length), hn::Set(narrow, CodeWriter::kMostBits)))) {
      hn::StoreU(hn::Or(hn::Shl(first, second_length), second), d, phrases.values + count);
      hn::StoreU(length, d, phrases.lengths + count);
      count += kLanes<uint64_t>;
    } else {
      hn::StoreInterleaved2(first, second, d, phrases.values + count);
      hn::StoreInterleaved2(first_length, second_length, d, phrases.lengths + count);
      count += 2 * kLanes<uint64_t>;
    }
  }
  return count;
}

/// Turns the complements that end at `end` into deflate's bits. It works in whole vectors.
void invert_and_reverse(const uint8_t* end, std::size_t size, uint8_t* target) {
  alignas(16) static constexpr uint8_t kNibbles[] = {15, 7, 11, 3, 13, 5, 9, 1, 14, 6, 10, 2, 12, 4, 8, 0};
  const Bytes d;
  const V nibble = hn::Set(d, 15);
  const V backwards = hn::AndNot(hn::Iota(d, 0), nibble);
  const V to_low = hn::LoadDup128(d, kNibbles);
  const V to_high = hn::ShiftLeft<4>(to_low);
  for (std::size_t at = 0; at < size; at += kWidth) {
    const V some = hn::TableLookupBytes(hn::ReverseBlocks(d, hn::LoadU(d, end - at - kWidth)), backwards);
    hn::StoreU(hn::Or(hn::TableLookupBytes(to_high, hn::And(some, nibble)),
                      hn::TableLookupBytes(to_low, hn::ShiftRight<4>(some))),
               d, target + at);
  }
}

}  // namespace

RunCounts count_runs(std::string_view plain) {
  // Equal neighbours go to different tables, so that one count need not wait for the last.
  std::array<uint32_t, 256> tables[4] = {};
  RunCounts counts;
  for (std::size_t at = 0; at < plain.size(); at += kSegment) {
    const Segment segment(plain, at);
#pragma GCC unroll 4
    for (int index = 0; index < segment.size; ++index) ++tables[index & 3][segment.bytes[index]];
    segment.for_each_run([&](int start, int length) {
      ++counts.runs[length];
      counts.literals[segment.bytes[start]] -= length;
    });
  }
  for (const auto& table : tables) {
    for (int byte = 0; byte < 256; ++byte) counts.literals[byte] += table[byte];
  }
  return counts;
}

void append_run_coded(std::string_view plain, const RunCode& code, bool is_last, std::string& stream) {
  constexpr std::size_t kSpareBytes = 256;  // for the block's header and end, and for a last whole vector
  // Within a group the values fall as the bytes rise, so the sum of the two is the same throughout.
  const LiteralTables values([&](int byte) { return code.literal(byte).value + byte; });
  const LiteralTables lengths([&](int byte) { return code.literal(byte).length; });
  const std::size_t room = plain.size() * RunCode::kLongestWord / 8 + kSpareBytes;
  const auto packed = std::make_unique_for_overwrite<uint8_t[]>(room + sizeof(uint64_t));
  CodeWriter writer(packed.get(), room);
  code.start_block(is_last, writer);
  for (std::size_t at = 0; at < plain.size(); at += kSegment) {
    const Segment segment(plain, at);
    Words words;
    look_up_words(segment, code, values, lengths, words);
    Phrases phrases;
    const int count = join_words(words, segment.size, phrases);
    // The compiler keeps this copy in registers, since no other function has its address.
    CodeWriter own = writer;
#pragma GCC unroll 4
    for (int index = 0; index < count; ++index) own.put(phrases.values[index], phrases.lengths[index]);
    writer = own;
  }
  code.end_block(is_last, writer);
  const std::size_t size = room - writer.free_bytes();
  const std::size_t start = stream.size();
  stream.resize(start + size + kWidth);
  invert_and_reverse(packed.get() + room, size, unsigned_data(stream) + start);
  stream.resize(start + size);
}

}  // namespace imgfilt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt {
HWY_EXPORT(count_runs);
RunCounts count_runs(std::string_view plain) { return HWY_DYNAMIC_DISPATCH(count_runs)(plain); }

HWY_EXPORT(append_run_coded);
void append_run_coded(std::string_view plain, const RunCode& code, bool is_last, std::string& stream) {
  HWY_DYNAMIC_DISPATCH(append_run_coded)(plain, code, is_last, stream);
}
}  // namespace imgfilt
#endif
