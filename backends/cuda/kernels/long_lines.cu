// Sums and extrema of a column or a row, at a cost that hardly depends on its length.

#include "backends/cuda/kernels/ranks.cuh"
#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

/// A thread goes down `patches.rows` rows of four samples, adding the row that enters and dropping the one
/// that leaves.
template <class In, class Finish>
__global__ void __launch_bounds__(kBlockThreads)
    sum_columns(Patches patches, Job job, int radius, Finish finish, SampleType output) {
  using Sum = typename Finish::Sum;
  Place place;
  if (!patches.find(place)) return;
  Sum sums[4] = {finish.start(), finish.start(), finish.start(), finish.start()};
  const auto add_row = [&](int y, bool leaves) {
    const auto samples = load<4>(job.input.row<In>(y) + place.x);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sums[i] = leaves ? sums[i] - static_cast<Sum>(samples[i]) : sums[i] + static_cast<Sum>(samples[i]);
  };
#pragma unroll 8
  for (int y = place.y - radius; y < place.y + radius; ++y) add_row(y, false);
#pragma unroll 2
  for (int y = place.y; y < min(place.y + patches.rows, job.rows); ++y) {
    add_row(y + radius, false);
    store_sums(finish, output, sums, job.output.row(y), place.x);
    add_row(y - radius, true);
  }
}

/// van Herk, and Gil and Werman: the windows of 2 * radius outputs are each a tail of the same block of rows
/// and a head of the next. A thread leaves the tails in the output on its way up, and joins the heads going
/// down.
template <class Sample, bool kGreatest>
__global__ void __launch_bounds__(kBlockThreads) pick_in_columns(Patches patches, Job job, int radius) {
  using Value = Ranked<Sample>;
  Place place;
  if (!patches.find(place)) return;
  Value best[4];
  const auto take = [&](int y, bool is_first) {
    const Words words = load_words(job.input.row<Sample>(y) + place.x);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      best[i] = is_first ? Value::from_word(words[i]) : pick<kGreatest>(best[i], Value::from_word(words[i]));
  };
  const auto output = [&](int y) { return reinterpret_cast<uint4*>(job.output.row<Sample>(y) + place.x); };
  const int end = place.y + patches.rows;
#pragma unroll 4
  for (int y = end - 1; y >= place.y; --y) {
    take(y - radius, y == end - 1);
    if (y < job.rows)
      store(output(y), Words{{best[0].word(), best[1].word(), best[2].word(), best[3].word()}});
  }
#pragma unroll 4
  for (int y = place.y; y < min(end, job.rows); ++y) {
    take(y + radius, y == place.y);
    auto words = bits_as<Words>(uint4{*output(y)});
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = pick<kGreatest>(best[i], Value::from_word(words[i])).word();
    store(output(y), words);
  }
}

constexpr int kPerThread = 16;
constexpr int kSegment = kPerThread * kBlockThreads;

/// How a row is cut into segments that fit shared memory with their halo.
struct Segments {
  int length;  // of the window, in pixels
  /// 1 if a segment has all channels. Where that would be mostly halo, it has one, and this is their count.
  int stride;
  Tiling tiling;

  Segments(const Job& job, int window)
      : length(window),
        stride((window - 1) * job.channels <= kSegment / 2 ? 1 : job.channels),
        tiling{job.samples() / stride, job.rows * stride, kSegment - (window - 1) * job.channels / stride,
               1} {}
};

template <class In, class Finish>
struct SumOp {
  using Sample = In;
  using Value = typename Finish::Sum;

  Finish finish;
  SampleType output;

  static IMGFILT_DEVICE Value from(In sample) { return static_cast<Value>(sample); }
  static IMGFILT_DEVICE Value join(Value a, Value b) { return a + b; }
  IMGFILT_DEVICE void put(Value sum, std::byte* row, int x) const {
    const Value sums[] = {sum + finish.start()};
    store_sums(finish, output, sums, row, x);
  }
};

template <class In, bool kGreatest>
struct PickOp {
  using Sample = In;
  using Value = int32_t;

  static IMGFILT_DEVICE Value from(In sample) { return order_key(sample); }
  static IMGFILT_DEVICE Value join(Value a, Value b) { return kGreatest ? max(a, b) : min(a, b); }
  IMGFILT_DEVICE void put(Value key, std::byte* row, int x) const {
    reinterpret_cast<In*>(row)[x] = from_order_key<In>(key);
  }
};

