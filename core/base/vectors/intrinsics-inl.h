// Highway includes this once for each instruction set.
#if defined(IMGFILT_INTRINSICS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_INTRINSICS_INL_H
#undef IMGFILT_INTRINSICS_INL_H
#else
#define IMGFILT_INTRINSICS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

// Short names for Highway's vectors, and the instructions that Highway 1.0.3 lacks, each with a portable
// form. Every target but AVX2 and AVX-512 has 16-byte vectors.
HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int16_t;
using std::int32_t;
using std::int8_t;
using std::uint16_t;
using std::uint8_t;

template <class Lane>
using Tag = hn::ScalableTag<Lane>;
template <class Lane>
using Vector = hn::Vec<Tag<Lane>>;
template <class Lane>
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag<Lane>{}));

/// Widens without changing any value.
template <class D, class V>
HWY_INLINE hn::Vec<D> widen(D d, V samples) {
  using From = hn::TFromV<V>;
  using To = hn::TFromD<D>;
  if constexpr (std::is_same_v<From, To>) {
    return samples;
  } else if constexpr (sizeof(From) == sizeof(To) && std::is_integral_v<To>) {
    return hn::BitCast(d, samples);
  } else if constexpr (sizeof(From) == sizeof(To)) {
    return hn::ConvertTo(d, samples);
  } else if constexpr (std::is_floating_point_v<To> && sizeof(From) < 4) {
    return widen(d, hn::PromoteTo(hn::Rebind<int32_t, D>{}, samples));
  } else {
    return hn::PromoteTo(d, samples);
  }
}

template <class Lane, class Sample>
HWY_INLINE Vector<Lane> load_as(const Sample* samples) {
  return widen(Tag<Lane>{}, hn::LoadU(hn::Rebind<Sample, Tag<Lane>>{}, samples));
}

template <class Lane, class Number>
HWY_INLINE Vector<Lane> splat(Number value) {
  return hn::Set(Tag<Lane>{}, static_cast<Lane>(value));
}

// IMGFILT_BLOCK_INLINE marks a function that takes its vectors by reference. Emulated or sanitized vectors
// are in memory anyway, so those builds do not inline it, which halves their compile time.
#undef IMGFILT_BLOCK_INLINE
#if HWY_TARGET == HWY_EMU128 || defined(IMGFILT_SANITIZE)
#define IMGFILT_BLOCK_INLINE HWY_NOINLINE
#else
#define IMGFILT_BLOCK_INLINE HWY_INLINE
#endif

#undef IMGFILT_X86
#if IMGFILT_AVX512
#define IMGFILT_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define IMGFILT_X86(name) _mm256_##name
#elif HWY_TARGET == HWY_SSE4
#define IMGFILT_X86(name) _mm_##name
#endif

/// Each result lane is the sum of the products of two neighbouring lanes.
HWY_INLINE Vector<std::int32_t> multiply_pairs(Vector<std::int16_t> a, Vector<std::int16_t> b) {
#ifdef IMGFILT_X86
  return {IMGFILT_X86(madd_epi16)(a.raw, b.raw)};
#else
  const Tag<std::int32_t> d;
  auto other = hn::Zero(d);
  const auto sum = hn::ReorderWidenMulAccumulate(d, a, b, hn::Zero(d), other);
  return hn::RearrangeToOddPlusEven(sum, other);
#endif
}

HWY_INLINE Vector<std::int32_t> add_multiplied_pairs(Vector<std::int32_t> sum, Vector<std::int16_t> a,
                                                     Vector<std::int16_t> b) {
#if HWY_TARGET == HWY_AVX3_DL
  // Highway 1.0.3 tests the CPU for this instruction, but does not let the compiler use it.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  return hn::Add(sum, multiply_pairs(a, b));
#endif
}

