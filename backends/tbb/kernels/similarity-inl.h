// Highway includes this once for each instruction set.
#if defined(IMGFILT_SIMILARITY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_SIMILARITY_INL_H
#undef IMGFILT_SIMILARITY_INL_H
#else
#define IMGFILT_SIMILARITY_INL_H
#endif

#include "backends/tbb/kernels/rows-inl.h"

// What the kernels of a SimilarityMean share. Rows are kept as floats, a channel to a plane. Two pixels have
// one weight, so each row is compared only with itself and the rows below. It adds each weighted difference
// to its own sums, and then to the sums that wait for the other row.
HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

using Floats = Vector<float>;

/// `SimilarityWeight::of` on every lane. Each step is taken for the whole block, since a processor cannot
/// look far enough ahead to overlap such long chains by itself. Exponents of bytes are never NaN.
template <bool kIsBytes>
IMGFILT_BLOCK_INLINE void exponents_to_weights(Block<float>& values) {
  using Weight = SimilarityWeight;
  const Tag<float> d;
  const Tag<int32_t> di;
  const Floats cutoff = splat<float>(Weight::kCutoff);
  const auto fraction = splat<int32_t>(Weight::kFraction);
  Block<int32_t> bits;
  Block<float> m;
  for (int k = 0; k < kUnroll; ++k)
    bits[k] = truncate_in_range(kIsBytes ? hn::Max(values[k], cutoff)
                                         : hn::IfThenElseZero(hn::Gt(values[k], cutoff), values[k]));
  for (int k = 0; k < kUnroll; ++k)
    m[k] = hn::BitCast(d, hn::OrAnd(splat<int32_t>(Weight::kOneBits), bits[k], fraction));
  const auto scaled = [&](Floats power, int k) IMGFILT_LOOP_BODY {
    return hn::Add(hn::BitCast(di, power), hn::AndNot(fraction, bits[k]));
  };
  if constexpr (kIsBytes) {
    for (Floats& one : m) one = keep_in_register(hn::Mul(one, one));
    for (Floats& one : m) one = keep_in_register(hn::Add(one, splat<float>(2)));
    for (int k = 0; k < kUnroll; ++k)
      values[k] = hn::BitCast(d, hn::And(scaled(m[k], k), splat<int32_t>(Weight::kShortBits)));
  } else {
    constexpr auto kTerms = Weight::terms();
    Block<float> powers;
    for (Floats& one : m) one = hn::Sub(one, splat<float>(1));
    for (Floats& power : powers) power = splat<float>(kTerms[0]);
#pragma GCC unroll 4
    for (std::size_t term = 1; term < kTerms.size(); ++term) {
      for (int k = 0; k < kUnroll; ++k)
        powers[k] = keep_in_register(hn::Add(hn::Mul(powers[k], m[k]), splat<float>(kTerms[term])));
    }
    for (int k = 0; k < kUnroll; ++k)
      values[k] = hn::IfThenElseZero(hn::Gt(values[k], cutoff), hn::BitCast(d, scaled(powers[k], k)));
  }
}

/// The rows and their sums. It is not a template, so that its many conversions are compiled once.
class SimilarityRows {
 public:
  SimilarityRows(const Node& node, const SimilarityMean& op, int max_width)
      : op_(op),
        format_(node.input),
        halo_(node.halo().x),
        margin_(similarity_margin(halo_)),
        pitch_(round_up(max_width + 2 * margin_, 32) + 16),
        held_(2 * halo_ - op.radius + 2),
        planes_(bytes_of(held_ * (op.channels + 1)), 1),
        sums_(bytes_of((op.radius + 1) * (op.channels + 1)), 1),
        stored_(bytes_of(kMaxChannels), 1) {}

  std::ptrdiff_t pitch() const { return pitch_; }
  int margin() const { return margin_; }
  std::size_t bytes_of(int planes) const {
    return sizeof(float) * static_cast<std::size_t>(planes) * static_cast<std::size_t>(pitch_);
  }

