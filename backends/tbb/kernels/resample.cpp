// Resample. Down the columns, a lane is a sample of the row. Along the rows each output has weights of its
// own, so there a batch of rows is transposed, and a lane is a row.

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/resample.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vector<float>;
constexpr int kCount = kLanes<float>;

/// `Resample::sum_of` for several vectors at once. `sample(tap, k)` gives the input of the kth.
template <bool kCentred, int kVectors, class Sample>
HWY_INLINE void sum_taps(const float* weights, int count, const Sample& sample, Floats (&sums)[kVectors]) {
  Floats centres[kVectors];
  for (int k = 0; k < kVectors; ++k)
    sums[k] = splat<float>(0), centres[k] = kCentred ? sample(count / 2, k) : sums[k];
  for (int tap = 0; tap < count;) {
    Floats block[kVectors];
    for (int k = 0; k < kVectors; ++k) block[k] = splat<float>(0);
    for (const int end = std::min(count, tap + Resample::kBlock); tap < end; ++tap) {
      for (int k = 0; k < kVectors; ++k) {
        const Floats value = kCentred ? hn::Sub(sample(tap, k), centres[k]) : sample(tap, k);
        block[k] = hn::Add(block[k], hn::Mul(splat<float>(weights[tap]), value));
      }
    }
    for (int k = 0; k < kVectors; ++k) sums[k] = hn::Add(sums[k], block[k]);
  }
  for (int k = 0; k < kVectors; ++k)
    sums[k] = to_samples<float>(kCentred ? hn::Add(sums[k], centres[k]) : sums[k]);
}

