// Highway includes this once for each instruction set.
#if defined(IMGFILT_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_ROWS_INL_H
#undef IMGFILT_ROWS_INL_H
#else
#define IMGFILT_ROWS_INL_H
#endif

#include <stdexcept>

#include "backends/tbb/kernels/kernels.h"
#include "backends/tbb/row_buffer.h"
#include "core/base/vectors/intrinsics-inl.h"

// Walking a row in vectors: loading, converting, prefetching and storing.
HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

/// Vectors that a kernel keeps in flight, to hide latencies and to share its loop's overhead.
inline constexpr int kUnroll = 4;

template <class Lane>
using Block = Vector<Lane>[kUnroll];

/// Stores vectors into an output row, from left to right, and drops the lanes past its end.
template <class Sample>
class RowWriter {
 public:
  RowWriter(const RowCall& call, int channels, int row = 0)
      : row_(reinterpret_cast<Sample*>(call.output[row])),
        count_(call.width * channels),
        half_line_(call.stream ? reinterpret_cast<Sample*>(call.half_lines) + row * kHalfLine : nullptr) {}

  /// `index` is a multiple of the vector's lanes.
  template <class V>
  HWY_INLINE void put(V samples, int index) const {
    const hn::DFromV<V> d;
    constexpr int kCount = static_cast<int>(hn::MaxLanes(d));
    if (HWY_UNLIKELY(index + kCount > count_)) {
      if (index < count_) put_tail(samples, index);
    } else if (kCanStream<V> && half_line_ != nullptr) {
      if constexpr (kCount == kHalfLine) {
        stream_half_line(samples, index);
      } else if constexpr (kCanStream<V>) {
        hn::Stream(samples, d, row_ + index);
      }
    } else {
      hn::StoreU(samples, d, row_ + index);
    }
  }

  /// Vectors that follow each other. With one test for all, they stay in registers.
  template <class V, std::size_t kVectors>
  IMGFILT_BLOCK_INLINE void put_all(const V (&vectors)[kVectors], int index) const {
    const hn::DFromV<V> d;
    constexpr std::size_t kCount = hn::MaxLanes(d);
    if (HWY_UNLIKELY(index + static_cast<int>(kVectors * kCount) > count_)) {
      Sample lanes[kVectors * kCount];
      for (std::size_t k = 0; k < kVectors; ++k) hn::StoreU(vectors[k], d, lanes + k * kCount);
#pragma GCC unroll 1
      for (int at = 0; index + at < count_; at += static_cast<int>(kCount))
        put(hn::LoadU(d, lanes + at), index + at);
    } else if (kCanStream<V> && half_line_ != nullptr) {
      if constexpr (kCount == kHalfLine && kVectors % 2 == 1) {
        for (std::size_t k = 0; k < kVectors; ++k)
          stream_half_line(vectors[k], index + static_cast<int>(k * kCount));
      } else if constexpr (kCanStream<V>) {
        for (std::size_t k = 0; k < kVectors; ++k) hn::Stream(vectors[k], d, row_ + index + k * kCount);
      }
    } else {
      for (std::size_t k = 0; k < kVectors; ++k) hn::StoreU(vectors[k], d, row_ + index + k * kCount);
    }
  }

  int count() const { return count_; }

 private:
  template <class V>
  static constexpr bool kCanStream = hn::MaxLanes(hn::DFromV<V>{}) * sizeof(Sample) >= 16;

  static constexpr int kHalfLine = kRowAlignment / 2 / sizeof(Sample);

  /// Some processors send a line to memory in pieces, at a third of the speed, unless its halves are stored
  /// one right after the other. So the first half waits for the second.
  template <class V>
  HWY_INLINE void stream_half_line(V samples, int index) const {
    const hn::DFromV<V> d;
    if ((index & kHalfLine) == 0)
      return hn::Store(samples, d, index + 2 * kHalfLine <= count_ ? half_line_ : row_ + index);
    hn::Stream(hn::Load(d, half_line_), d, row_ + index - kHalfLine);
    hn::Stream(samples, d, row_ + index);
  }