/// Each result lane is the sum of the products of two neighbouring bytes. The sum must fit an i16.
HWY_INLINE Vector<std::int16_t> multiply_byte_pairs(Vector<std::uint8_t> bytes, Vector<std::int8_t> weights) {
#ifdef IMGFILT_X86
  return {IMGFILT_X86(maddubs_epi16)(bytes.raw, weights.raw)};
#else
  const Tag<std::int16_t> d;
  const auto pairs = hn::BitCast(d, bytes);
  const auto both = hn::BitCast(d, weights);
  const auto low_byte = hn::Set(d, 255);
  return hn::Add(hn::Mul(hn::And(pairs, low_byte), hn::ShiftRight<8>(hn::ShiftLeft<8>(both))),
                 hn::Mul(hn::And(hn::ShiftRight<8>(pairs), low_byte), hn::ShiftRight<8>(both)));
#endif
}

HWY_INLINE Vector<std::int16_t> add_byte_pairs(Vector<std::uint8_t> bytes) {
  return multiply_byte_pairs(bytes, hn::Set(Tag<std::int8_t>{}, 1));
}

#if HWY_TARGET == HWY_AVX3_DL
/// Adds to each lane the products of its four bytes.
HWY_INLINE Vector<std::int32_t> add_multiplied_quads(Vector<std::int32_t> sum, Vector<std::uint8_t> bytes,
                                                     Vector<std::int8_t> weights) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(bytes.raw), "v"(weights.raw));
  return sum;
}

/// `table[index % 128]` for each byte. The table is aligned.
HWY_INLINE Vector<std::uint8_t> look_up_128(const std::uint8_t* table, Vector<std::uint8_t> indices) {
  const Tag<std::uint8_t> d;
  asm("vpermi2b %2, %1, %0"
      : "+v"(indices.raw)
      : "v"(hn::Load(d, table).raw), "v"(hn::Load(d, table + 64).raw));
  return indices;
}
#endif

/// Interleaves the 16-byte blocks of `a` and `b`, and returns the first or second half of that sequence.
template <bool kSecondHalf, class V>
HWY_INLINE V interleave_blocks(V a, V b) {
#if IMGFILT_AVX512
  const __m512i words = kSecondHalf ? _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15)
                                    : _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
  return {_mm512_permutex2var_epi64(a.raw, words, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return kSecondHalf ? hn::ConcatUpperUpper(hn::DFromV<V>{}, b, a)
                     : hn::ConcatLowerLower(hn::DFromV<V>{}, b, a);
#else
  return kSecondHalf ? b : a;
#endif
}

/// A vector of which each 16-byte block is loaded from `address(block)`.
template <class Address>
HWY_INLINE Vector<std::uint8_t> load_blocks(const Address& address) {
#if IMGFILT_AVX512
  const auto block = [&](int k) IMGFILT_LOOP_BODY {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(address(k)));
  };
  const __m512i two =
      _mm512_castsi256_si512(_mm256_inserti128_si256(_mm256_castsi128_si256(block(0)), block(1), 1));
  return {_mm512_inserti32x4(_mm512_inserti32x4(two, block(2), 2), block(3), 3)};
#elif HWY_TARGET == HWY_AVX2
  const hn::Half<Tag<std::uint8_t>> half;
  return hn::Combine(Tag<std::uint8_t>{}, hn::LoadU(half, address(1)), hn::LoadU(half, address(0)));
#else
  return hn::LoadU(Tag<std::uint8_t>{}, address(0));
#endif
}

/// For each channel of the pixels that start each block, the bytes of pixels `first` and `first + 1` as a
/// pair of i16. The result is a table for `TableLookupBytesOr0`.
HWY_INLINE Vector<std::uint8_t> order_of_pixel_pairs(int channels, int first) {
  alignas(16) std::uint8_t order[16];
  for (int byte = 0; byte < 16; ++byte) {
    const int from = (first + byte / 2 % 2) * channels + byte / 4;
    order[byte] = static_cast<std::uint8_t>(byte % 2 == 0 && byte / 4 < channels ? from : 0x80);
  }
  return hn::LoadDup128(Tag<std::uint8_t>{}, order);
}

