#include "core/formats/jpeg/kernels/ycc.h"

#include <algorithm>

#include "core/base/span.h"
#include "core/base/vectors/targets.h"

#define HWY_TARGET_INCLUDE "core/formats/jpeg/kernels/ycc.cpp"
#include <hwy/foreach_target.h>

#include "core/base/vectors/intrinsics-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::HWY_NAMESPACE {
namespace {

using namespace cpu::HWY_NAMESPACE;
using Bytes = Tag<uint8_t>;
using Words = Tag<int16_t>;
using V = Vector<int16_t>;
constexpr int kPixels = kLanes<uint8_t>;
constexpr int kPiecePixels = 1024;
static_assert(kYccPixels % kPixels == 0);

/// Hides the value from GCC, which would make the vector anew for each use, and multiply by it with several
/// shifts.
HWY_INLINE V constant(int value) { return keep_in_register(splat<int16_t>(value)); }

template <int kWeight>
HWY_INLINE V times(V value) {
  return hn::Mul(value, constant(kWeight));
}

/// Computes (kWeight * value + 16384) >> 15.
template <int kWeight>
HWY_INLINE V scaled(V value) {
  return hn::MulFixedPoint15(value, constant(kWeight));
}

/// Computes (kRed * red + kBlue * blue) / 2^kBits, and rounds halves up.
template <int kRed, int kBlue, int kBits>
HWY_INLINE V mix(V red, V blue) {
  const V weights = hn::OddEven(splat<int16_t>(kBlue), splat<int16_t>(kRed));
  const auto doubled = [&](V pairs) IMGFILT_LOOP_BODY {
    return hn::ShiftRight<kBits - 1>(multiply_pairs(pairs, weights));
  };
  return scaled<16384>(pack_blocks<int16_t>(doubled(hn::InterleaveLower(Words{}, red, blue)),
                                            doubled(hn::InterleaveUpper(Words{}, red, blue))));
}

/// Computes (32768 * own - kOther * other + 32767) >> 16 exactly.
template <int kOther>
HWY_INLINE V chroma_of(V own, V other) {
  return hn::ShiftRight<1>(hn::Sub(own, hn::MulHigh(other, constant(2 * kOther))));
}

/// The samples of the even pixels, or of the odd ones.
HWY_INLINE V half_of(Vector<uint8_t> samples, int parity) {
  const auto pairs = hn::BitCast(Tag<uint16_t>{}, samples);
  return parity == 0 ? hn::And(hn::BitCast(Words{}, pairs), constant(255))
                     : hn::BitCast(Words{}, hn::ShiftRight<8>(pairs));
}

HWY_INLINE void store_pairs(V even, V odd, uint8_t* target) {
  hn::StoreU(hn::BitCast(Bytes{}, hn::Or(even, hn::ShiftLeft<8>(odd))), Bytes{}, target);
}

/// `sums` are of the even and the odd columns, and centred on 0.
template <int kAcross, int kDown>
HWY_INLINE void store_chroma(const V (&sums)[2], uint8_t* target) {
  if constexpr (kAcross == 1) {
    store_pairs(hn::Add(sums[0], constant(128)), hn::Add(sums[1], constant(128)), target);
  } else {
    // Ties are rounded down and up in alternate columns.
    const V bias = hn::OddEven(constant(256 * kDown + kDown), constant(256 * kDown + kDown - 1));
    const V mean = hn::ShiftRight<kDown>(hn::Add(hn::Add(sums[0], sums[1]), bias));
    const hn::Rebind<uint8_t, Words> narrow;
    hn::StoreU(hn::DemoteTo(narrow, mean), narrow, target);
  }
}

template <int kAcross, int kDown>
void convert(const YccRows rows, int width) {
  for (int x = 0; x < width; x += kPixels) {
    V blues[2] = {splat<int16_t>(0), splat<int16_t>(0)};
    V reds[2] = {splat<int16_t>(0), splat<int16_t>(0)};
#pragma GCC unroll 2
    for (int y = 0; y < kDown; ++y) {
      const uint8_t* pixels = rows.rgb[y] + 3 * x;
      uint8_t padded[3 * kPixels];
      if (const int left = width - x; left < kPixels) {
        std::copy_n(pixels, 3 * left, padded);
        for (int i = left; i < kPixels; ++i) std::copy_n(pixels + 3 * (left - 1), 3, padded + 3 * i);
        pixels = padded;
      }
      Vector<uint8_t> rgb[3];
      hn::LoadInterleaved3(Bytes{}, pixels, rgb[0], rgb[1], rgb[2]);
      V luma[2];
#pragma GCC unroll 2
      for (int parity = 0; parity < 2; ++parity) {
        const V green = half_of(rgb[1], parity);
        const V red = hn::Sub(half_of(rgb[0], parity), green);
        const V blue = hn::Sub(half_of(rgb[2], parity), green);
        luma[parity] = hn::Add(green, mix<19595, 7471, 16>(red, blue));
        blues[parity] = hn::Add(blues[parity], chroma_of<11059>(blue, red));
        reds[parity] = hn::Add(reds[parity], chroma_of<5329>(red, blue));
      }
      store_pairs(luma[0], luma[1], rows.luma[y] + x);
    }
    store_chroma<kAcross, kDown>(blues, rows.blue + x / kAcross);
    store_chroma<kAcross, kDown>(reds, rows.red + x / kAcross);
  }
}

/// One plane's chroma for a piece of a row of pixels. Along each halved axis the nearest sample weighs 3, and
/// the next 1.
template <int kAcross, int kDown>
class Chroma {
 public:
  Chroma(const uint8_t* const (&rows)[2], int x, int width) : near_(rows[0] + x / kAcross) {
    if constexpr (kDown == 2) {
      for (int i = 0; i < round_up(width, kPixels) / 2 + 2; i += kPixels / 2) {
        const V sum =
            hn::Add(times<3>(load_as<int16_t>(near_ + i - 1)), load_as<int16_t>(rows[1] + x / 2 + i - 1));
        hn::Store(sum, Words{}, columns_ + i);
      }
    }
  }

