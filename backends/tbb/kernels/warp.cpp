// Warp: the sums of its taps, for a vector of pixels at a time.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/warp.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/warp_walk-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// The instruction sets of old processors take the definition, since their kernels would double the time of a
/// build.
constexpr bool kHasKernels = HWY_TARGET != HWY_EMU128 && HWY_TARGET != HWY_SSE4;

void copy_nearest(WarpWalk& walk, ConstBand source) {
  const std::size_t size = source.shape.format.pixel_bytes();
  walk.run([size, data = source.data](const WarpWalk::Pixels& pixels) IMGFILT_LOOP_BODY {
    const auto copy = [&](std::size_t bytes) IMGFILT_LOOP_BODY {
      for (std::size_t k = 0; k < WarpWalk::kCount; ++k)
        std::memcpy(pixels.out + k * size, data + pixels.offsets[k], bytes);
    };
    // With a constant size, each copy is one move. The next pixel overwrites the excess.
    size <= 4 ? copy(4) : size <= 16 ? copy(16) : copy(size);
  });
}

template <class Sample, int kTaps>
class Interpolation {
 public:
  Interpolation(const Warp& op, ConstBand source)
      : sampler_(op.sampler),
        fill_(reinterpret_cast<const Sample*>(op.fill.data())),
        data_(reinterpret_cast<const uint8_t*>(source.data)),
        stride_(static_cast<std::ptrdiff_t>(source.stride)) {}

  void run(WarpWalk& walk) const {
    const int channels = sampler_.channels;
    if (sampler_.weighing == plain && (channels == 3 || channels == 4)) return by_blocks<plain>(walk);
    if (sampler_.weighing == by_alpha && channels == 4) return by_blocks<by_alpha>(walk);
    channels == 1 && sampler_.weighing == plain ? by_lanes<1>(walk) : by_lanes<0>(walk);
  }

 private:
  using enum Warp::Weighing;
  using Floats = Vector<float>;
  using Ints = Vector<int32_t>;
  using Pixels = WarpWalk::Pixels;
  static constexpr int kCount = WarpWalk::kCount;
  static constexpr int kSize = sizeof(Sample);
  static constexpr bool kHasWholeTaps = Warp::kHasWholeTaps<Sample, kTaps>;
  static constexpr bool kIsCentred = std::is_floating_point_v<Sample>;

  /// `Sampler::find_weights`, but whole weights come as the whole numbers.
  template <bool kAreWhole>
  HWY_INLINE void find_weights(Ints places, Floats* weights) const {
    const Floats fraction =
        hn::Mul(hn::ConvertTo(Tag<float>{}, hn::And(places, splat<int32_t>(Warp::kPixel - 1))),
                splat<float>(1.0F / Warp::kPixel));
    Floats rest = splat<float>(kAreWhole ? Warp::kWholeWeight : 1);
#pragma GCC unroll 6
    for (int tap = 0; tap < kTaps; ++tap) {
      if (tap == kTaps / 2 - 1) continue;
      Floats weight = kTaps == 2 ? fraction : splat<float>(sampler_.polynomials[tap][kTaps - 1]);
      for (int power = kTaps - 2; kTaps > 2 && power >= 0; --power)
        weight = hn::Add(hn::Mul(weight, fraction), splat<float>(sampler_.polynomials[tap][power]));
      weights[tap] =
          kAreWhole
              ? hn::Floor(hn::Add(hn::Mul(weight, splat<float>(Warp::kWholeWeight)), splat<float>(0.5F)))
              : weight;
      rest = hn::Sub(rest, weights[tap]);
    }
    weights[kTaps / 2 - 1] = rest;
  }