  /// Column 0 of the first plane. After the channels comes one that is 1 where the pixel is visible, or for
  /// the sums, the total weight.
  float* samples(int y) { return in_ring(planes_, y, held_); }
  float* sums(int y) { return in_ring(sums_, y, op_.radius + 1); }

  HWY_NOINLINE void take_row(const RowCall& call, int dy) {
    float* to = samples(call.y + dy) - halo_;
    const int count = call.width + 2 * halo_;
    if (format_.type == SampleType::u8) return split(call.row<uint8_t>(dy), count, to);
    if (format_.type == SampleType::u16) return split(call.row<uint16_t>(dy), count, to);
    split(call.row<float>(dy), count, to);
  }

  void clear_sums(int y, int width) {
    for (int c = 0; c <= op_.channels; ++c) std::fill_n(sums(y) + c * pitch_, width, 0.0F);
  }

  HWY_NOINLINE void put_means(const RowCall& call) {
    if (format_.type == SampleType::u8) return join<uint8_t>(call);
    format_.type == SampleType::u16 ? join<uint16_t>(call) : join<float>(call);
  }

 private:
  float* in_ring(RowBuffer& ring, int y, int rows) const {
    return ring.row<float>(0) + map_border(Border::wrap, y, rows) * (op_.channels + 1) * pitch_ + margin_;
  }

  template <class Sample>
  HWY_INLINE void split(const Sample* row, int count, float* to) {
    const std::ptrdiff_t pitch = pitch_;
    const int channels = op_.channels;
    auto* planes = stored_.row<Sample>(0);
    split_channels(row - halo_ * format_.channels(), format_.channels(), count, planes, pitch);
    for (int c = 0; c < channels; ++c) {
      for (int x = 0; x < count; x += kLanes<float>)
        hn::StoreU(load_as<float>(planes + c * pitch + x), Tag<float>{}, to + c * pitch + x);
    }
    for (int x = 0; op_.skips_transparent && x < count; x += kLanes<float>)
      hide(hn::Eq(load_as<float>(planes + channels * pitch + x), splat<float>(0)), to + x);
    if (op_.skips_voids) hide_voids(count, to);
  }

  HWY_NOINLINE void hide_voids(int count, float* pixels) const {
    const Floats nodata = splat<float>(op_.nodata);
    const bool is_marked_by_nan = is_nan(op_.nodata);
    for (int x = 0; x < count; x += kLanes<float>) {
      auto has_void = hn::FirstN(Tag<float>{}, 0);
      for (int c = 0; c < op_.channels; ++c) {
        const Floats samples = load_as<float>(pixels + c * pitch_ + x);
        has_void = hn::Or(has_void, is_marked_by_nan ? hn::IsNaN(samples) : hn::Eq(samples, nodata));
      }
      hide(has_void, pixels + x);
    }
  }

  /// Makes the hidden pixels black, and fills the plane that says which are visible.
  HWY_INLINE void hide(hn::Mask<Tag<float>> is_hidden, float* pixels) const {
    for (int c = 0; c < op_.channels; ++c, pixels += pitch_)
      hn::StoreU(hn::IfThenZeroElse(is_hidden, load_as<float>(pixels)), Tag<float>{}, pixels);
    hn::StoreU(hn::IfThenZeroElse(is_hidden, splat<float>(1)), Tag<float>{}, pixels);
  }

