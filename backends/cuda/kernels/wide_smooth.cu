// WideSmooth. A block takes a stretch of some lines, which are columns or the channels of a row. It keeps
// their coarse sums in shared memory, and makes the results from those.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kCoarseSums = 8192;

/// The tiling's x counts lines, and its y the places along them.
template <class In, class Out, Axis kAxis>
__global__ void __launch_bounds__(kBlockThreads, 2)
    blur_lines(Tiling tiling, KernelArgs args, WideSmooth::Layout layout) {
  using Sums = float[kCoarseSums];
  IMGFILT_SHARED(Sums, coarse);
  const Place corner = tiling.corner();
  const int lines = tiling.tile_width;
  const int own = thread_index() % lines;
  const int line = corner.x + own;
  const int places = line < tiling.width ? min(tiling.tile_height, tiling.height - corner.y) : 0;
  const Place start = kAxis == Axis::y
                          ? Place{line, corner.y}
                          : Place{corner.y * args.channels + line % args.channels, line / args.channels};
  const std::ptrdiff_t spacing =
      kAxis == Axis::y ? args.input.pitch / std::ptrdiff_t{sizeof(In)} : args.channels;
  const auto* weights = reinterpret_cast<const float*>(args.table);
  const auto around = [&](int place) {
    return [first = args.input.row<In>(start.y) + start.x + place * spacing, spacing](int distance) {
      return static_cast<float>(__ldg(first + distance * spacing));
    };
  };
  for (int place = thread_index() / lines; places > 0 && place < places + 2 * layout.fine;
       place += kBlockThreads / lines)
    coarse[place * lines + own] = layout.coarse_sum(weights, around(place - layout.fine));
  __syncthreads();
  for (int place = thread_index() / lines; place < places; place += kBlockThreads / lines) {
    const float* middle = coarse + (place + layout.fine) * lines + own;
    const Out sample = to_sample<Out>(
        layout.sum(weights, around(place), [=](int distance) { return middle[distance * lines]; }));
    if constexpr (kAxis == Axis::y)
      args.output.row<Out>(start.y + place)[start.x] = sample;
    else
      args.output.row<Out>(start.y)[start.x + place * args.channels] = sample;
  }
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const WideSmooth& op, int /*multiprocessors*/) {
  const bool is_column = op.axis == Axis::y;
  const auto kernel =
      with_file_sample_type((is_column ? node.input : node.output).type, [&]<class Sample>(Sample) {
        return is_column ? blur_lines<Sample, float, Axis::y> : blur_lines<float, Sample, Axis::x>;
      });
  // The lines of a block are neighbours in memory, so that its loads coalesce.
  const int lines =
      is_column
          ? kWarp
          : std::min(static_cast<int>(std::bit_floor(static_cast<unsigned>(node.input.channels()))), kWarp);
  const auto run = [=, layout = op.layout](const KernelArgs& args, cudaStream_t stream) {
    const Tiling tiling{is_column ? args.samples() : args.rows * args.channels,
                        is_column ? args.rows : args.width, lines, kCoarseSums / lines - 2 * layout.fine};
    launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, layout);
  };
  return {"coarse sums in a shared tile", 2 + 0.3 * static_cast<double>(op.weights.size()), run,
          as_table(op.weights)};
}

}  // namespace imgfilt::cuda