  /// The weights of a vector of pixels. Those of u8 along a row are whole numbers, which `kWholeWeight`
  /// divides later.
  struct Weights {
    HWY_INLINE Weights(const Interpolation& own, const Pixels& pixels, bool in_pairs) {
      if constexpr (kHasWholeTaps) {
        const Tag<int16_t> d;
        const Ints second = hn::ShiftRight<2>(
            hn::Add(hn::And(pixels.across, splat<int32_t>(Warp::kPixel - 1)), splat<int32_t>(2)));
        const auto columns = hn::BitCast(
            d, hn::Add(hn::ShiftLeft<16>(second), hn::Sub(splat<int32_t>(Warp::kWholeWeight), second)));
        const auto twice = hn::TableLookupBytes(
            pixels.down,
            hn::Add(hn::Mul(lane_in_block(), splat<int32_t>(0x04040404)), splat<int32_t>(0x01000100)));
        const auto lower = hn::MulFixedPoint15(
            columns, hn::BitCast(d, hn::ShiftRight<1>(hn::BitCast(Tag<uint16_t>{}, twice))));
        pairs[0] = hn::BitCast(Tag<int32_t>{}, hn::Sub(columns, lower));
        pairs[1] = hn::BitCast(Tag<int32_t>{}, lower);
        for (int j = 0; j < 2 && !in_pairs; ++j) {
          across[2 * j] = hn::ConvertTo(Tag<float>{}, hn::And(pairs[j], splat<int32_t>(0xFFFF)));
          across[2 * j + 1] = hn::ConvertTo(Tag<float>{}, hn::ShiftRight<16>(pairs[j]));
          down[j] = splat<float>(1 / Warp::kWholeWeight);
        }
      } else {
        own.find_weights<kSize == 1>(pixels.across, across);
        own.find_weights<false>(pixels.down, down);
        // A power of two makes no difference to the rounding, on whichever axis it is.
        for (Floats& weight : down)
          weight = kSize == 1 ? hn::Mul(weight, splat<float>(1 / Warp::kWholeWeight)) : weight;
        for (int pair = 0; pair < kTaps / 2 && in_pairs; ++pair)
          pairs[pair] = hn::Or(hn::ShiftLeft<16>(truncate_in_range(across[2 * pair + 1])),
                               hn::And(truncate_in_range(across[2 * pair]), splat<int32_t>(0xFFFF)));
      }
    }

    // With whole taps, each row has weights of its own.
    Floats across[kHasWholeTaps ? 4 : kTaps];
    Ints pairs[kHasWholeTaps ? 2 : kTaps / 2];  // the same, as two i16 each
    Floats down[kTaps];
  };

  static HWY_INLINE Ints lane_in_block() { return hn::And(hn::Iota(Tag<int32_t>{}, 0), splat<int32_t>(3)); }

  /// The plain sum of u8, rounded. `pair_at(pair, j)` gives two samples of a row in each lane, and `spread`
  /// picks the weights.
  template <class PairAt, class Spread>
  static HWY_INLINE Ints sum_pairs(const Weights& weights, const PairAt& pair_at, const Spread& spread) {
    const Tag<int16_t> d;
    const auto add_product = [&](Ints sum, int pair, int j) IMGFILT_LOOP_BODY {
      return add_multiplied_pairs(sum, hn::BitCast(d, pair_at(pair, j)),
                                  hn::BitCast(d, spread(weights.pairs[kHasWholeTaps ? j : pair])));
    };
    if constexpr (kHasWholeTaps)
      return hn::ShiftRight<14>(add_product(add_product(splat<int32_t>(Warp::kWholeWeight / 2), 0, 0), 0, 1));
    Floats sum = splat<float>(0);
#pragma GCC unroll 6
    for (int j = 0; j < kTaps; ++j) {
      Ints row = splat<int32_t>(0);
#pragma GCC unroll 3
      for (int pair = 0; pair < kTaps / 2; ++pair) row = add_product(row, pair, j);
      const Floats part = hn::Mul(spread(weights.down[j]), hn::ConvertTo(Tag<float>{}, row));
      sum = j == 0 ? part : hn::Add(sum, part);
    }
    return rounded(sum);
  }

  /// The weighted sum of `value(i, j)`, in the definition's order.
  template <class Value, class Spread>
  static HWY_INLINE Floats sum_taps(const Weights& weights, const Value& value, const Spread& spread) {
    Floats sum = splat<float>(0);
#pragma GCC unroll 1
    for (int j = 0; j < kTaps; ++j) {
      const Floats* const across = weights.across + (kHasWholeTaps ? 2 * j : 0);
      Floats row = hn::Mul(spread(across[0]), value(0, j));
#pragma GCC unroll 6
      for (int i = 1; i < kTaps; ++i) row = hn::Add(row, hn::Mul(spread(across[i]), value(i, j)));
      const Floats part = hn::Mul(spread(weights.down[j]), row);
      sum = j == 0 ? part : hn::Add(sum, part);
    }
    return sum;
  }

