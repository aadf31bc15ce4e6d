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

/// The calling block's segment.
struct Segment {
  int y;
  int first;  // the sample of the row that is its first output
  int gap;    // from a sample to the same channel of the next pixel
  int outputs;
  int inputs;

  IMGFILT_DEVICE Segment(const Segments& all, int channels) {
    const Place corner = all.tiling.corner();
    y = corner.y / all.stride;
    first = corner.x * all.stride + corner.y % all.stride;
    gap = channels / all.stride;
    outputs = min(all.tiling.tile_width, all.tiling.width - corner.x);
    inputs = outputs + (all.length - 1) * gap;
  }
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
  const auto [y, first, gap, outputs, inputs] = Segment(segments, args.channels);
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

/// Turns each sample of a segment into the sum of its BlockSum block up to it: from the block's start for
/// heads, and from its end for tails. Floats must be added in that order, so one thread takes one channel of
/// a whole block. The segment starts `lead` samples into a block.
template <bool kHeads>
IMGFILT_DEVICE void sum_within_blocks(double* samples, const Segment& segment, int length, int lead) {
  const int block_samples = length * segment.gap;
  const int tasks = divide_up(lead + segment.inputs, block_samples) * segment.gap;
  for (int task = thread_index(); task < tasks; task += kBlockThreads) {
    const int start = task / segment.gap * block_samples + task % segment.gap - lead;
    double sum = 0;
    for (int step = 0; step < length; ++step) {
      const int i = start + (kHeads ? step : length - 1 - step) * segment.gap;
      if (i < 0 || i >= segment.inputs) continue;
      sum += samples[i];
      // A window that ends at a block's last sample is exactly that block, which its tail has already summed.
      samples[i] = kHeads && step == length - 1 ? 0 : sum;
    }
  }
}

template <class Out>
__global__ void __launch_bounds__(kBlockThreads, 3)
    sum_row_blocks(Segments segments, KernelArgs args, BlockSum op) {
  using Sums = Pack<double, kSegment>;
  IMGFILT_SHARED(Sums, sums);
  const Segment segment(segments, args.channels);
  const double* row = args.input.row<double>(segment.y) + segment.first - op.radius * args.channels;
  // A segment that holds all channels may start in the middle of a pixel.
  const int lead = op.head_at(segment.first / args.channels) * segment.gap +
                   segment.first % args.channels / segments.stride;
  const auto fill = [&] {
    for (int i = thread_index(); i < segment.inputs; i += kBlockThreads)
      sums[i] = __ldg(row + i * segments.stride);
    __syncthreads();
  };

  // Shared memory has no room for both, so the tails wait in registers while the heads are made.
  fill();
  sum_within_blocks<false>(sums.at, segment, op.length(), lead);
  __syncthreads();
  double tails[kPerThread];
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) tails[k] = sums[k * kBlockThreads + thread_index()];
  fill();
  sum_within_blocks<true>(sums.at, segment, op.length(), lead);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const int i = k * kBlockThreads + thread_index();
    if (i >= segment.outputs) break;
    args.output.row<Out>(segment.y)[segment.first + i * segments.stride] =
        to_sample<Out>((tails[k] + sums[i + 2 * op.radius * segment.gap]) / op.divisor);
  }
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

Algorithm row_block_sum(const Node& node) {
  const auto kernel = node.output.type == SampleType::f32 ? sum_row_blocks<float> : sum_row_blocks<double>;
  return {"blocks in shared memory", 2 * streaming_picoseconds(node),
          [kernel, op = std::get<BlockSum>(node.operation)](const KernelArgs& args, cudaStream_t stream) {
            const Segments segments(args, op.length());
            launch(kernel, segments.tiling.blocks(), kBlockThreads, stream, segments, args, op);
          }};
}

Algorithm row_sum(const Node& node) {
  return with_finish(node, [&](auto in, const auto& finish) {
    return in_rows(node, SumOp<decltype(in), std::decay_t<decltype(finish)>>{finish, node.output.type});
  });
}

}  // namespace imgfilt::cuda