/// With kAlphaChannels, the kernel reads u8 in pixels of so many channels, and weights their colour by alpha.
/// It then needs sums that are a single block.
template <class In, int kAlphaChannels = 0>
class ResampleDown final : public RowKernel {
 public:
  explicit ResampleDown(const Node& node)
      : op_(std::get<Resample>(node.operation)), channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    for (int top = 0; top < call.rows; top += kRows) {
      const Span made{call.y + top, call.y + std::min(top + kRows, call.rows)};
      if constexpr (std::is_same_v<In, uint8_t> && !kPremultiplies) {
        if (op_.unit != 0) {
          run_whole(call, made);
          continue;
        }
      }
      if (!op_.centred && op_.taps->longest <= Resample::kBlock) {
        run_together(call, made);
      } else if constexpr (!kPremultiplies) {
        auto run_row = &ResampleDown::run_alone<false>;
        if (op_.centred) run_row = &ResampleDown::run_alone<std::is_same_v<In, float>>;
        for (int y = made.begin; y < made.end; ++y) (this->*run_row)(call, y);
      }
    }
  }

 private:
  /// The output rows that are computed at once: as many as the registers hold sums for.
  static constexpr bool kPremultiplies = kAlphaChannels > 0;
  static constexpr int kRows = !IMGFILT_AVX512 ? 2 : kPremultiplies ? kPremultiplyingRows : 4;

  const In* input_row(const RowCall& call, int y) const {
    return call.row<In>(y - op_.taps->spans.begin()[call.y].begin);
  }

  /// A block of samples. If it premultiplies them, vector k has byte k of each word, which takes no shuffles.
  static IMGFILT_BLOCK_INLINE void load_block(const In* first, Block<float>& samples) {
    if constexpr (kPremultiplies) {
      const auto words = hn::BitCast(Tag<std::uint32_t>{}, unshuffle_blocks<4, true>(load_as<In>(first)));
      const auto byte = [](auto lanes) IMGFILT_LOOP_BODY {
        return hn::ConvertTo(Tag<float>{}, hn::BitCast(Tag<int32_t>{}, lanes));
      };
      const auto moved = [&](int k) IMGFILT_LOOP_BODY {
        return hn::TableLookupBytesOr0(
            words,
            hn::Add(hn::ShiftLeft<2>(hn::And(hn::Iota(Tag<std::uint32_t>{}, 0), splat<std::uint32_t>(3))),
                    splat<std::uint32_t>(0x80808000U + static_cast<unsigned>(k))));
      };
      samples[3] = byte(hn::ShiftRight<24>(words));
      samples[2] = hn::Mul(byte(moved(2)), samples[3]);
      samples[1] = byte(moved(1));
      samples[0] = hn::Mul(byte(hn::And(words, splat<std::uint32_t>(255))),
                           kAlphaChannels == 4 ? samples[3] : samples[1]);
      if (kAlphaChannels == 4) samples[1] = hn::Mul(samples[1], samples[3]);
    } else {
      for (int k = 0; k < kUnroll; ++k) samples[k] = load_as<float>(first + k * kCount);
    }
  }

  /// Undoes the order of `load_block`.
  static IMGFILT_BLOCK_INLINE void put_block(const RowWriter<float>& writer, Block<float>& sums, int index) {
    if constexpr (kPremultiplies) {
      const Tag<float> d;
      const Block<float> pairs = {
          hn::InterleaveLower(d, sums[0], sums[2]), hn::InterleaveLower(d, sums[1], sums[3]),
          hn::InterleaveUpper(d, sums[0], sums[2]), hn::InterleaveUpper(d, sums[1], sums[3])};
      for (int k = 0; k < kUnroll; k += 2) {
        sums[k] = hn::InterleaveLower(d, pairs[k], pairs[k + 1]);
        sums[k + 1] = hn::InterleaveUpper(d, pairs[k], pairs[k + 1]);
      }
    }
    for (auto& sum : sums) sum = std::is_integral_v<In> ? sum : to_samples<float>(sum);
    writer.put_all(sums, index);
  }

  /// Calls `body(index)` every kStep samples, and fetches the input rows that as many further output rows
  /// add.
  template <int kStep, class Body>
  HWY_INLINE void walk(const RowCall& call, Span made, const Body& body) const {
    const auto end_for = [&](int end) {
      return op_.taps->spans.begin()[std::min(end, op_.size.height) - 1].end -
             op_.taps->spans.begin()[call.y].begin;
    };
    const Span upcoming = Span{end_for(made.end), end_for(made.end + made.size())}.within(
        Span{0, op_.taps->longest}.moved(end_for(made.end)));
    for (int index = 0; index < call.width * channels_; index += kStep) {
      for (int row = upcoming.begin; row < upcoming.end; ++row)
        prefetch_bytes(call.row<In>(row) + index, kStep * sizeof(In));
      body(index);
    }
  }

  template <bool kCentred>
  HWY_NOINLINE void run_alone(const RowCall& call, int y) const {
    const RowWriter<float> writer(call, channels_, y - call.y);
    const Span span = op_.taps->spans.begin()[y];
    const float* weights = op_.taps->weights_of(y);
    const auto* const* rows =
        reinterpret_cast<const In* const*>(call.input) +
        ((op_.backwards ? span.end - 1 : span.begin) - op_.taps->spans.begin()[call.y].begin);
    const std::ptrdiff_t step = op_.backwards ? -1 : 1;
    walk<kUnroll * kCount>(call, {y, y + 1}, [&](int index) IMGFILT_LOOP_BODY {
      Block<float> sums;
      sum_taps<kCentred>(
          weights, span.size(),
          [&](int tap, int k)
              IMGFILT_LOOP_BODY { return load_as<float>(rows[tap * step] + index + k * kCount); },
          sums);
      writer.put_all(sums, index);
    });
  }

  /// An input row, and its weight for each output row.
  struct Tap {
    const In* row;
    int outputs;  // a bit for each output row that reads it
    float weights[kRows];
  };

  /// Several output rows share the cost of loading and converting each sample. Each sum is a single block.
  HWY_NOINLINE void run_together(const RowCall& call, Span made) {
    const Span read = op_.taps->read_by(made);
    taps_.clear();
    for (int y = read.begin; y < read.end; ++y) {
      Tap tap{input_row(call, y)};
      for (int output = made.begin; output < made.end; ++output) {
        const Span span = op_.taps->spans.begin()[output];
        if (!span.contains({y, y + 1})) continue;
        tap.outputs |= 1 << (output - made.begin);
        tap.weights[output - made.begin] =
            op_.taps->weights_of(output)[op_.backwards ? span.end - 1 - y : y - span.begin];
      }
      if (tap.outputs != 0) taps_.push_back(tap);
    }
    if (op_.backwards) std::ranges::reverse(taps_);
    const std::span<const Tap> taps = taps_;
    walk<kUnroll * kCount>(call, made, [&](int index) IMGFILT_LOOP_BODY {
      Block<float> sums[kRows];
#pragma GCC unroll 24
      for (int k = 0; k < kRows * kUnroll; ++k) sums[k / kUnroll][k % kUnroll] = splat<float>(0);
      for (const Tap& tap : taps) {
        Block<float> samples;
        load_block(tap.row + index, samples);
        // The processor cannot follow so many rows by itself.
        __builtin_prefetch(tap.row + index + 2 * kUnroll * kCount);
#pragma GCC unroll 6
        for (int y = 0; y < kRows; ++y) {
          if ((tap.outputs & 1 << y) == 0) continue;
          for (int k = 0; k < kUnroll; ++k)
            sums[y][k] = hn::Add(sums[y][k], hn::Mul(splat<float>(tap.weights[y]), samples[k]));
        }
      }
#pragma GCC unroll 6
      for (int y = 0; y < kRows; ++y) {
        if (y < made.size())
          put_block(RowWriter<float>(call, channels_, made.begin + y - call.y), sums[y], index);
      }
    });
  }

  struct Pair {
    const uint8_t* upper;
    const uint8_t* lower;
    int32_t weights[kRows];  // both, for each output row
  };

  void pair_rows(const RowCall& call, Span made) {
    const Span read = op_.taps->read_by(made);
    const auto row = [&](int y) { return input_row(call, std::min(y, read.end - 1)); };
    pairs_.clear();
    for (int y = read.begin; y < read.end; y += 2) {
      Pair& pair = pairs_.emplace_back(Pair{row(y), row(y + 1), {}});
      for (int output = made.begin; output < made.end; ++output) {
        const Span span = op_.taps->spans.begin()[output];
        const auto weight = [&](int at) {
          return span.contains({at, at + 1}) ? static_cast<int>(op_.taps->weights_of(output)[at - span.begin])
                                             : 0;
        };
        pair.weights[output - made.begin] = weight(y + 1) << 16 | (weight(y) & 0xFFFF);
      }
    }
  }

  /// Two input rows at a time: their samples side by side in 16 bits, times a pair of weights. Several output
  /// rows share the cost of putting them so.
  HWY_NOINLINE void run_whole(const RowCall& call, Span made) {
    pair_rows(call, made);
    const std::span<const Pair> pairs = pairs_;
    walk<kLanes<uint8_t>>(call, made, [&](int index) IMGFILT_LOOP_BODY {
      const Tag<uint16_t> d;
      // The even and the odd samples of the first eight in each block, and then those of the second eight.
      Block<int32_t> sums[kRows];
#pragma GCC unroll 16
      for (int k = 0; k < kRows * kUnroll; ++k) sums[k / kUnroll][k % kUnroll] = splat<int32_t>(0);
      for (const Pair& pair : pairs) {
        const auto upper = keep_in_register(hn::BitCast(d, load_as<uint8_t>(pair.upper + index)));
        const auto lower = keep_in_register(hn::BitCast(d, load_as<uint8_t>(pair.lower + index)));
        const auto first = hn::InterleaveLower(d, upper, lower);
        const auto second = hn::InterleaveUpper(d, upper, lower);
        const Block<uint16_t> samples = {hn::And(first, splat<uint16_t>(255)), hn::ShiftRight<8>(first),
                                         hn::And(second, splat<uint16_t>(255)), hn::ShiftRight<8>(second)};
#pragma GCC unroll 4
        for (int y = 0; y < kRows; ++y) {
          if (pair.weights[y] == 0) continue;
          const auto both = hn::BitCast(Tag<int16_t>{}, splat<int32_t>(pair.weights[y]));
          for (int k = 0; k < kUnroll; ++k)
            sums[y][k] = add_multiplied_pairs(sums[y][k], hn::BitCast(Tag<int16_t>{}, samples[k]), both);
        }
      }
#pragma GCC unroll 4
      for (int y = 0; y < kRows; ++y) {
        if (y < made.size())
          put_sums(RowWriter<float>(call, channels_, made.begin + y - call.y), sums[y], index);
      }
    });
  }

  IMGFILT_BLOCK_INLINE void put_sums(const RowWriter<float>& writer, const Block<int32_t>& sums,
                                     int index) const {
    const Tag<int32_t> d;
    const Block<int32_t> fours = {
        hn::InterleaveLower(d, sums[0], sums[1]), hn::InterleaveUpper(d, sums[0], sums[1]),
        hn::InterleaveLower(d, sums[2], sums[3]), hn::InterleaveUpper(d, sums[2], sums[3])};
    const Block<int32_t> mixed = {
        interleave_blocks<false>(fours[0], fours[2]), interleave_blocks<false>(fours[1], fours[3]),
        interleave_blocks<true>(fours[0], fours[2]), interleave_blocks<true>(fours[1], fours[3])};
    const Block<int32_t> ordered = {
        interleave_blocks<false>(mixed[0], mixed[1]), interleave_blocks<true>(mixed[0], mixed[1]),
        interleave_blocks<false>(mixed[2], mixed[3]), interleave_blocks<true>(mixed[2], mixed[3])};
    Block<float> values;
    for (int k = 0; k < kUnroll; ++k)
      values[k] = hn::Mul(hn::ConvertTo(Tag<float>{}, ordered[k]), splat<float>(op_.unit));
    writer.put_all(values, index);
  }

  const Resample& op_;
  int channels_;
  std::vector<Pair> pairs_;
  std::vector<Tap> taps_;
};