  // No call to memcpy: one would make the compiler save every vector register around the hot loop.
  template <class V>
  HWY_INLINE void put_tail(V samples, int index) const {
    const hn::DFromV<V> d;
    if constexpr (IMGFILT_AVX512) {
      hn::BlendedStore(samples, hn::FirstN(d, static_cast<std::size_t>(count_ - index)), d, row_ + index);
    } else {
      Sample lanes[hn::MaxLanes(d)];
      hn::StoreU(samples, d, lanes);
      volatile Sample* out = row_ + index;
#pragma GCC unroll 1
      for (int lane = 0; lane < count_ - index; ++lane) out[lane] = lanes[lane];
    }
  }

  Sample* row_;
  int count_;
  Sample* half_line_;  // null unless the row streams
};

HWY_INLINE void prefetch_bytes(const void* first, int bytes) {
  // Prefetch into the second-level cache, which can have more misses in flight than the first.
  constexpr int kLine = 64;
  for (int line = 0; line < bytes; line += kLine)
    __builtin_prefetch(static_cast<const char*>(first) + line, 0, 2);
}

/// Calls `body(index)` every kStep samples, and fetches the upcoming rows at the same pace.
template <class In, int kStep, int kRows = 1, class Body>
HWY_INLINE void for_each_step(const RowCall& call, int count, const Body& body) {
  const std::byte* const* upcoming = call.rows == kRows ? call.upcoming : nullptr;
  for (int index = 0; index < count; index += kStep) {
    if (upcoming != nullptr) {
      for (int row = 0; row < kRows; ++row)
        prefetch_bytes(reinterpret_cast<const In*>(upcoming[row]) + index, kStep * sizeof(In));
    }
    body(index);
  }
}

/// Copies `count` samples from one spacing to another.
template <class Sample>
HWY_NOINLINE void copy_spaced(const Sample* from, std::ptrdiff_t from_step, int count, Sample* to,
                              std::ptrdiff_t to_step) {
  for (int x = 0; x < count; ++x) to[x * to_step] = from[x * from_step];
}

/// Copies `count` pixels into a plane for each channel. It may read and write whole vectors.
template <class Sample>
HWY_NOINLINE void split_channels(const Sample* pixels, int channels, int count, Sample* planes,
                                 std::ptrdiff_t pitch) {
  const Tag<Sample> d;
  if (channels > kMaxChannels) {
    for (int c = 0; c < channels; ++c) copy_spaced(pixels + c, channels, count, planes + c * pitch, 1);
    return;
  }
  for (int x = 0; x < count; x += kLanes<Sample>, pixels += kLanes<Sample> * channels) {
    const auto put = [&](auto... each) IMGFILT_LOOP_BODY {
      Sample* to = planes + x - pitch;
      (hn::StoreU(each, d, to += pitch), ...);
    };
    Vector<Sample> v0, v1, v2, v3;
    switch (channels) {
      case 1: put(hn::LoadU(d, pixels)); break;
      case 2: hn::LoadInterleaved2(d, pixels, v0, v1), put(v0, v1); break;
      case 3: hn::LoadInterleaved3(d, pixels, v0, v1, v2), put(v0, v1, v2); break;
      default: hn::LoadInterleaved4(d, pixels, v0, v1, v2, v3), put(v0, v1, v2, v3);
    }
  }
}

/// The inverse of `split_channels`, for up to four channels. It writes exactly `count` pixels.
template <class Sample>
HWY_NOINLINE void join_channels(const Sample* planes, std::ptrdiff_t pitch, int channels, int count,
                                Sample* pixels) {
  const Tag<Sample> d;
  Sample tail[kMaxChannels * kLanes<Sample>];
  for (int x = 0; x < count; x += kLanes<Sample>, pixels += kLanes<Sample> * channels) {
    const auto plane = [&](int c) IMGFILT_LOOP_BODY { return hn::LoadU(d, planes + c * pitch + x); };
    Sample* to = x + kLanes<Sample> <= count ? pixels : tail;
    if (channels == 1) hn::StoreU(plane(0), d, to);
    if (channels == 2) hn::StoreInterleaved2(plane(0), plane(1), d, to);
    if (channels == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, to);
    if (channels == 4) hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, to);
    if (to == tail) std::copy_n(tail, (count - x) * channels, pixels);
  }
}