/// Narrows with saturation. Each 16-byte block of the result has the lanes of that block of `a`, then of `b`,
/// which undoes InterleaveLower and InterleaveUpper.
template <class Narrow, class Wide>
HWY_INLINE Vector<Narrow> pack_blocks(Wide a, Wide b) {
#ifdef IMGFILT_X86
  if constexpr (std::is_same_v<Narrow, std::uint8_t>) return {IMGFILT_X86(packus_epi16)(a.raw, b.raw)};
  if constexpr (std::is_same_v<Narrow, std::uint16_t>) return {IMGFILT_X86(packus_epi32)(a.raw, b.raw)};
  if constexpr (std::is_same_v<Narrow, std::int16_t>) return {IMGFILT_X86(packs_epi32)(a.raw, b.raw)};
#else
  const hn::Half<Tag<Narrow>> half;
  return hn::Combine(Tag<Narrow>{}, hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

/// After `pack_blocks` has narrowed kSources whole vectors into one, this puts their lanes back in order.
/// With kInverse it spreads the lanes over the blocks, so that interleaving leaves kSources vectors in order.
template <int kSources, bool kInverse = false, class V>
HWY_INLINE V unshuffle_blocks(V packed) {
  constexpr int kWords = kLanes<std::uint32_t>;
  if constexpr (kWords == 4) {
    return packed;
  } else {
    alignas(64) static constexpr auto kOrder = [] {
      constexpr int kRun = 4 / kSources;
      std::array<std::int32_t, kWords> order{};
      for (int word = 0; word < kWords; ++word) {
        const int source = word / (kWords / kSources);
        const int within = word % (kWords / kSources);
        const int from = within / kRun * 4 + source * kRun + within % kRun;
        order[static_cast<std::size_t>(kInverse ? from : word)] = kInverse ? word : from;
      }
      return order;
    }();
    const Tag<std::uint32_t> d;
    return hn::BitCast(hn::DFromV<V>{},
                       hn::TableLookupLanes(hn::BitCast(d, packed), hn::SetTableIndices(d, kOrder.data())));
  }
}

/// Moves every lane kDistance lanes up, across blocks, and brings in zeros.
template <int kDistance>
HWY_INLINE Vector<std::int32_t> slide_up(Vector<std::int32_t> lanes) {
  const Tag<std::int32_t> d;
#if IMGFILT_AVX512
  return {_mm512_alignr_epi32(lanes.raw, hn::Zero(d).raw, 16 - kDistance)};
#elif HWY_TARGET == HWY_AVX2
  const auto lower_block_up = hn::ConcatLowerLower(d, lanes, hn::Zero(d));
  if constexpr (kDistance < 4) return hn::CombineShiftRightLanes<4 - kDistance>(d, lanes, lower_block_up);
  if constexpr (kDistance >= 4) return hn::ShiftLeftLanes<kDistance - 4>(d, lower_block_up);
#else
  return hn::ShiftLeftLanes<kDistance>(d, lanes);
#endif
}

/// Stops the compiler from loading a vector again for each use, which doubles the cost of an unaligned load.
template <class V>
HWY_INLINE V keep_in_register(V vector) {
#ifdef IMGFILT_X86
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// Rounds towards zero. Unlike ConvertTo, it does not spend time on values outside the range of i32.
HWY_INLINE Vector<std::int32_t> truncate_in_range(Vector<float> value) {
#ifdef IMGFILT_X86
  return {IMGFILT_X86(cvttps_epi32)(value.raw)};
#else
  // The emulated conversion of NaN is undefined, even in a lane that is then dropped.
  return hn::ConvertTo(Tag<std::int32_t>{}, hn::IfThenElseZero(hn::Eq(value, value), value));
#endif
}

/// Narrows like a cast. The emulated DemoteTo would stop at the largest float instead of giving infinity.
HWY_INLINE auto narrow_to_float(Vector<double> value) {
  const hn::Rebind<float, Tag<double>> d;
#if HWY_TARGET == HWY_EMU128
  const float lanes[] = {static_cast<float>(value.raw[0]), static_cast<float>(value.raw[1])};
  return hn::LoadU(d, lanes);
#else
  return hn::DemoteTo(d, value);
#endif
}

/// The index of the set bit that has `rank` set bits below it.
HWY_INLINE int select_bit(std::uint64_t bits, int rank) {
#if IMGFILT_AVX512 || HWY_TARGET == HWY_AVX2
  bits = _pdep_u64(std::uint64_t{1} << rank, bits);
#else
  while (rank-- > 0) bits &= bits - 1;
#endif
  return __builtin_ctzll(bits);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