class ResampleAcross final : public RowKernel {
 public:
  explicit ResampleAcross(const Node& node)
      : op_(std::get<Resample>(node.operation)),
        channels_(node.input.channels()),
        capacity_(2 * channels_ * resample_columns(op_, kCount)),
        columns_(static_cast<std::size_t>(capacity_ + kCount) * sizeof(Floats), 1),
        sums_(static_cast<std::size_t>(channels_ * kCount) * sizeof(Floats), 1) {}

  void run(const RowCall& call) override {
    const Span* spans = op_.taps->spans.data() + call.x;
    float* columns = columns_.row<float>(0);
    for (int top = 0; top < call.rows; top += kCount) {
      Span held;  // the samples of each row that are transposed, from the first that the call reads
      for (int x = 0; x < call.width; x += kCount) {
        const int count = std::min(kCount, call.width - x);
        const Span needed{(spans[x].begin - spans[0].begin) * channels_,
                          (spans[x + count - 1].end - spans[0].begin) * channels_};
        // Moving what is still needed to the front keeps the buffer in the first-level cache.
        if (needed.end - held.begin > capacity_) {
          held.end = std::max(held.end, needed.begin);
          std::copy_n(columns + (needed.begin - held.begin) * kCount, (held.end - needed.begin) * kCount,
                      columns);
          held.begin = needed.begin;
        }
        for (; held.end < needed.end; held.end += kCount)
          take_columns(call, top, held.end, columns + held.size() * kCount);
        sum_pixels(call.x + x, count, columns + (needed.begin - held.begin) * kCount);
        put_pixels(call, top, x, count);
      }
    }
  }

