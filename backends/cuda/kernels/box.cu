// Exact sums of a column, or of a square, at a cost that hardly depends on its size.

#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

/// Four neighbouring columns. Going down, their sums gain the row that enters and lose the one that leaves.
template <class In, class Sum>
struct RunningSums {
  Plane input;  // from the first of the columns, and the first row to be put out
  int radius;
  Sum sums[4];

  IMGFILT_DEVICE void add_row(int y, bool leaves = false) {
    const auto samples = load<4>(input.row<In>(y));
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sums[i] = leaves ? sums[i] - static_cast<Sum>(samples[i]) : sums[i] + static_cast<Sum>(samples[i]);
  }

  IMGFILT_DEVICE void start() {
#pragma unroll 8
    for (int y = -radius; y < radius; ++y) add_row(y);
  }

  /// Calls `put(sums)` with the windows of row `y`. Rows must come in order.
  template <class Put>
  IMGFILT_DEVICE void step(int y, const Put& put) {
    add_row(y + radius);
    put(sums);
    add_row(y - radius, true);
  }
};

template <class In>
IMGFILT_DEVICE Plane moved(Plane plane, Place place) {
  return {reinterpret_cast<std::byte*>(plane.row<In>(place.y) + place.x), plane.pitch};
}

template <class In, class Finish>
__global__ void __launch_bounds__(kBlockThreads)
    sum_columns(Patches patches, KernelArgs args, int radius, Finish finish, SampleType output) {
  using Sum = typename Finish::Sum;
  Place place;
  if (!patches.find(place)) return;
  const Sum start = finish.start();
  RunningSums<In, Sum> columns{moved<In>(args.input, place), radius, {start, start, start, start}};
  columns.start();
#pragma unroll 2
  for (int y = 0; y < min(patches.rows, args.rows - place.y); ++y) {
    columns.step(y, [&](const auto& sums) {
      store_sums(finish, output, sums, args.output.row(place.y + y), place.x);
    });
  }
}

constexpr int kSummedRows = kBlockThreads / kWarp;
/// A lane adds up this many pixels of one channel: one more than shared memory's banks, to avoid conflicts.
constexpr int kLanePixels = kWarp + 1;
/// The width of a tile, halo included. Three channels leave two lanes idle, and the others then cover 990
/// samples.
constexpr int kSummedSamples = 976;

struct SummedTile {
  alignas(16) uint32_t rows[kSummedRows][kWarp * kLanePixels];
};

/// A warp replaces each sample of a row by the sum of its channel up to there.
IMGFILT_DEVICE void accumulate_row(uint32_t* row, int channels) {
  const int lane = thread_index() % kWarp;
  const bool is_idle = lane >= kWarp / channels * channels;
  uint32_t* const first = row + (is_idle ? 0 : lane / channels * channels * kLanePixels + lane % channels);
  uint32_t sums[kLanePixels];
  uint32_t total = 0;
#pragma unroll
  for (int i = 0; i < kLanePixels; ++i) sums[i] = total += first[i * channels];
  uint32_t through = total;
  for (int distance = channels; distance < kWarp; distance *= 2) {
    const uint32_t earlier = __shfl_up_sync(kWholeWarp, through, static_cast<unsigned>(distance));
    if (lane >= distance) through += earlier;
  }
  if (is_idle) return;
#pragma unroll
  for (int i = 0; i < kLanePixels; ++i) first[i * channels] = sums[i] + (through - total);
}

/// A block goes down its tile eight rows at a time. It sums columns into shared memory and accumulates each
/// row there, so a window is the difference of two values. These may wrap, since the difference fits.
template <class In>
__global__ void __launch_bounds__(kBlockThreads)
    sum_squares(Tiling tiling, KernelArgs args, int radius, IntegerFinish finish, SampleType output) {
  IMGFILT_SHARED(SummedTile, tile);
  const Place corner = tiling.corner();
  const int margin = (kSummedSamples - tiling.tile_width) / 2;
  const int samples = min(tiling.tile_width, tiling.width - corner.x);
  const int rows = min(tiling.tile_height, args.rows - corner.y);
  const int x = 4 * thread_index();
  // The sample just before the halo cancels out, and may lie outside the plane.
  const bool has_columns = x < samples + 2 * margin && x + 4 > margin - radius * args.channels;
  RunningSums<In, uint32_t> columns{moved<In>(args.input, {corner.x - margin + x, corner.y}), radius, {}};
  if (has_columns) columns.start();
  for (int top = 0; top < rows; top += kSummedRows) {
    const int count = min(kSummedRows, rows - top);
    const auto sum_row = [&](int y) {
      columns.step(top + y, [&](const auto& sums) { store(tile.rows[y] + x, bits_as<Words>(sums)); });
    };
    // With a constant count, all the loads go out together.
    if (has_columns && count == kSummedRows) {
#pragma unroll
      for (int y = 0; y < kSummedRows; ++y) sum_row(y);
    } else if (has_columns) {
      for (int y = 0; y < count; ++y) sum_row(y);
    }
    __syncthreads();
    if (const int y = thread_index() / kWarp; y < count) {
      accumulate_row(tile.rows[y], args.channels);
      __syncwarp();
      const uint32_t* last = tile.rows[y] + margin + radius * args.channels;
      const uint32_t* before = last - (2 * radius + 1) * args.channels;
      with_output_type<IntegerFinish>(output, [&](auto out) {
        auto* const target = args.output.row<decltype(out)>(corner.y + top + y) + corner.x;
#pragma unroll 4
        for (int i = thread_index() % kWarp; i < samples; i += kWarp)
          target[i] = finish.sample<decltype(out)>(last[i] - before[i] + finish.start());
      });
    }
    __syncthreads();
  }
}

}  // namespace

Algorithm column_sum(const Node& node, int multiprocessors) {
  return with_finish(node, [&](auto in, const auto& finish) -> Algorithm {
    const auto kernel = sum_columns<decltype(in), std::decay_t<decltype(finish)>>;
    return {
        "running sum down each column", 2 * streaming_picoseconds(node),
        [=, radius = node.halo().y, output = node.output.type](const KernelArgs& args, cudaStream_t stream) {
          // Patches are tall enough that summing a thread's first window is at most half its work.
          Patches::filling(multiprocessors, args.samples(), args.rows, 4, std::max(2 * radius, 16))
              .run(kernel, stream, args, radius, finish, output);
        }};
  });
}

Algorithm fused_box(const Node& column, const Node& row, int multiprocessors) {
  const auto kernel = column.input.type == SampleType::u8    ? sum_squares<uint8_t>
                      : column.input.type == SampleType::u16 ? sum_squares<uint16_t>
                                                             : sum_squares<int32_t>;
  const int radius = row.halo().x;
  const int width = kSummedSamples - 2 * round_up((radius + 1) * row.input.channels(), 4);
  return {"running columns and accumulated rows in a shared tile", 1.3 * kSummedSamples / width,
          [=, finish = IntegerFinish(row), output = row.output.type](const KernelArgs& args,
                                                                     cudaStream_t stream) {
            const Tiling tiling = Tiling{args.samples(), args.rows, width, std::max(4 * radius, 32)}.filling(
                multiprocessors, kSummedRows);
            launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, radius, finish, output);
          }};
}

}  // namespace imgfilt::cuda