  /// `to_sample`, but for the clamping of integers, which packing them does.
  static HWY_INLINE Ints rounded(Floats value) {
    if constexpr (kIsCentred) return hn::BitCast(Tag<int32_t>{}, to_samples<float>(value));
    return truncate_in_range(hn::Add(value, splat<float>(0.5F)));
  }

  /// A quotient may be too large for `rounded`.
  static HWY_INLINE Floats limited(Floats value) {
    return kIsCentred ? value : hn::Max(hn::Min(value, splat<float>(kWhite<Sample>)), splat<float>(0));
  }

  /// For pixels of three or four channels. Each block of a vector holds one, so a tap takes a load for each
  /// pixel, and no gather.
  template <Warp::Weighing kWeighing>
  HWY_NOINLINE void by_blocks(WarpWalk& walk) const {
    const int channels = sampler_.channels;
    constexpr bool kInPairs = kSize == 1 && kWeighing == plain;
    constexpr int kPerLoad = 4 / kSize;
    const Interpolation own = *this;  // which no store can change
    Vector<uint8_t> orders[4];
    for (int k = 0; k < kPerLoad; ++k)
      orders[k] = kInPairs ? order_of_pixel_pairs(channels, k % 2 * 2) : order_of_pixel(channels, k);
    alignas(16) float fill[4]{};
    std::copy_n(fill_, channels, fill);
    walk.run([&](const Pixels& pixels) IMGFILT_LOOP_BODY {
      const Weights weights(own, pixels, kInPairs);
      // This makes one pixel of the four in each block.
      const auto make = [&](int lane) IMGFILT_LOOP_BODY {
        const auto spread =
            [order = splat<int32_t>(0x03020100 + 0x04040404 * lane)](auto lanes) IMGFILT_LOOP_BODY {
              return hn::BitCast(hn::DFromV<decltype(lanes)>{},
                                 hn::TableLookupBytes(hn::BitCast(Tag<int32_t>{}, lanes), order));
            };
        const auto load = [&](int i, int j) IMGFILT_LOOP_BODY {
          const uint8_t* const first =
              own.data_ + j * own.stride_ + i / kPerLoad * kPerLoad * channels * kSize;
          return load_blocks([&](int k) IMGFILT_LOOP_BODY { return first + pixels.offsets[4 * k + lane]; });
        };
        const auto tap_at = [&](int i, int j) IMGFILT_LOOP_BODY {
          if constexpr (kIsCentred) return hn::BitCast(Tag<float>{}, load(i, j));
          return hn::ConvertTo(
              Tag<float>{},
              hn::BitCast(Tag<int32_t>{}, hn::TableLookupBytesOr0(load(i, j), orders[i % kPerLoad])));
        };
        const auto pair_at = [&](int pair, int j) IMGFILT_LOOP_BODY {
          return hn::TableLookupBytesOr0(load(2 * pair, j), orders[pair % 2]);
        };
        if constexpr (kInPairs)
          return sum_pairs(weights, pair_at, spread);
        else
          return rounded(sum_block<kWeighing>(weights, tap_at, spread, fill));
      };
      Block<int32_t> made;
      if constexpr (kInPairs && kTaps == 2) {
#pragma GCC unroll 4
        for (int lane = 0; lane < 4; ++lane) made[lane] = make(lane);
      } else {
#pragma GCC unroll 1
        for (int lane = 0; lane < 4; ++lane) made[lane] = make(lane);
      }
      put_blocks(made, channels, pixels.out);
    });
  }

  /// The table that widens this pixel of each block to four lanes.
  static HWY_INLINE Vector<uint8_t> order_of_pixel(int channels, int pixel) {
    alignas(16) uint8_t order[16];
    for (int byte = 0; byte < 16; ++byte)
      order[byte] =
          static_cast<uint8_t>(byte % 4 < kSize ? (pixel * channels + byte / 4) * kSize + byte % 4 : 0x80);
    return hn::LoadDup128(Tag<uint8_t>{}, order);
  }