 private:
  static HWY_INLINE void take_columns(const RowCall& call, int top, int first, float* to) {
    transpose([&](int y) IMGFILT_LOOP_BODY { return load_as<float>(call.row<float>(top + y) + first); },
              [&](int k, Floats column)
                  IMGFILT_LOOP_BODY { hn::Store(column, Tag<float>{}, to + k * kCount); });
  }

  void sum_pixels(int x, int count, const float* columns) {
    const auto with = [&]<int kChannels>(std::integral_constant<int, kChannels> all, auto step) HWY_ATTR {
      for (int first = 0; first < step; first += all) {
        op_.centred ? sum_pixels<kChannels, true>(x, count, columns, first, step)
                    : sum_pixels<kChannels, false>(x, count, columns, first, step);
      }
    };
    const auto together = [&](auto channels) HWY_ATTR { with(channels, channels); };
    if (channels_ == 2) return together(std::integral_constant<int, 2>());
    if (channels_ == 3) return together(std::integral_constant<int, 3>());
    if (channels_ == 4) return together(std::integral_constant<int, 4>());
    with(std::integral_constant<int, 1>(), channels_);
  }

  /// For kChannels from `channel` on, in pixels of `step`. `columns` starts with the first sample that pixel
  /// x reads.
  template <int kChannels, bool kCentred, class Step>
  HWY_NOINLINE void sum_pixels(int x, int count, const float* columns, int channel, Step step) {
    const Span* spans = op_.taps->spans.data() + x;
    float* all = sums_.row<float>(0) + channel * kCount;
    const std::ptrdiff_t stride = (op_.backwards ? -kCount : kCount) * step;
    for (int pixel = 0; pixel < count; ++pixel) {
      const int start = op_.backwards ? spans[pixel].end - 1 : spans[pixel].begin;
      const float* first = columns + ((start - spans[0].begin) * step + channel) * kCount;
      Floats sums[kChannels];
      sum_taps<kCentred>(
          op_.taps->weights_of(x + pixel), spans[pixel].size(),
          [&](int tap, int c) IMGFILT_LOOP_BODY { return load_as<float>(first + tap * stride + c * kCount); },
          sums);
      for (int c = 0; c < kChannels; ++c) hn::Store(sums[c], Tag<float>{}, all + (pixel * step + c) * kCount);
    }
  }