  template <class Sample>
  HWY_INLINE void join(const RowCall& call) {
    const std::ptrdiff_t pitch = pitch_;
    const int all = format_.channels();
    const int channels = op_.channels;
    const int width = call.width;
    const bool skips_pixels = op_.skips_pixels();
    const float* sum = sums(call.y);
    const float* own = samples(call.y);
    const Floats own_weight = splat<float>(SimilarityWeight::of<Sample>(0));
    auto* planes = stored_.row<Sample>(0);
    if (all > channels || skips_pixels) split_channels(call.row<Sample>(0), all, width, planes, pitch);
    for (int x = 0; x < width; x += kLanes<float>) {
      const Floats scale =
          hn::Div(splat<float>(1), hn::Add(load_as<float>(sum + channels * pitch + x), own_weight));
      for (std::ptrdiff_t at = x; at < channels * pitch; at += pitch) {
        const Floats centre = load_as<float>(own + at);
        Floats mean = sizeof(Sample) == 1
                          ? hn::Mul(hn::Add(load_as<float>(sum + at), hn::Mul(own_weight, centre)), scale)
                          : hn::Add(centre, hn::Mul(load_as<float>(sum + at), scale));
        if (skips_pixels)
          mean = hn::IfThenElse(hn::Eq(load_as<float>(own + channels * pitch + x), splat<float>(0)),
                                load_as<float>(planes + at), mean);
        hn::StoreU(to_samples<Sample>(mean), hn::Rebind<Sample, Tag<float>>{}, planes + at);
      }
    }
    join_channels(planes, pitch, all, width, reinterpret_cast<Sample*>(call.output[0]));
  }

  SimilarityMean op_;
  PixelFormat format_;
  int halo_;
  int margin_;
  int pitch_;
  int held_;
  RowBuffer planes_;
  RowBuffer sums_;
  RowBuffer stored_;  // the planes of a row in its own sample type
};

/// Neighbours in one row, side by side, and their weights.
struct Neighbours {
  const float* samples;  // of the first
  const float* weights;
  std::ptrdiff_t weight_step;  // from one neighbour's to the next
  int count;
};

/// Adds the neighbours to a row's sums. For bytes the product is exact, so a fused multiply-add rounds as the
/// definition does.
template <int kChannels, bool kIsBytes>
HWY_NOINLINE void add_neighbours(const Neighbours near, const float* own, float* row_sums,
                                 std::ptrdiff_t pitch, Span columns) {
  constexpr int kCount = kLanes<float>;
  for (std::ptrdiff_t x = columns.begin; x < columns.end; x += 2 * kCount) {
    Floats sums[2][kChannels + 1];
#pragma GCC unroll 10
    for (int i = 0; i < 2 * kChannels + 2; ++i)
      sums[i % 2][i / 2] = load_as<float>(row_sums + i / 2 * pitch + x + i % 2 * kCount);
    const float* weights = near.weights + x;
    for (const float *other = near.samples + x, *end = other + near.count; other < end;
         ++other, weights += near.weight_step) {
#pragma GCC unroll 2
      for (int k = 0; k < 2; ++k) {
        const Floats weight = keep_in_register(load_as<float>(weights + k * kCount));
        for (int c = 0; c < kChannels; ++c) {
          const Floats sample = load_as<float>(other + c * pitch + k * kCount);
          sums[k][c] =
              kIsBytes ? hn::MulAdd(weight, sample, sums[k][c])
                       : hn::Add(sums[k][c],
                                 hn::Mul(weight,
                                         hn::Sub(sample, load_as<float>(own + c * pitch + x + k * kCount))));
        }
        sums[k][kChannels] = hn::Add(sums[k][kChannels], weight);
      }
    }
#pragma GCC unroll 10
    for (int i = 0; i < 2 * kChannels + 2; ++i)
      hn::Store(sums[i % 2][i / 2], Tag<float>{}, row_sums + i / 2 * pitch + x + i % 2 * kCount);
  }
}

/// `Measure` says how alike two pixels are. `took_row` follows the arrival of each input row, `compare_rows`
/// comes before a piece of one row is weighed against another, and `exponents(dx).fill` then gives a block.
template <class Op, class Measure, int kChannels, bool kIsBytes>
class SimilarityKernel final : public RowKernel {
 public:
  SimilarityKernel(const Node& node, int max_width)
      : op_(std::get<Op>(node.operation)),
        rows_(node, op_, max_width),
        measure_(op_, rows_),
        weights_(rows_.bytes_of(2 * op_.radius + 1), 1) {
    for (int dy = 0; dy <= op_.radius; ++dy) reaches_.push_back(op_.reach(dy));
  }