  template <Warp::Weighing kWeighing, class TapAt, class Spread>
  static HWY_INLINE Floats sum_block(const Weights& weights, const TapAt& tap_at, const Spread& spread,
                                     const float* fill) {
    const Tag<float> d;
    const Floats zero = splat<float>(0);
    const auto is_alpha = hn::RebindMask(d, hn::Eq(lane_in_block(), splat<int32_t>(3)));
    const auto factor_of = [&](Floats pixel) IMGFILT_LOOP_BODY {
      return hn::IfThenElse(is_alpha, splat<float>(1), hn::Broadcast<3>(pixel));
    };
    Floats centre = kIsCentred ? tap_at(kTaps / 2 - 1, kTaps / 2 - 1) : zero;
    if (kIsCentred && kWeighing == by_alpha)
      centre = hn::IfThenZeroElse(hn::Eq(factor_of(centre), zero), centre);
    const auto value_at = [&](int i, int j) IMGFILT_LOOP_BODY {
      const Floats pixel = tap_at(i, j);
      const Floats value = kIsCentred ? hn::Sub(pixel, centre) : pixel;
      if constexpr (kWeighing == plain) return value;
      const Floats factor = factor_of(pixel);
      return kIsCentred ? hn::IfThenZeroElse(hn::Eq(factor, zero), hn::Mul(value, factor))
                        : hn::Mul(value, factor);
    };
    const Floats sum = sum_taps(weights, value_at, spread);
    if constexpr (kWeighing == plain) return kIsCentred ? hn::Add(sum, centre) : sum;
    // The alpha of floats is summed from its centre, and the colours' divisor is not.
    const Floats total = factor_of(kIsCentred ? sum_taps(weights, tap_at, spread) : sum);
    return hn::IfThenElse(hn::Gt(total, zero), limited(hn::Add(hn::Div(sum, total), centre)),
                          hn::LoadDup128(d, fill));
  }

  /// Block b of vector k is the pixel 4b + k.
  static HWY_INLINE void put_blocks(const Block<int32_t>& pixels, int channels, std::byte* out) {
    if constexpr (kSize == 1) {
      const Vector<uint8_t> bytes = pack_blocks<uint8_t>(pack_blocks<int16_t>(pixels[0], pixels[1]),
                                                         pack_blocks<int16_t>(pixels[2], pixels[3]));
      hn::StoreU(channels == 3 ? without_fourth_bytes(bytes) : bytes, Tag<uint8_t>{},
                 reinterpret_cast<uint8_t*>(out));
    } else {
      constexpr int kPerBlock = 4 / kSize;
      alignas(64) Sample samples[4 / kPerBlock][kCount / 4][kPerBlock][4];
      for (int k = 0; k < 4; k += kPerBlock) {
        if constexpr (kIsCentred)
          hn::Store(hn::BitCast(Tag<float>{}, pixels[k]), Tag<float>{}, samples[k][0][0]);
        else
          hn::Store(pack_blocks<uint16_t>(pixels[k], pixels[k + 1]), Tag<uint16_t>{}, samples[k / 2][0][0]);
      }
#pragma GCC unroll 16
      for (int pixel = 0; pixel < kCount; ++pixel)
        std::memcpy(out + pixel * channels * kSize,
                    samples[pixel % 4 / kPerBlock][pixel / 4][pixel % kPerBlock], 4 * kSize);
    }
  }

