// libjpeg's transforms round only at the end of each pass, so a pass is a product with a matrix of whole
// numbers. The weights here are its constants multiplied out. Each 16 bytes of a vector belong to one block.

#include "core/formats/jpeg/kernels/dct.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/span.h"
#include "core/base/vectors/targets.h"

#define HWY_TARGET_INCLUDE "core/formats/jpeg/kernels/dct.cpp"
#include <hwy/foreach_target.h>

#include "core/base/vectors/intrinsics-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;
using Bytes = Tag<uint8_t>;
using Words = Tag<int16_t>;
using Magnitudes = Tag<uint16_t>;
using V = Vector<int16_t>;
using Sums = Vector<int32_t>;
constexpr int kVectorBlocks = kLanes<int16_t> / kBlockSide;

/// The weights of the frequencies 1, 3, 5 and 7 for each sample in the first half of a row of 8, 4 or 2.
constexpr int kOddWeights[3][4][4] = {{{11363, 9633, 6437, 2260},
                                       {9633, -2259, -11362, -6436},
                                       {6437, -11362, 2261, 9633},
                                       {2260, -6436, 9633, -11363}},
                                      {{20995, 7373, -4926, -4176}, {8697, -17799, 11893, -1730}},
                                      {{29692, -10426, 6967, -5906}}};
/// The weights of the frequencies 2 and 6 for the first two samples of a row of 8.
constexpr int kEvenWeights[2][2] = {{10703, 4433}, {4433, -10704}};
constexpr int kWeightBits = 13;
/// The fraction that is kept between the two passes.
constexpr int kExtraBits = 2;

/// Interleaves the first or second half of each block, in lanes of this type.
template <class Lane, class Any>
HWY_INLINE Any zip(int half, Any a, Any b) {
  const Tag<Lane> d;
  return hn::BitCast(hn::DFromV<Any>{}, half == 0
                                            ? hn::InterleaveLower(d, hn::BitCast(d, a), hn::BitCast(d, b))
                                            : hn::InterleaveUpper(d, hn::BitCast(d, a), hn::BitCast(d, b)));
}

HWY_INLINE Sums weigh(V pairs, int first, int second) {
  return multiply_pairs(pairs, hn::BitCast(Words{}, splat<int32_t>(second * 65536 + (first & 0xffff))));
}

IMGFILT_BLOCK_INLINE void transpose(V (&rows)[8]) {
  V pairs[8];
  V quads[8];
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) pairs[i] = zip<int16_t>(i / 4, rows[i % 4 * 2], rows[i % 4 * 2 + 1]);
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i)
    quads[i] = zip<int32_t>(i / 2 % 2, pairs[i / 4 * 4 + i % 2 * 2], pairs[i / 4 * 4 + i % 2 * 2 + 1]);
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) rows[i] = zip<std::int64_t>(i % 2, quads[i / 2 * 2], quads[i / 2 * 2 + 1]);
}