/// Adds 0.5 and clamps to 0..white, ready for truncation. NaN becomes 0.
template <class Sample, class V>
HWY_INLINE V raised_and_clamped(V value) {
  using Real = hn::TFromV<V>;
  const V raised = hn::Add(value, splat<Real>(0.5));
  return hn::IfThenElseZero(hn::Gt(raised, splat<Real>(0)), hn::Min(raised, splat<Real>(kWhite<Sample>)));
}

/// `to_sample` on every lane of an f32 or f64 vector.
template <class Sample, class V>
HWY_INLINE auto to_samples(V value) {
  using Real = hn::TFromV<V>;
  const hn::Rebind<Sample, Tag<Real>> d;
  if constexpr (std::is_floating_point_v<Sample>) {
    hn::Vec<decltype(d)> result;
    if constexpr (std::is_same_v<Sample, Real>) {
      result = value;
    } else {
      result = narrow_to_float(value);
    }
    return hn::IfThenElse(hn::Eq(result, result), result, hn::Set(d, kCanonicalNan<Sample>));
  } else if constexpr (std::is_signed_v<Sample>) {
    return hn::DemoteTo(d, value);
  } else {
    const V clamped = raised_and_clamped<Sample>(value);
    if constexpr (std::is_same_v<Real, float>) {
      return hn::DemoteTo(d, truncate_in_range(clamped));
    } else {
      return hn::DemoteTo(d, hn::DemoteTo(hn::Rebind<int32_t, Tag<Real>>{}, clamped));
    }
  }
}

/// Stores a block as u8 or u16, in whole vectors.
template <class Sample>
IMGFILT_BLOCK_INLINE void put_clamped(const RowWriter<Sample>& writer, const Block<int32_t>& values,
                                      int index) {
  if constexpr (std::is_same_v<Sample, uint8_t>) {
    const auto packed = pack_blocks<Sample>(pack_blocks<int16_t>(values[0], values[1]),
                                            pack_blocks<int16_t>(values[2], values[3]));
    writer.put(unshuffle_blocks<4>(packed), index);
  } else {
    writer.put(unshuffle_blocks<2>(pack_blocks<Sample>(values[0], values[1])), index);
    writer.put(unshuffle_blocks<2>(pack_blocks<Sample>(values[2], values[3])), index + kLanes<Sample>);
  }
}

/// `to_samples` of two vectors of f64, as one of f32.
HWY_INLINE Vector<float> to_floats(Vector<double> first, Vector<double> second) {
  return to_samples<float>(hn::Combine(Tag<float>{}, narrow_to_float(second), narrow_to_float(first)));
}

/// Stores `to_samples` of a block of f32 or f64.
template <class Sample, class V>
IMGFILT_BLOCK_INLINE void put_samples(const RowWriter<Sample>& writer, const V (&values)[kUnroll],
                                      int index) {
  if constexpr (std::is_same_v<V, Vector<float>> && std::is_integral_v<Sample>) {
    Block<int32_t> whole;
    for (int k = 0; k < kUnroll; ++k) whole[k] = truncate_in_range(raised_and_clamped<Sample>(values[k]));
    put_clamped(writer, whole, index);
  } else if constexpr (std::is_same_v<V, Vector<double>> && std::is_same_v<Sample, float>) {
    const Vector<float> floats[] = {to_floats(values[0], values[1]), to_floats(values[2], values[3])};
    writer.put_all(floats, index);
  } else if constexpr (std::is_same_v<V, Vector<double>> && std::is_unsigned_v<Sample>) {
    const auto whole = [&](int k) IMGFILT_LOOP_BODY {
      const hn::Half<Tag<int32_t>> half;
      return hn::Combine(Tag<int32_t>{}, hn::DemoteTo(half, raised_and_clamped<Sample>(values[k + 1])),
                         hn::DemoteTo(half, raised_and_clamped<Sample>(values[k])));
    };
    const auto words = unshuffle_blocks<2>(
        pack_blocks<std::conditional_t<sizeof(Sample) == 1, int16_t, uint16_t>>(whole(0), whole(2)));
    if constexpr (std::is_same_v<Sample, uint16_t>) writer.put(words, index);
    if constexpr (std::is_same_v<Sample, uint8_t>)
      writer.put(hn::DemoteTo(hn::Half<Tag<uint8_t>>{}, words), index);
  } else {
    decltype(to_samples<Sample>(values[0])) samples[kUnroll];
    for (int k = 0; k < kUnroll; ++k) samples[k] = to_samples<Sample>(values[k]);
    writer.put_all(samples, index);
  }
}

