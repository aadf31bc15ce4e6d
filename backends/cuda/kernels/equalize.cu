// Equalize. A block takes a rectangle that lies in a few tiles. For u8, it keeps their tables in shared
// memory. Those of u16 are too large for that, and the rectangle keeps them in the cache.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kEqualizedWidth = 256;
constexpr int kEqualizedRows = 32;
constexpr int kSharedTables = 32;

template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    equalize(Tiling tiling, KernelArgs args, Equalize::Grid grid) {
  constexpr int kCount = kPerWords<Sample>;
  const Place corner = tiling.corner();
  const Place end{min(corner.x + kEqualizedWidth, args.width), min(corner.y + kEqualizedRows, args.rows)};
  const auto* tables = reinterpret_cast<const uint16_t*>(args.table);
  Span columns{0, grid.tiles};
  int top = 0;
  if constexpr (sizeof(Sample) == 1) {
    using Levels = uint16_t[kSharedTables * kBlockThreads];
    IMGFILT_SHARED(Levels, near);
    const Span across{grid.between(corner.x, grid.tile.width).first,
                      grid.between(end.x - 1, grid.tile.width).second + 1};
    const Span down{grid.between(args.top + corner.y, grid.tile.height).first,
                    grid.between(args.top + end.y - 1, grid.tile.height).second + 1};
    if (across.size() * down.size() <= kSharedTables) {
      for (int table = 0; table < across.size() * down.size(); ++table) {
        const int tile =
            (down.begin + table / across.size()) * grid.tiles + across.begin + table % across.size();
        near[table * kBlockThreads + thread_index()] = __ldg(tables + tile * kBlockThreads + thread_index());
      }
      tables = near, columns = across, top = down.begin;
    }
    __syncthreads();
  }
  constexpr int kAcross = kEqualizedWidth / kCount;
  const int x = corner.x + thread_index() % kAcross * kCount;
  for (int y = corner.y + thread_index() / kAcross; x < end.x && y < end.y; y += kBlockThreads / kAcross) {
    auto samples = load<kCount>(args.input.row<Sample>(y) + x);
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      samples[i] = grid.blend(tables, columns, top, min(x + i, end.x - 1), args.top + y, samples[i]);
    store(args.output.row<Sample>(y) + x, samples);
  }
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const Equalize& op, int /*multiprocessors*/) {
  static_assert(kBlockThreads == 256, "a thread copies the entries of one level");
  const auto kernel = node.input.type == SampleType::u8 ? equalize<uint8_t> : equalize<uint16_t>;
  const auto run = [=, grid = op.grid](const KernelArgs& args, cudaStream_t stream) {
    const Tiling tiling{args.width, args.rows, kEqualizedWidth, kEqualizedRows};
    launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, grid);
  };
  return {.name = "looks up the tables of nearby tiles",
          .picoseconds = streaming_picoseconds(node) + 3,
          .launch = run,
          .borrowed_tables = {std::as_bytes(std::span(*op.tables))}};
}

}  // namespace imgfilt::cuda