  HWY_INLINE void put_pixels(const RowCall& call, int top, int x, int count) {
    const float* sums = sums_.row<float>(0);
    for (int first = 0; first < count * channels_; first += kCount) {
      alignas(64) float rows[kCount][kCount];
      transpose([&](int k) IMGFILT_LOOP_BODY { return load_as<float>(sums + (first + k) * kCount); },
                [&](int y, Floats row) IMGFILT_LOOP_BODY { hn::Store(row, Tag<float>{}, rows[y]); });
      for (int y = 0; y < std::min(kCount, call.rows - top); ++y)
        RowWriter<float>(call, channels_, top + y).put(load_as<float>(rows[y]), x * channels_ + first);
    }
  }

  const Resample& op_;
  int channels_;
  int capacity_;  // of `columns_`, in samples of a row
  RowBuffer columns_;
  RowBuffer sums_;  // a vector for each sample of kCount pixels
};

}  // namespace

std::unique_ptr<RowKernel> make_resample(const Node& node, int /*max_width*/) {
  if (std::get<Resample>(node.operation).axis == Axis::x) return std::make_unique<ResampleAcross>(node);
  return with_file_sample_type(node.input.type, [&]<class In>(In) -> std::unique_ptr<RowKernel> {
    return std::make_unique<ResampleDown<In>>(node);
  });
}

std::unique_ptr<RowKernel> make_premultiplying_resample(const Node& node, int /*max_width*/) {
  if (node.input.channels() == 2) return std::make_unique<ResampleDown<uint8_t, 2>>(node);
  return std::make_unique<ResampleDown<uint8_t, 4>>(node);
}

Stage stage_for_resample(const Node& node, const Resample& op) {
  constexpr int kMostLanes = 16;
  const auto taps = static_cast<std::size_t>(op.taps->longest);
  if (op.axis == Axis::y) {
    return {.make_kernel = make_resample,
            .algorithm = op.unit != 0 ? "pairs of rows, 16 into 32 bits" : "taps in f32 lanes",
            .nanoseconds = (op.unit != 0 ? 0.02 : 0.06) * op.taps->longest,
            .rows_per_call = op.unit != 0 || (!op.centred && op.taps->longest <= Resample::kBlock) ? 4 : 1,
            .scratch_bytes = 256 * taps};
  }
  if (op.unit != 0) {
    return {.make_kernel = cpu::make_whole_across,
            .algorithm = "pairs of pixels, 16 into 32 bits",
            .nanoseconds = 0.04 * op.taps->longest,
            .rows_per_call = kWholeAcrossRows,
            .scratch_bytes = 4 * (taps + 4) * op.taps->spans.size()};
  }
  const auto columns = static_cast<std::size_t>(resample_columns(op, kMostLanes)) + kMostLanes;
  return {.make_kernel = make_resample,
          .algorithm = "taps in f32 lanes, on transposed rows",
          .nanoseconds = 0.05 * op.taps->longest + 0.2 * (op.scale + 1),
          .rows_per_call = kMostLanes,
          .scratch_bytes = (2 * columns + kMostLanes) * kMostLanes * node.input.pixel_bytes()};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_premultiplying_resample)
IMGFILT_EXPORT_STAGE(Resample, stage_for_resample)