/// Writes `sample_at(index)`, a vector of kCount samples, along the row.
template <class In, class Out, int kCount, class SampleAt>
HWY_INLINE void map_samples(const RowCall& call, int channels, const SampleAt& sample_at) {
  constexpr int kStep = std::max<int>(kCount, 64 / sizeof(In));
  const RowWriter<Out> writer(call, channels);
  for_each_step<In, kStep>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
    for (int at = index; at < index + kStep; at += kCount) writer.put(sample_at(at), at);
  });
}

/// Rounds `value_at(index)`, a vector of Real, into the samples along the row.
template <class In, class Out, class Real, class ValueAt>
HWY_INLINE void map_values(const RowCall& call, int channels, const ValueAt& value_at) {
  const RowWriter<Out> writer(call, channels);
  for_each_step<In, kUnroll * kLanes<Real>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
    Block<Real> values;
#pragma GCC unroll 4
    for (int k = 0; k < kUnroll; ++k) values[k] = value_at(index + k * kLanes<Real>);
    put_samples(writer, values, index);
  });
}

/// `table[index]` where the index is below 16, and else 0.
HWY_INLINE Vector<uint8_t> look_up_first_16(const uint8_t* table, Vector<uint8_t> indices) {
  // An index whose top bit is set gives 0, and the addition sets it from 16 on.
  const auto places = hn::And(hn::SaturatedAdd(indices, splat<uint8_t>(0x70)), splat<uint8_t>(0x8F));
  return hn::TableLookupBytesOr0(hn::LoadDup128(Tag<uint8_t>{}, table), places);
}

/// The lanes that hold alpha, in a vector of samples from `index` on. Pixels have 2 or 4 channels.
template <class Lane>
HWY_INLINE auto is_alpha_lane(int index, int channels) {
  using Index = hwy::MakeSigned<Lane>;
  const auto last = splat<Index>(channels - 1);
  const auto lanes = hn::Iota(Tag<Index>{}, kLanes<Lane> == 2 ? index : 0);
  return hn::RebindMask(Tag<Lane>{}, hn::Eq(hn::And(lanes, last), last));
}

/// For each lane of a vector of whole pixels, the lane of its alpha.
template <class Lane>
HWY_INLINE auto alpha_indices(int channels) {
  using Index = hwy::MakeSigned<Lane>;
  return hn::IndicesFromVec(Tag<Lane>{}, hn::Or(hn::Iota(Tag<Index>{}, 0), splat<Index>(channels - 1)));
}

/// `flip_if_negative` on every lane.
template <class V>
HWY_INLINE V flip_negative_lanes(V bits) {
  return hn::Xor(bits,
                 hn::And(hn::BroadcastSignBit(bits), splat<hn::TFromV<V>>(hwy::LimitsMax<hn::TFromV<V>>())));
}

/// Makes `Kernel<In, Out>` for the node's sample types.
template <class Op, template <class, class> class Kernel>
std::unique_ptr<RowKernel> make_typed_kernel(const Node& node, int /*max_width*/) {
  std::unique_ptr<RowKernel> kernel;
  with_sample_types<Op>(
      node, [&]<class In, class Out>(In, Out) { kernel = std::make_unique<Kernel<In, Out>>(node); });
  return kernel;
}

/// Makes `Kernel<In>` for the node's input, which is u8, u16 or i32.
template <template <class> class Kernel>
std::unique_ptr<RowKernel> make_for_integer_input(const Node& node, int max_width) {
  if (node.input.type == SampleType::u8) return std::make_unique<Kernel<uint8_t>>(node, max_width);
  if (node.input.type == SampleType::u16) return std::make_unique<Kernel<uint16_t>>(node, max_width);
  if (node.input.type == SampleType::i32) return std::make_unique<Kernel<int32_t>>(node, max_width);
  throw std::logic_error("an integer kernel was given floats");
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
