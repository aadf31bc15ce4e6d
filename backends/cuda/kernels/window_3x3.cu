// 3x3 windows that slide down through registers. A thread makes 16 bytes of each of four rows. What an
// operation derives from one input row is computed once, and serves the three outputs that see it.

#include "backends/cuda/kernels/ranks.cuh"
#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

/// A word of samples, and the words one pixel to its left and right.
struct Triple {
  uint32_t left;
  uint32_t centre;
  uint32_t right;
};

/// For pixels of more than kWords - 1 words, and at most kWords.
template <int kWords>
IMGFILT_DEVICE void find_neighbours(const uint32_t* first, const Words& centre, int pixel_bytes,
                                    Triple (&triples)[4]) {
  constexpr int kSide = kWords + (kWords == 3 ? 1 : 0);
  const auto before = load<kSide>(first - kSide);
  const auto after = load<kSide>(first + 4);
  uint32_t line[4 + 2 * kSide];
#pragma unroll
  for (int i = 0; i < 4 + 2 * kSide; ++i)
    line[i] = i < kSide       ? before[i % kSide]
              : i < kSide + 4 ? centre[(i + 4 - kSide) % 4]
                              : after[(i - 4) % kSide];
  const auto spare_bits = static_cast<unsigned>(32 * kWords - 8 * pixel_bytes);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const uint32_t* word = line + kSide + i;
    triples[i] = {__funnelshift_r(word[-kWords], word[1 - kWords], spare_bits), word[0],
                  __funnelshift_l(word[kWords - 1], word[kWords], spare_bits)};
  }
}

template <class Sample>
IMGFILT_DEVICE void load_triples(const Sample* samples, const Words& centre, int channels,
                                 Triple (&triples)[4]) {
  const auto* first = reinterpret_cast<const uint32_t*>(samples);
  const int pixel_bytes = channels * static_cast<int>(sizeof(Sample));
  if (channels > kMaxChannels) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const auto beside = [&](int offset) {
        return bits_as<uint32_t>(load_shifted(samples + i * kPerWord<Sample>, offset));
      };
      triples[i] = {beside(-channels), centre[i], beside(channels)};
    }
    return;
  }
  if (sizeof(Sample) == 1 || pixel_bytes <= 4) return find_neighbours<1>(first, centre, pixel_bytes, triples);
  if (sizeof(Sample) == 2 || pixel_bytes == 8) return find_neighbours<2>(first, centre, pixel_bytes, triples);
  if (pixel_bytes == 12) return find_neighbours<3>(first, centre, 12, triples);
  find_neighbours<4>(first, centre, 16, triples);
}

// Left to choose, ptxas spills in one of these kernels for sm_120. Elsewhere it fits more blocks that way.
#if __CUDA_ARCH__ >= 1200
constexpr int kFewestSlidingBlocks = 1;
#else
constexpr int kFewestSlidingBlocks = 0;
#endif

/// `kept` has the bits that pass through from the input: those of alpha, or none.
template <class Sample, class Op>
__global__ void __launch_bounds__(kBlockThreads, kFewestSlidingBlocks)
    slide_3x3(Patches patches, KernelArgs args, Op op, Words kept) {
  Place place;
  if (!patches.find(place)) return;
  // All the loads that go to memory are issued first; the neighbours then come from the cache.
  Words centres[kPatchRows + 2];
#pragma unroll
  for (int y = 0; y < kPatchRows + 2; ++y)
    centres[y] = load_words(args.input.row<Sample>(place.y + y - 1) + place.x);

  typename Op::Row rows[3][4];
#pragma unroll
  for (int y = 0; y < kPatchRows + 2; ++y) {
    Triple triples[4];
    load_triples(args.input.row<Sample>(place.y + y - 1) + place.x, centres[y], args.channels, triples);
#pragma unroll
    for (int i = 0; i < 4; ++i) rows[y % 3][i] = op.row(triples[i]);
    if (y < 2) continue;
    Words result;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint32_t word = op.combine(rows[(y + 1) % 3][i], rows[(y + 2) % 3][i], rows[y % 3][i]);
      result[i] = (word & ~kept[i]) | (centres[y - 1][i] & kept[i]);
    }
    store(args.output.row<Sample>(place.y + y - 2) + place.x, result);
  }
}

template <class Sample>
using WordSamples = Pack<Sample, kPerWord<Sample>>;