  void run(const RowCall& call) override {
    const int halo = op_.halo().y;
    for (int dy = call.restart ? -halo : halo; dy <= halo; ++dy) {
      rows_.take_row(call, dy);
      measure_.took_row(call.y + dy, call.width);
      // The rows above a band are weighed only against those in it.
      const int row = dy - halo;
      if (row < -op_.radius) continue;
      rows_.clear_sums(call.y + row + op_.radius, call.width);
      for (int down = -row; down <= op_.radius; ++down)
        pair_rows(call.y + row, down, call.width, call.restart && down == -row);
    }
    if (call.upcoming != nullptr) prefetch_bytes(call.upcoming[0], call.width * kChannels);
    rows_.put_means(call);
  }

 private:
  static constexpr int kCount = kLanes<float>;

  /// The weights are made a piece at a time, and used while they are in the first-level cache.
  void pair_rows(int y, int dy, int width, bool is_first) {
    const int reach = reaches_.begin()[dy];
    const int first = first_step(reach, dy);
    const int count = reach - first + 1;
    const int overhang = round_up(reach, 2 * kCount);
    const int piece = reach > 4 ? 128 : 256;
    const std::ptrdiff_t pitch = rows_.pitch();
    const float* upper = rows_.samples(y);
    const float* lower = rows_.samples(y + dy);
    float* upper_sums = rows_.sums(y);
    float* lower_sums = rows_.sums(y + dy);
    float* weights = weights_.row<float>(0) + rows_.margin();
    for (int x = -overhang; x < width + overhang; x += piece) {
      const Span columns{x, std::min(x + piece, width + overhang)};
      measure_.compare_rows(y, dy, columns, x == -overhang, is_first);
      for (int dx = first; dx <= reach; ++dx)
        weigh(dx, columns, upper + kChannels * pitch, lower + kChannels * pitch + dx,
              weights + (dx - first) * pitch);
      add_neighbours<kChannels, kIsBytes>({lower + first, weights, pitch, count}, upper, upper_sums, pitch,
                                          columns.within({0, width}));
      add_neighbours<kChannels, kIsBytes>(
          {upper - reach, weights + (count - 1) * pitch - reach, 1 - pitch, count}, lower, lower_sums, pitch,
          columns.moved(-overhang).within({0, width}));
    }
  }

  HWY_INLINE void weigh(int dx, Span columns, const float* visible, const float* other_visible,
                        float* weights) const {
    const bool skips_pixels = op_.skips_pixels();
    const auto exponents = measure_.exponents(dx);
    for (std::ptrdiff_t x = columns.begin; x < columns.end; x += kUnroll * kCount) {
      Block<float> values;
      exponents.fill(values, x);
      exponents_to_weights<kIsBytes>(values);
      if (skips_pixels) {
        for (int k = 0; k < kUnroll; ++k)
          values[k] = hn::Mul(values[k], hn::Mul(load_as<float>(visible + x + k * kCount),
                                                 load_as<float>(other_visible + x + k * kCount)));
      }
      for (int k = 0; k < kUnroll; ++k) hn::Store(values[k], Tag<float>{}, weights + x + k * kCount);
    }
  }

  const Op& op_;
  SimilarityRows rows_;
  Measure measure_;
  std::vector<int> reaches_;
  RowBuffer weights_;  // a plane for each step across
};

template <class Op, template <int, bool> class Measure, int kChannels = kMaxChannels>
std::unique_ptr<RowKernel> make_similarity_kernel(const Node& node, int max_width) {
  if constexpr (kChannels > 1) {
    if (std::get<Op>(node.operation).channels < kChannels)
      return make_similarity_kernel<Op, Measure, kChannels - 1>(node, max_width);
  }
  if (node.input.type == SampleType::u8)
    return std::make_unique<SimilarityKernel<Op, Measure<kChannels, true>, kChannels, true>>(node, max_width);
  return std::make_unique<SimilarityKernel<Op, Measure<kChannels, false>, kChannels, false>>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