/// Turns eight frequencies into kSide samples, which are divided by 2^kFraction and then raised by kLevel.
template <int kSide, int kFraction, int kLevel>
IMGFILT_BLOCK_INLINE void inverse_pass(V (&rows)[8]) {
  constexpr int kHalvings = std::countr_zero(8U / kSide);
  constexpr int kShift = kWeightBits + kHalvings + kFraction;
  const Sums bias = splat<int32_t>((2 * kLevel + 1) << (kShift - 1));
  Sums samples[kSide][2];
#pragma GCC unroll 2
  for (int half = 0; half < 2; ++half) {
    const V f04 = zip<int16_t>(half, rows[0], rows[4]);
    const V f26 = zip<int16_t>(half, rows[2], rows[6]);
    const V f13 = zip<int16_t>(half, rows[1], rows[3]);
    const V f57 = zip<int16_t>(half, rows[5], rows[7]);
    Sums even[4];
    const auto butterfly = [&](int index, Sums mean, Sums change) IMGFILT_LOOP_BODY {
      even[index] = hn::Add(hn::Add(mean, bias), change);
      even[kSide / 2 - 1 - index] = hn::Sub(hn::Add(mean, bias), change);
    };
    if constexpr (kSide == 8) {
      butterfly(0, weigh(f04, 8192, 8192), weigh(f26, kEvenWeights[0][0], kEvenWeights[0][1]));
      butterfly(1, weigh(f04, 8192, -8192), weigh(f26, kEvenWeights[1][0], kEvenWeights[1][1]));
    } else if constexpr (kSide == 4) {
      butterfly(0, weigh(f04, 16384, 0), weigh(f26, 15137, -6270));
    } else {
      even[0] = hn::Sub(bias, weigh(f04, -32768, 0));
    }
#pragma GCC unroll 4
    for (int i = 0; i < kSide / 2; ++i) {
      const int(&weights)[4] = kOddWeights[kHalvings][i];
      const Sums odd = hn::Add(weigh(f13, weights[0], weights[1]), weigh(f57, weights[2], weights[3]));
      samples[i][half] = hn::ShiftRight<kShift>(hn::Add(even[i], odd));
      samples[kSide - 1 - i][half] = hn::ShiftRight<kShift>(hn::Sub(even[i], odd));
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) rows[i] = pack_blocks<int16_t>(samples[i % kSide][0], samples[i % kSide][1]);
}

/// Sets bits of `excess` unless the first kCount rows lie within kRadius of kCentre.
template <int kCount, int kCentre, int kRadius>
IMGFILT_BLOCK_INLINE void check_range(const V (&rows)[8], Vector<uint16_t>& excess) {
  V least = rows[0];
  V most = rows[0];
#pragma GCC unroll 8
  for (int i = 1; i < kCount; ++i) least = hn::Min(least, rows[i]), most = hn::Max(most, rows[i]);
  const auto is_out = hn::Or(hn::Lt(least, splat<int16_t>(kCentre - kRadius)),
                             hn::Gt(most, splat<int16_t>(kCentre + kRadius)));
  excess = hn::Or(excess, hn::BitCast(Magnitudes{}, hn::VecFromMask(Words{}, is_out)));
}

/// Turns one vector of dequantised blocks into samples. Each result has two rows of each block.
template <int kSide>
IMGFILT_BLOCK_INLINE void inverse_blocks(V (&rows)[8], Vector<uint8_t> (&result)[4],
                                         Vector<uint16_t>& excess) {
  if constexpr (kSide == 1) {
    const V level = hn::Broadcast<0>(hn::ShiftRight<3>(hn::Add(rows[0], splat<int16_t>(128 * 8 + 4))));
    for (Vector<uint8_t>& pair : result) pair = pack_blocks<uint8_t>(level, level);
  } else {
    inverse_pass<kSide, -kExtraBits, 0>(rows);
    // libjpeg adds pairs of these in 16 bits. In a whole block, the check of the samples covers them too.
    if constexpr (kSide < 8) check_range<kSide, 0, 16000>(rows, excess);
    transpose(rows);
    inverse_pass<kSide, kExtraBits + 3, 128>(rows);
    // From 512 levels off the centre, libjpeg's portable code wraps around where its vector code clamps.
    check_range<kSide, 128, 500>(rows, excess);
    // Each vector is a column now. They are transposed back as bytes, which takes fewer shuffles.
    Vector<uint8_t> pairs[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const int x = i / 2 * 4;
      pairs[i] = zip<uint8_t>(i % 2, pack_blocks<uint8_t>(rows[x % kSide], rows[(x + 2) % kSide]),
                              pack_blocks<uint8_t>(rows[(x + 1) % kSide], rows[(x + 3) % kSide]));
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      result[i] = zip<int32_t>(i % 2, zip<int16_t>(i / 2, pairs[0], pairs[1]),
                               zip<int16_t>(i / 2, pairs[2], pairs[3]));
    }
  }
}

/// Dequantises the first kCount rows of one vector of blocks, and leaves zeros in their place.
template <int kCount>
IMGFILT_BLOCK_INLINE void take_rows(int16_t* values, const Dequantizer& table, V (&rows)[8],
                                    Vector<uint16_t>& excess) {
#pragma GCC unroll 8
  for (int y = 0; y < kCount; ++y) {
    const V row = hn::Load(Words{}, values + y * Stripe::kWidth);
    hn::Store(hn::Zero(Words{}), Words{}, values + y * Stripe::kWidth);
    excess = hn::Or(excess, hn::SaturatedSub(hn::BitCast(Magnitudes{}, hn::Abs(row)),
                                             hn::LoadDup128(Magnitudes{}, &table.largest[8 * y])));
    rows[y] = hn::Mul(row, hn::LoadDup128(Words{}, &table.steps[8 * y]));
  }
}

/// Whether a vector of blocks has no AC values, as is common in skies and in chroma.
HWY_INLINE bool is_flat(const int16_t* values) {
  V any = hn::ShiftRightLanes<1>(Words{}, hn::Load(Words{}, values));
#pragma GCC unroll 8
  for (int y = 1; y < 8; ++y) any = hn::Or(any, hn::Load(Words{}, values + y * Stripe::kWidth));
  return hn::AllTrue(Words{}, hn::Eq(any, hn::Zero(Words{})));
}

/// `stripes` is the number of stripes whose blocks alternate.
template <int kSide>
HWY_INLINE void store_blocks(const Vector<uint8_t> (&blocks)[2][4], int stripes, uint8_t* target,
                             std::size_t pitch) {
#pragma GCC unroll 4
  for (int y = 0; y < kSide; y += 2, target += 2 * pitch) {
    if (kSide == 8 && stripes == 2) {
      hn::StoreU(zip<std::int64_t>(0, blocks[0][y / 2], blocks[1][y / 2]), Bytes{}, target);
      hn::StoreU(zip<std::int64_t>(1, blocks[0][y / 2], blocks[1][y / 2]), Bytes{}, target + pitch);
    } else if (kSide == 8) {
      const hn::Half<Bytes> half;
      const Vector<uint8_t> rows = unshuffle_blocks<2>(blocks[0][y / 2]);
      hn::StoreU(hn::LowerHalf(half, rows), half, target);
      hn::StoreU(hn::UpperHalf(half, rows), half, target + pitch);
    } else {
      for (int stripe = 0; stripe < stripes; ++stripe) {
        HWY_ALIGN uint8_t rows[kVectorBlocks][2][8];
        hn::Store(blocks[stripe][y / 2], Bytes{}, rows[0][0]);
        for (int block = 0; block < kVectorBlocks; ++block) {
          for (int row = 0; row < std::min(kSide, 2); ++row)
            std::memcpy(target + row * pitch + (block * stripes + stripe) * kSide, rows[block][row], kSide);
        }
      }
    }
  }
}

template <int kSide>
bool inverse_stripes(std::span<Stripe> stripes, int count, const Dequantizer& table, BlockTarget target) {
  auto excess = hn::Zero(Magnitudes{});
  const auto across = static_cast<int>(stripes.size());
  Vector<uint8_t> samples[2][4];
  for (int block = 0; block < count; block += kVectorBlocks) {
#pragma GCC unroll 1
    for (int stripe = 0; stripe < across; ++stripe) {
      int16_t* const values = stripes[stripe].values + block * kBlockSide;
      V rows[8];
      if (is_flat(values)) {
        take_rows<1>(values, table, rows, excess);
        inverse_blocks<1>(rows, samples[stripe], excess);
      } else {
        take_rows<8>(values, table, rows, excess);
        inverse_blocks<kSide>(rows, samples[stripe], excess);
      }
    }
    store_blocks<kSide>(samples, across, target.samples + block * across * kSide, target.pitch);
  }
  return hn::AllTrue(Magnitudes{}, hn::Eq(excess, hn::Zero(Magnitudes{})));
}

/// Turns eight samples into frequencies. The first pass centres the samples, and gains kExtraBits that the
/// second drops again.
template <bool kIsFirst>
IMGFILT_BLOCK_INLINE void forward_pass(V (&rows)[8]) {
  constexpr int kShift = kWeightBits + (kIsFirst ? -kExtraBits : kExtraBits);
  V sums[4];
  V differences[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    sums[i] = hn::Add(rows[i], rows[7 - i]);
    differences[i] = hn::Sub(rows[i], rows[7 - i]);
  }
  const V outer = hn::Add(hn::Add(sums[0], sums[3]), splat<int16_t>(kIsFirst ? -4 * 128 : 2));
  const V inner = hn::Add(hn::Add(sums[1], sums[2]), splat<int16_t>(kIsFirst ? -4 * 128 : 0));
  const auto rescaled = [](V sum) IMGFILT_LOOP_BODY {
    return kIsFirst ? hn::ShiftLeft<kExtraBits>(sum) : hn::ShiftRight<kExtraBits>(sum);
  };
  rows[0] = rescaled(hn::Add(outer, inner));
  rows[4] = rescaled(hn::Sub(outer, inner));
  const auto rounded = [](const auto& sum_of) IMGFILT_LOOP_BODY {
    const V doubled =
        pack_blocks<int16_t>(hn::ShiftRight<kShift - 1>(sum_of(0)), hn::ShiftRight<kShift - 1>(sum_of(1)));
    return hn::MulFixedPoint15(doubled, splat<int16_t>(1 << 14));
  };
  const V far = hn::Sub(sums[0], sums[3]);
  const V near = hn::Sub(sums[1], sums[2]);
#pragma GCC unroll 2
  for (int i = 0; i < 2; ++i) {
    rows[4 * i + 2] = rounded([&](int half) IMGFILT_LOOP_BODY {
      return weigh(zip<int16_t>(half, far, near), kEvenWeights[i][0], kEvenWeights[i][1]);
    });
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const int(&weights)[4] = kOddWeights[0][i];  // the matrix is symmetric
    rows[2 * i + 1] = rounded([&](int half) IMGFILT_LOOP_BODY {
      return hn::Add(weigh(zip<int16_t>(half, differences[0], differences[1]), weights[0], weights[1]),
                     weigh(zip<int16_t>(half, differences[2], differences[3]), weights[2], weights[3]));
    });
  }
}

/// For each 16 positions in zigzag order and each two rows, the byte of those rows that each position takes.
/// 0x80 takes none.
alignas(16) constexpr auto kZigzagBytes = [] {
  std::array<std::array<std::array<uint8_t, 16>, 4>, 4> picks{};
  for (int position = 0; position < kBlockCoefficients; ++position) {
    const int index = kZigzag[position];
    for (int pair = 0; pair < 4; ++pair)
      picks[position / 16][pair][position % 16] =
          static_cast<uint8_t>(index / 16 == pair ? index % 16 : 0x80);
  }
  return picks;
}();

IMGFILT_BLOCK_INLINE void find_nonzero(const V (&magnitudes)[8], std::uint64_t* nonzero) {
  uint16_t zeros[4][4];  // for each 16 positions, the bits of each block
#pragma GCC unroll 4
  for (int part = 0; part < 4; ++part) {
    auto ordered = hn::Zero(Bytes{});
#pragma GCC unroll 4
    for (int pair = 0; pair < 4; ++pair) {
      if (pair + part == 3 && pair * part == 0) continue;  // each end of the zigzag is far from one pair
      const auto bytes = pack_blocks<uint8_t>(magnitudes[2 * pair], magnitudes[2 * pair + 1]);
      const auto picks = hn::LoadDup128(Bytes{}, kZigzagBytes[part][pair].data());
      ordered = hn::Or(ordered, hn::TableLookupBytesOr0(bytes, picks));
    }
    hn::StoreMaskBits(Bytes{}, hn::Eq(ordered, hn::Zero(Bytes{})), reinterpret_cast<uint8_t*>(zeros[part]));
  }
#pragma GCC unroll 4
  for (int block = 0; block < kVectorBlocks; ++block) {
    std::uint64_t all = 0;
    for (int part = 0; part < 4; ++part) all |= std::uint64_t{zeros[part][block]} << 16 * part;
    nonzero[block] = ~all;
  }
}

}  // namespace