/// The samples of a triple as numbers: `at[column][sample]`.
template <class Sample, class Number>
struct Widened {
  Number at[3][kPerWord<Sample>];

  static IMGFILT_DEVICE Widened from(Triple triple) {
    const uint32_t words[] = {triple.left, triple.centre, triple.right};
    Widened row;
#pragma unroll
    for (int column = 0; column < 3; ++column) {
#pragma unroll
      for (int i = 0; i < kPerWord<Sample>; ++i)
        row.at[column][i] = bits_as<WordSamples<Sample>>(words[column])[i];
    }
    return row;
  }
};

/// Two u8 samples to each multiplication. A bias keeps both halves of the sum from going negative, and so
/// from borrowing from each other.
struct PackedConvolve {
  using Row = Pack<uint32_t, 8>;

  uint32_t weights[9];
  uint32_t bias;
  IntegerFinish finish;

  IMGFILT_DEVICE Row row(Triple t) const {
    return {{even_bytes(t.left), even_bytes(t.centre), even_bytes(t.right), 0, odd_bytes(t.left),
             odd_bytes(t.centre), odd_bytes(t.right), 0}};
  }

  IMGFILT_DEVICE uint32_t combine(const Row& top, const Row& middle, const Row& bottom) const {
    WordSamples<uint8_t> samples;
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
      uint32_t sums = bias * 0x10001;
#pragma unroll
      for (int x = 0; x < 3; ++x) {
        sums += weights[x] * top[4 * odd + x] + weights[3 + x] * middle[4 * odd + x] +
                weights[6 + x] * bottom[4 * odd + x];
      }
      samples[odd] = finish.sample<uint8_t>((sums & 0xFFFF) + (finish.start() - bias));
      samples[odd + 2] = finish.sample<uint8_t>((sums >> 16) + (finish.start() - bias));
    }
    return bits_as<uint32_t>(samples);
  }
};

template <class Sample, class Finish>
struct WideConvolve {
  using Sum = typename Finish::Sum;
  using Row = Widened<Sample, Sum>;

  Sum weights[9];
  Finish finish;

  IMGFILT_DEVICE Row row(Triple triple) const { return Row::from(triple); }

  IMGFILT_DEVICE uint32_t combine(const Row& top, const Row& middle, const Row& bottom) const {
    WordSamples<Sample> samples;
#pragma unroll
    for (int i = 0; i < kPerWord<Sample>; ++i) {
      Sum sum = finish.start();
#pragma unroll
      for (int tap = 0; tap < 9; ++tap) {
        // Zero weights are skipped, since 0 times NaN would be NaN.
        if (std::is_integral_v<Sum> || weights[tap] != 0)
          sum += weights[tap] * (tap < 3 ? top : tap < 6 ? middle : bottom).at[tap % 3][i];
      }
      samples[i] = finish.template sample<Sample>(sum);
    }
    return bits_as<uint32_t>(samples);
  }
};

template <class Sample>
struct GradientOp {
  using Number = std::conditional_t<std::is_integral_v<Sample>, int32_t, double>;
  using Row = Widened<Sample, Number>;

  Gradient gradient;

  IMGFILT_DEVICE Row row(Triple triple) const { return Row::from(triple); }

  IMGFILT_DEVICE uint32_t combine(const Row& top, const Row& middle, const Row& bottom) const {
    WordSamples<Sample> samples;
#pragma unroll
    for (int i = 0; i < kPerWord<Sample>; ++i) {
      const Number gx = gradient.weigh(top.at[2][i] - top.at[0][i], middle.at[2][i] - middle.at[0][i],
                                       bottom.at[2][i] - bottom.at[0][i]);
      const Number gy = gradient.weigh(bottom.at[0][i] - top.at[0][i], bottom.at[1][i] - top.at[1][i],
                                       bottom.at[2][i] - top.at[2][i]);
      if constexpr (sizeof(Sample) == 1) {
        // f32 is enough: up to 255, no root of a whole number is close enough to a tie to round wrongly.
        samples[i] = to_sample<Sample>(sqrtf(static_cast<float>(gx * gx + gy * gy)));
      } else {
        samples[i] = Gradient::magnitude<Sample>(gx, gy);
      }
    }
    return bits_as<uint32_t>(samples);
  }
};