  static HWY_INLINE Vector<uint8_t> without_fourth_bytes(Vector<uint8_t> bytes) {
    alignas(16) static constexpr uint8_t kBytes[] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};
    alignas(64) static constexpr int32_t kWords[] = {
        0, 1, 2, kCount > 4 ? 4 : 3, 5, 6, kCount > 8 ? 8 : 7, kCount > 8 ? 9 : 7, 10, 12, 13, 14, 0,
        0, 0, 0};
    const Tag<int32_t> d;
    const auto blocks = hn::BitCast(d, hn::TableLookupBytes(bytes, hn::LoadDup128(Tag<uint8_t>{}, kBytes)));
    return hn::BitCast(Tag<uint8_t>{}, hn::TableLookupLanes(blocks, hn::SetTableIndices(d, kWords)));
  }

  /// `Sampler::interpolate` for one channel. `tap_at(i, j, channel)` has a pixel in each lane.
  template <Warp::Weighing kWeighing, class TapAt>
  HWY_INLINE Floats sum_channel(const Weights& weights, const TapAt& tap_at, int channel) const {
    const Floats zero = splat<float>(0);
    const auto same = [](Floats lanes) IMGFILT_LOOP_BODY { return lanes; };
    const auto is_valid = [&](Floats sample) IMGFILT_LOOP_BODY {
      return is_nan(sampler_.nodata) ? hn::Eq(sample, sample)
                                     : hn::Not(hn::Eq(sample, splat<float>(sampler_.nodata)));
    };
    const auto weight_at = [&](int i, int j) IMGFILT_LOOP_BODY {
      if constexpr (kWeighing == by_alpha) return tap_at(i, j, sampler_.channels - 1);
      return hn::IfThenElseZero(is_valid(tap_at(i, j, channel)), splat<float>(1));
    };
    constexpr int kMiddle = kTaps / 2 - 1;
    Floats centre = kIsCentred ? tap_at(kMiddle, kMiddle, channel) : zero;
    if (kIsCentred && kWeighing != plain)
      centre = hn::IfThenZeroElse(hn::Eq(weight_at(kMiddle, kMiddle), zero), centre);
    const auto value_at = [&](int i, int j) IMGFILT_LOOP_BODY {
      const Floats value = kIsCentred ? hn::Sub(tap_at(i, j, channel), centre) : tap_at(i, j, channel);
      if constexpr (kWeighing == plain) return value;
      return hn::IfThenZeroElse(hn::Eq(weight_at(i, j), zero), hn::Mul(value, weight_at(i, j)));
    };
    const Floats sum = sum_taps(weights, value_at, same);
    if constexpr (kWeighing == plain) return hn::Add(sum, centre);
    const Floats total = sum_taps(weights, weight_at, same);
    const Floats value = limited(hn::Add(hn::Div(sum, total), centre));
    const Floats fill = splat<float>(fill_[channel]);
    if constexpr (kWeighing == by_alpha) return hn::IfThenElse(hn::Gt(total, zero), value, fill);
    const Floats sample = kIsCentred ? value : hn::Floor(hn::Add(value, splat<float>(0.5F)));
    return hn::IfThenElse(hn::Ge(total, splat<float>(0.5F)),
                          hn::IfThenElse(is_valid(sample), sample, splat<float>(sampler_.beside_nodata)),
                          fill);
  }

  /// For any pixels if kChannels is 0, and for plain grey if it is 1. A lane is a pixel, whose taps are
  /// gathered as words.
  template <int kChannels>
  HWY_NOINLINE void by_lanes(WarpWalk& walk) const {
    const Interpolation own = *this;  // which no store can change
    const int channels = kChannels > 0 ? kChannels : sampler_.channels;
    const int needed = divide_up(kTaps * channels * kSize, 4);
    const int words_a_row = round_up(needed, 4);

    RowBuffer room(static_cast<std::size_t>(kTaps * words_a_row) * sizeof(Ints), 1);
    auto* const words = room.row<int32_t>(0);
    const auto word_at = [&](int byte, int j) IMGFILT_LOOP_BODY {
      return hn::Load(Tag<int32_t>{}, words + (j * words_a_row + byte / 4) * kCount);
    };
    const auto tap_at = [&](int i, int j, int channel) IMGFILT_LOOP_BODY {
      const int byte = (i * channels + channel) * kSize;
      if constexpr (kIsCentred) return hn::BitCast(Tag<float>{}, word_at(byte, j));
      return hn::ConvertTo(Tag<float>{}, hn::And(hn::ShiftRightSame(word_at(byte, j), byte % 4 * 8),
                                                 splat<int32_t>(kWhite<Sample>)));
    };
    const auto pair_at = [&](int pair, int j) IMGFILT_LOOP_BODY {
      const Ints starts = hn::ShiftLeft<2>(lane_in_block());
      const Ints order = hn::Add(hn::Or(starts, hn::ShiftLeft<16>(starts)),
                                 splat<int32_t>(pair % 2 == 0 ? 0x80018000U : 0x80038002U));
      return hn::TableLookupBytesOr0(word_at(2 * pair, j), order);
    };
    walk.run([&](const Pixels& pixels) IMGFILT_LOOP_BODY {
      for (int j = 0; j < kTaps; ++j) {
        for (int word = 0; word < needed; word += 4)
          gather_words(own.data_ + j * own.stride_ + 4 * word, pixels.offsets,
                       kChannels == 1 ? std::min(needed, 4) : 4, words + (j * words_a_row + word) * kCount);
      }
      const auto put = [](Ints values, Sample* to) IMGFILT_LOOP_BODY {
        const hn::Rebind<Sample, Tag<float>> d;
        if constexpr (kIsCentred)
          hn::StoreU(hn::BitCast(d, values), d, to);
        else
          hn::StoreU(hn::DemoteTo(d, values), d, to);
      };
      auto* const out = reinterpret_cast<Sample*>(pixels.out);
      if constexpr (kChannels == 1 && kSize == 1)
        return put(sum_pairs(Weights(own, pixels, true), pair_at,
                             [](auto lanes) IMGFILT_LOOP_BODY { return lanes; }),
                   out);
      const Weights weights(own, pixels, false);
      if constexpr (kChannels == 1) return put(rounded(own.sum_channel<plain>(weights, tap_at, 0)), out);
      for (int c = 0; c < channels; ++c) {
        const Warp::Weighing weighing =
            own.sampler_.has_alpha && c == channels - 1 ? plain : own.sampler_.weighing;
        Sample samples[kCount];
        put(rounded(weighing == plain      ? own.sum_channel<plain>(weights, tap_at, c)
                    : weighing == by_alpha ? own.sum_channel<by_alpha>(weights, tap_at, c)
                                           : own.sum_channel<without_voids>(weights, tap_at, c)),
            samples);
        for (int k = 0; k < kCount; ++k) out[k * channels + c] = samples[k];
      }
    });
  }

  /// Stores a vector for each of the first words at the offsets. Loading blocks and transposing them is
  /// faster than the processor's own gather, which a fix for a leak has made slow on many.
  static HWY_INLINE void gather_words(const uint8_t* first, const std::uint32_t* offsets, int count,
                                      int32_t* words) {
    const Tag<int32_t> d;
    Block<int32_t> pixels;
    for (int lane = 0; lane < 4; ++lane)
      pixels[lane] =
          hn::BitCast(d, load_blocks([&](int k) IMGFILT_LOOP_BODY { return first + offsets[4 * k + lane]; }));
    const Block<int32_t> pairs = {
        hn::InterleaveLower(d, pixels[0], pixels[2]), hn::InterleaveLower(d, pixels[1], pixels[3]),
        hn::InterleaveUpper(d, pixels[0], pixels[2]), hn::InterleaveUpper(d, pixels[1], pixels[3])};
    for (int k = 0; k < count; ++k) {
      const Ints* const two = pairs + k / 2 * 2;
      hn::Store(k % 2 == 0 ? hn::InterleaveLower(d, two[0], two[1]) : hn::InterleaveUpper(d, two[0], two[1]),
                d, words + k * kCount);
    }
  }

  Warp::Sampler sampler_;
  const Sample* fill_;
  const uint8_t* data_;
  std::ptrdiff_t stride_;
};

}  // namespace

void warp_tile(const Warp& op, const Sources& sources, Band target) {
  WarpWalk walk(op, sources, target);
  if (!walk.fits() || !kHasKernels) {
    for (int y = target.rows.begin; y < target.rows.end; ++y)
      warp_by_definition(op, sources, target, y, {0, target.shape.width});
    return;
  }
  if (op.sampler.taps == 1) return copy_nearest(walk, sources.bands[0]);
  op.with_types(target.shape.format.type,
                [&]<class Sample, int kTaps>(Sample, std::integral_constant<int, kTaps>) HWY_ATTR {
                  if constexpr (kTaps > 1 && kHasKernels)
                    Interpolation<Sample, kTaps>(op, sources.bands[0]).run(walk);
                });
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(warp_tile);
void warp_tile(const Warp& op, const Sources& sources, Band target) {
  HWY_DYNAMIC_DISPATCH(warp_tile)(op, sources, target);
}
}  // namespace imgfilt::cpu
#endif