/// Spans of 1, 2, 4, ... pixels are each made of two of the last. A window joins those that its length has
/// bits for.
template <class Op>
__global__ void __launch_bounds__(kBlockThreads) join_in_rows(Segments segments, Job job, Op op) {
  using Value = typename Op::Value;
  using Spans = Pack<Value, kSegment>;
  IMGFILT_SHARED(Spans, spans);
  const Place corner = segments.tiling.corner();
  const int y = corner.y / segments.stride;
  const int first = corner.x * segments.stride + corner.y % segments.stride;
  const int gap = job.channels / segments.stride;
  const int outputs = min(segments.tiling.tile_width, segments.tiling.width - corner.x);
  const int inputs = outputs + (segments.length - 1) * gap;
  const auto* row = job.input.row<typename Op::Sample>(y) + first - segments.length / 2 * job.channels;

  Value own[kPerThread];
  Value windows[kPerThread];
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const int i = k * kBlockThreads + thread_index();
    // The length is odd, so every window starts with a span of 1.
    windows[k] = own[k] = i < inputs ? Op::from(load<1>(row + i * segments.stride)[0]) : Value{};
    spans[i] = own[k];
  }
  int joined = 1;
  for (int span = 2; span <= segments.length; span *= 2) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kPerThread; ++k)
      own[k] =
          Op::join(own[k], spans[min(k * kBlockThreads + thread_index() + span / 2 * gap, kSegment - 1)]);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kPerThread; ++k) spans[k * kBlockThreads + thread_index()] = own[k];
    if ((segments.length & span) == 0) continue;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kPerThread; ++k)
      windows[k] =
          Op::join(windows[k], spans[min(k * kBlockThreads + thread_index() + joined * gap, kSegment - 1)]);
    joined += span;
  }

  // Back through shared memory, so that the code that finishes a sample is there once and not 16 times.
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) spans[k * kBlockThreads + thread_index()] = windows[k];
#pragma unroll 1
  for (int i = thread_index(); i < outputs; i += kBlockThreads)
    op.put(spans[i], job.output.row(y), first + i * segments.stride);
}

template <class Op>
Algorithm in_rows(const Step& step, const Op& op) {
  return {"doubling spans in shared memory",
          [op, length = 2 * step.halo().x + 1](const Job& job, cudaStream_t stream) {
            const Segments segments(job, length);
            launch(join_in_rows<Op>, segments.tiling.blocks(), kBlockThreads, stream, segments, job, op);
          }};
}

}  // namespace

Algorithm running_column(const Step& step) {
  const int radius = step.halo().y;
  if (std::holds_alternative<Extremum>(step.operation)) {
    return with_extremum(step, [&](auto sample, auto greatest) -> Algorithm {
      const auto kernel = pick_in_columns<decltype(sample), decltype(greatest)::value>;
      const int count = kPerWords<decltype(sample)>;
      return {"van Herk/Gil-Werman blocks", [=](const Job& job, cudaStream_t stream) {
                Patches(job.samples(), job.rows, count, 2 * radius).run(kernel, stream, job, radius);
              }};
    });
  }
  return with_finish(step, [&](auto in, const auto& finish) -> Algorithm {
    const auto kernel = sum_columns<decltype(in), std::decay_t<decltype(finish)>>;
    return {"running sum down each column",
            [=, output = step.output.type](const Job& job, cudaStream_t stream) {
              // A thread's first window costs as much as its rows, whatever the radius.
              Patches(job.samples(), job.rows, 4, std::max(2 * radius, 16))
                  .run(kernel, stream, job, radius, finish, output);
            }};
  });
}

Algorithm doubling_row(const Step& step) {
  if (std::holds_alternative<Extremum>(step.operation)) {
    return with_extremum(step, [&](auto sample, auto greatest) {
      return in_rows(step, PickOp<decltype(sample), decltype(greatest)::value>{});
    });
  }
  return with_finish(step, [&](auto in, const auto& finish) {
    return in_rows(step, SumOp<decltype(in), std::decay_t<decltype(finish)>>{finish, step.output.type});
  });
}

}  // namespace imgfilt::cuda