/// With each row sorted, the median is that of the greatest low, the median middle and the least high.
template <class Sample>
struct MedianOp {
  using Value = Ranked<Sample>;
  struct Row {
    Value low;
    Value middle;
    Value high;
  };

  static IMGFILT_DEVICE Value median(Value a, Value b, Value c) {
    return pick<true>(pick<false>(a, b), pick<false>(pick<true>(a, b), c));
  }

  IMGFILT_DEVICE Row row(Triple triple) const {
    const Value a = Value::from_word(triple.left);
    const Value b = Value::from_word(triple.centre);
    const Value c = Value::from_word(triple.right);
    return {pick<false>(a, b, c), median(a, b, c), pick<true>(a, b, c)};
  }

  IMGFILT_DEVICE uint32_t combine(const Row& a, const Row& b, const Row& c) const {
    return median(pick<true>(a.low, b.low, c.low), median(a.middle, b.middle, c.middle),
                  pick<false>(a.high, b.high, c.high))
        .word();
  }
};

template <class Sample, bool kGreatest>
struct ExtremumOp {
  using Row = Ranked<Sample>;

  IMGFILT_DEVICE Row row(Triple triple) const {
    return pick<kGreatest>(Row::from_word(triple.left), Row::from_word(triple.centre),
                           Row::from_word(triple.right));
  }

  IMGFILT_DEVICE uint32_t combine(Row a, Row b, Row c) const { return pick<kGreatest>(a, b, c).word(); }
};

Words alpha_bits(PixelFormat format, bool keep_alpha) {
  if (!keep_alpha) return {};
  uint8_t bytes[sizeof(Words)];
  for (std::size_t i = 0; i < sizeof(Words); ++i)
    bytes[i] = i % format.pixel_bytes() >= format.pixel_bytes() - size_of(format.type) ? 0xFF : 0;
  Words words;
  std::memcpy(&words, bytes, sizeof(words));
  return words;
}

template <class Sample, class Op>
Algorithm sliding(const Op& op, Words kept) {
  return {"3x3 window sliding through registers", 1.0 * sizeof(Sample),
          patch_launcher(slide_3x3<Sample, Op>, kPerWords<Sample>, kPatchRows, op, kept)};
}

template <class Sample, class Op>
Algorithm sliding_convolve(const Node& node, Op op, Words kept) {
  const std::vector<double>& weights = std::get<Convolve>(node.operation).weights;
  std::ranges::transform(weights, op.weights, weight_as<std::remove_extent_t<decltype(op.weights)>>);
  Algorithm algorithm = sliding<Sample>(op, kept);
  if (std::is_floating_point_v<Sample>) algorithm.picoseconds = 9 * kTapPicoseconds<double>;
  return algorithm;
}

}  // namespace

Algorithm window_3x3(const Node& node, const Extremum& /*op*/, bool keep_alpha) {
  return with_extremum(node, [&](auto sample, auto greatest) {
    return sliding<decltype(sample)>(ExtremumOp<decltype(sample), decltype(greatest)::value>{},
                                     alpha_bits(node.input, keep_alpha));
  });
}

Algorithm window_3x3(const Node& node, const Gradient& op, bool keep_alpha) {
  return with_file_sample_type(node.input.type, [&](auto sample) {
    return sliding<decltype(sample)>(GradientOp<decltype(sample)>{op}, alpha_bits(node.input, keep_alpha));
  });
}

Algorithm window_3x3(const Node& node, const Rank& /*op*/, bool keep_alpha) {
  return with_file_sample_type(node.input.type, [&](auto sample) {
    return sliding<decltype(sample)>(MedianOp<decltype(sample)>{}, alpha_bits(node.input, keep_alpha));
  });
}

Algorithm window_3x3(const Node& node, const Convolve& /*op*/, bool keep_alpha) {
  const Words kept = alpha_bits(node.input, keep_alpha);
  if (node.input.type == SampleType::f32)
    return sliding_convolve<float>(node, WideConvolve<float, RealFinish>{{}, RealFinish(node)}, kept);
  const IntegerFinish finish(node);
  if (node.input.type == SampleType::u16)
    return sliding_convolve<uint16_t>(node, WideConvolve<uint16_t, IntegerFinish>{{}, finish}, kept);
  return sliding_convolve<uint8_t>(
      node, PackedConvolve{{}, static_cast<uint32_t>(-node.sum_bounds().value().least), finish}, kept);
}

}  // namespace imgfilt::cuda