void forward_dct(const uint8_t* const* samples, int x, int count, const Quantizer& table,
                 QuantizedStripe& stripe) {
  for (int block = 0; block < count; block += kVectorBlocks) {
    V rows[8];
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y) rows[y] = load_as<int16_t>(samples[y] + x + block * kBlockSide);
    transpose(rows);
    forward_pass<true>(rows);
    transpose(rows);
    forward_pass<false>(rows);
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y) {
      const auto row_of = [y](const auto& all)
                              IMGFILT_LOOP_BODY { return hn::LoadDup128(Magnitudes{}, &all[8 * y]); };
      const V sign = hn::BroadcastSignBit(rows[y]);
      const auto raised = hn::Add(hn::BitCast(Magnitudes{}, hn::Abs(rows[y])), row_of(table.halves));
      rows[y] = hn::BitCast(
          Words{}, hn::MulHigh(hn::MulHigh(raised, row_of(table.reciprocals)), row_of(table.scales)));
      hn::Store(hn::Sub(hn::Xor(rows[y], sign), sign), Words{},
                stripe.values + y * Stripe::kWidth + block * kBlockSide);
    }
    find_nonzero(rows, stripe.nonzero + block);
  }
}

bool inverse_dct(std::span<Stripe> stripes, int count, const Dequantizer& table, const BlockTarget& target) {
  switch (target.side) {
    case 1: return inverse_stripes<1>(stripes, count, table, target);
    case 2: return inverse_stripes<2>(stripes, count, table, target);
    case 4: return inverse_stripes<4>(stripes, count, table, target);
    default: return inverse_stripes<8>(stripes, count, table, target);
  }
}

}  // namespace imgfilt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt {

Dequantizer::Dequantizer(std::span<const std::uint16_t, kBlockCoefficients> table) {
  // No picture has a coefficient over 1024. Up to this one no pass overflows, and no flat block wraps around.
  constexpr int kLargestProduct = 4000;
  for (int index = 0; index < kBlockCoefficients; ++index) {
    steps[index] = static_cast<std::int16_t>(table[index]);
    largest[index] = static_cast<std::uint16_t>(kLargestProduct / std::max<int>(table[index], 1));
  }
}

Quantizer::Quantizer(std::span<const std::uint16_t, kBlockCoefficients> table) {
  for (int index = 0; index < kBlockCoefficients; ++index) {
    // The transform gives eight times the coefficient. That stays below 2^14, for which 15 bits are enough.
    const unsigned divisor = 8 * table[index];
    const int exponent = std::countr_zero(std::bit_floor(divisor));
    halves[index] = static_cast<std::uint16_t>(divisor / 2);
    reciprocals[index] = static_cast<std::uint16_t>(divide_up(1U << (15 + exponent), divisor));
    scales[index] = static_cast<std::uint16_t>(1 << (17 - exponent));
  }
}

HWY_EXPORT(forward_dct);
void forward_dct(const std::uint8_t* const* rows, int x, int count, const Quantizer& table,
                 QuantizedStripe& stripe) {
  HWY_DYNAMIC_DISPATCH(forward_dct)(rows, x, count, table, stripe);
}

HWY_EXPORT(inverse_dct);
bool inverse_dct(std::span<Stripe> stripes, int count, const Dequantizer& table, const BlockTarget& target) {
  return HWY_DYNAMIC_DISPATCH(inverse_dct)(stripes, count, table, target);
}

}  // namespace imgfilt
#endif
