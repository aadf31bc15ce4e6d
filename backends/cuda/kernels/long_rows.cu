// Sums and extrema of a row of any length, for the windows that the fused kernels cannot take.

#include "backends/cuda/kernels/ranks.cuh"
#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kPerThread = 16;
constexpr int kSegment = kPerThread * kBlockThreads;

/// How a row is cut into segments that fit shared memory with their halo.
struct Segments {
  int length;  // of the window, in pixels
  /// 1 if a segment holds all channels. If that would be mostly halo, it holds one, and this is the channel
  /// count.
  int stride;
  Tiling tiling;

  Segments(const KernelArgs& args, int window)
      : length(window),
        stride((window - 1) * args.channels <= kSegment / 2 ? 1 : args.channels),
        tiling{args.samples() / stride, args.rows * stride, kSegment - (window - 1) * args.channels / stride,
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

/// Each round doubles the spans: 1, 2, 4, ... pixels. A window joins one span for each set bit of its length.
template <class Op>
__global__ void __launch_bounds__(kBlockThreads) join_in_rows(Segments segments, KernelArgs args, Op op) {
  using Value = typename Op::Value;
  using Spans = Pack<Value, kSegment>;
  IMGFILT_SHARED(Spans, spans);
  const Place corner = segments.tiling.corner();
  const int y = corner.y / segments.stride;
  const int first = corner.x * segments.stride + corner.y % segments.stride;
  const int gap = args.channels / segments.stride;
  const int outputs = min(segments.tiling.tile_width, segments.tiling.width - corner.x);
  const int inputs = outputs + (segments.length - 1) * gap;
  const auto* row = args.input.row<typename Op::Sample>(y) + first - segments.length / 2 * args.channels;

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
    op.put(spans[i], args.output.row(y), first + i * segments.stride);
}

template <class Op>
Algorithm in_rows(const Node& node, const Op& op) {
  return {"doubling spans in shared memory", 4,
          [op, length = 2 * node.halo().x + 1](const KernelArgs& args, cudaStream_t stream) {
            const Segments segments(args, length);
            launch(join_in_rows<Op>, segments.tiling.blocks(), kBlockThreads, stream, segments, args, op);
          }};
}

}  // namespace

Algorithm row_extremum(const Node& node) {
  return with_extremum(node, [&](auto sample, auto greatest) {
    return in_rows(node, PickOp<decltype(sample), decltype(greatest)::value>{});
  });
}

Algorithm row_sum(const Node& node) {
  return with_finish(node, [&](auto in, const auto& finish) {
    return in_rows(node, SumOp<decltype(in), std::decay_t<decltype(finish)>>{finish, node.output.type});
  });
}

}  // namespace imgfilt::cuda