  /// Gives the chroma of the even and of the odd pixels from `x` on, centred on 0. Ties are rounded down and
  /// up in alternate columns.
  HWY_INLINE void load(int x, V (&chroma)[2]) const {
    if constexpr (kAcross == 1) {
      for (int parity = 0; parity < 2; ++parity)
        chroma[parity] = hn::Sub(half_of(load_as<uint8_t>(near_ + x), parity), constant(128));
    } else {
      const auto column = [&](int offset) IMGFILT_LOOP_BODY {
        return kDown == 1 ? load_as<int16_t>(near_ + x / 2 + offset)
                          : load_as<int16_t>(columns_ + x / 2 + offset + 1);
      };
      constexpr int kShift = 2 * kDown;
      const V own = hn::Add(times<3>(column(0)), constant((kDown == 1 ? 1 : 7) - (128 << kShift)));
      const V more = hn::Add(own, constant(1));
      chroma[0] = hn::ShiftRight<kShift>(hn::Add(kDown == 1 ? own : more, column(-1)));
      chroma[1] = hn::ShiftRight<kShift>(hn::Add(kDown == 1 ? more : own, column(1)));
    }
  }

 private:
  const uint8_t* near_;
  /// Interpolating vertically first saves doing so three times. It starts one column before the piece.
  HWY_ALIGN int16_t columns_[kPiecePixels / 2 + kPixels];
};

template <int kAcross, int kDown>
void convert_back(const YccSources sources, int width, uint8_t* rgb) {
  alignas(16) static constexpr uint8_t kInTurn[] = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  const auto joined = [in_turn = hn::LoadDup128(Bytes{}, kInTurn)](const V(&levels)[2]) IMGFILT_LOOP_BODY {
    return hn::TableLookupBytes(pack_blocks<uint8_t>(levels[0], levels[1]), in_turn);
  };
  uint8_t tail[3 * kPixels];
  for (int left = 0; left < width; left += kPiecePixels) {
    const int right = std::min(left + kPiecePixels, width);
    const Chroma<kAcross, kDown> blues(sources.blue, left, right - left);
    const Chroma<kAcross, kDown> reds(sources.red, left, right - left);
    for (int x = left; x < right; x += kPixels) {
      V blue[2];
      V green[2];
      V red[2];
      blues.load(x - left, blue);
      reds.load(x - left, red);
#pragma GCC unroll 2
      for (int parity = 0; parity < 2; ++parity) {
        // These weights have 15 bits, and round every chroma as libjpeg's weights of 16 bits do.
        const V luma = half_of(load_as<uint8_t>(sources.luma + x), parity);
        const V cb = blue[parity];
        const V cr = red[parity];
        red[parity] = hn::Add(hn::Add(luma, cr), scaled<13173>(cr));
        green[parity] = hn::Add(luma, mix<-23401, -11277, 15>(cr, cb));
        blue[parity] = hn::Add(luma, scaled<29033>(hn::Add(cb, cb)));
      }
      hn::StoreInterleaved3(joined(red), joined(green), joined(blue), Bytes{},
                            x + kPixels <= width ? rgb + 3 * x : tail);
    }
  }
  std::copy_n(tail, 3 * (width % kPixels), rgb + 3 * (width - width % kPixels));
}

}  // namespace

void convert_to_rgb(const YccSources& sources, int width, int across, int down, uint8_t* rgb) {
  if (down == 2) return convert_back<2, 2>(sources, width, rgb);
  across == 2 ? convert_back<2, 1>(sources, width, rgb) : convert_back<1, 1>(sources, width, rgb);
}

void convert_to_ycc(const YccRows& rows, int width, int across, int down) {
  if (down == 2) return convert<2, 2>(rows, width);
  across == 2 ? convert<2, 1>(rows, width) : convert<1, 1>(rows, width);
}

}  // namespace imgfilt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt {
HWY_EXPORT(convert_to_rgb);
void convert_to_rgb(const YccSources& sources, int width, int across, int down, std::uint8_t* rgb) {
  HWY_DYNAMIC_DISPATCH(convert_to_rgb)(sources, width, across, down, rgb);
}

HWY_EXPORT(convert_to_ycc);
void convert_to_ycc(const YccRows& rows, int width, int across, int down) {
  HWY_DYNAMIC_DISPATCH(convert_to_ycc)(rows, width, across, down);
}
}  // namespace imgfilt
#endif
