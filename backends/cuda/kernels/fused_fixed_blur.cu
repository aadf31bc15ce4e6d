// Both passes of a fixed-point Gaussian in one kernel. A block loads its tile with the halo, filters the rows
// into a second tile, and filters that one's columns on the way out.

#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kTileWidth = 128;  // samples
constexpr int kTileHeight = 64;
constexpr int kMargin = kLargestFusedRadius * kMaxChannels;
constexpr int kMostRows = kTileHeight + 2 * kLargestFusedRadius;
constexpr int kInputWords = (kTileWidth + 2 * kMargin) / 4;
/// Rows that a thread works on at once, to share each weight and address.
constexpr int kRows = Plane::kSlackRows + 1;
static_assert(kMargin % 16 == 0 && kMostRows % kRows == 0);

struct Tiles {
  // Four spare words, for the upper half of the last shifted load.
  alignas(16) uint32_t input[kMostRows * kInputWords + 4];
  Words filtered[kMostRows][kTileWidth / 8];
};

struct Pass {
  uint32_t weights[kLargestFusedRadius + 1];  // from the centre outwards
  IntegerFinish finish;
};

IMGFILT_DEVICE void load_tile(const Job& job, Place corner, int radius, int rows, Tiles& tiles) {
  constexpr int kAcross = kInputWords / 4;
  const int halo = radius * job.channels;
  for (int piece = thread_index(); piece < rows * kAcross; piece += kBlockThreads) {
    const int x = piece % kAcross * 16 - kMargin;
    if (x + 16 <= -halo || x >= kTileWidth + halo || corner.x + x >= job.samples() + halo) continue;
    store(tiles.input + 4 * piece,
          load_words(job.input.row<uint8_t>(corner.y - radius + piece / kAcross) + corner.x + x));
  }
}

/// A thread takes four samples of each of four rows. Mirrored samples are put side by side, and dp2a weights
/// both.
IMGFILT_DEVICE void filter_rows(const Pass& pass, int radius, int channels, int rows, Tiles& tiles) {
  const int word = thread_index() % kWarp;
  for (int top = thread_index() / kWarp * kRows; top < rows; top += kBlockThreads / kWarp * kRows) {
    const uint32_t* centre = tiles.input + top * kInputWords + kMargin / 4 + word;
    const auto shifted = [&](int y, int offset) {
      const uint32_t* first = centre + y * kInputWords + (offset >> 2);
      return __funnelshift_r(first[0], first[1], 8 * static_cast<unsigned>(offset & 3));
    };
    uint32_t sums[kRows][4];
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      const uint32_t samples = centre[y * kInputWords];
      sums[y][0] = __dp2a_lo(pass.weights[0], samples, pass.finish.start());
      sums[y][1] = __dp2a_lo(pass.weights[0] << 16, samples, pass.finish.start());
      sums[y][2] = __dp2a_hi(pass.weights[0], samples, pass.finish.start());
      sums[y][3] = __dp2a_hi(pass.weights[0] << 16, samples, pass.finish.start());
    }
    for (int distance = 1; distance <= radius; ++distance) {
      const uint32_t both = pass.weights[distance] * 0x10001;
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        const uint32_t left = shifted(y, -distance * channels);
        const uint32_t right = shifted(y, distance * channels);
        const uint32_t low = __byte_perm(left, right, 0x5140);
        const uint32_t high = __byte_perm(left, right, 0x7362);
        sums[y][0] = __dp2a_lo(both, low, sums[y][0]);
        sums[y][1] = __dp2a_hi(both, low, sums[y][1]);
        sums[y][2] = __dp2a_lo(both, high, sums[y][2]);
        sums[y][3] = __dp2a_hi(both, high, sums[y][3]);
      }
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      store_finished<uint16_t>(pass.finish, sums[y], reinterpret_cast<std::byte*>(tiles.filtered[top + y]),
                               4 * word);
    }
  }
}

/// A thread takes eight samples of each of four rows. Two samples share a word, low + 65536 * high: one sum
/// takes whole words and another the high samples, and the sum of the low ones is what is left modulo 2^32.
template <class Out>
IMGFILT_DEVICE void filter_columns(const Pass& pass, int radius, const Job& job, Place corner,
                                   const Tiles& tiles) {
  constexpr int kAcross = kTileWidth / 8;
  static_assert(kBlockThreads / kAcross * kRows == kTileHeight);
  const int piece = thread_index() % kAcross;
  const int top = thread_index() / kAcross * kRows;
  if (corner.x + 8 * piece >= job.samples() || corner.y + top >= job.rows) return;

  const auto row = [&](int y) { return tiles.filtered[top + radius + y][piece]; };
  uint32_t sums[kRows][8] = {};
  const auto add = [&](int y, uint32_t weight, int word, uint32_t pair) {
    sums[y][2 * word] += weight * pair;
    sums[y][2 * word + 1] += weight * (pair >> 16);
  };
  Words above[kRows];
  Words below[kRows];
#pragma unroll
  for (int y = 0; y < kRows; ++y) {
    above[y] = below[y] = row(y);
#pragma unroll
    for (int word = 0; word < 4; ++word) add(y, pass.weights[0], word, above[y][word]);
  }
#pragma unroll 4
  for (int distance = 1; distance <= radius; ++distance) {
#pragma unroll
    for (int y = 0; y + 1 < kRows; ++y) {
      above[kRows - 1 - y] = above[kRows - 2 - y];
      below[y] = below[y + 1];
    }
    above[0] = row(-distance);
    below[kRows - 1] = row(kRows - 1 + distance);
#pragma unroll
    for (int i = 0; i < 4 * kRows; ++i)
      add(i / 4, pass.weights[distance], i % 4, above[i / 4][i % 4] + below[i / 4][i % 4]);
  }
#pragma unroll
  for (int y = 0; y < kRows; ++y) {
#pragma unroll
    for (int low = 0; low < 8; low += 2) {
      sums[y][low] += pass.finish.start() - (sums[y][low + 1] << 16);
      sums[y][low + 1] += pass.finish.start();
    }
    store_finished<Out>(pass.finish, sums[y], job.output.row(corner.y + top + y), corner.x + 8 * piece);
  }
}

template <class Out>
__global__ void __launch_bounds__(kBlockThreads)
    blur_tile(Tiling tiling, Job job, int radius, const __grid_constant__ Pass rows,
              const __grid_constant__ Pass columns) {
  IMGFILT_SHARED(Tiles, tiles);
  const Place corner = tiling.corner();
  const int input_rows = min(kTileHeight, job.rows - corner.y) + 2 * radius;
  load_tile(job, corner, radius, input_rows, tiles);
  __syncthreads();
  filter_rows(rows, radius, job.channels, input_rows, tiles);
  __syncthreads();
  filter_columns<Out>(columns, radius, job, corner, tiles);
}

Pass pass_of(const Step& step) {
  const std::vector<double>& weights = std::get<Convolve>(step.operation).weights;
  Pass pass{{}, IntegerFinish(step)};
  std::transform(weights.begin() + std::ssize(weights) / 2, weights.end(), pass.weights, weight_as<uint32_t>);
  return pass;
}

}  // namespace

Algorithm fused_fixed_blur(const Step& row, const Step& column) {
  const auto kernel = column.output.type == SampleType::u8 ? blur_tile<uint8_t> : blur_tile<uint16_t>;
  return {"both passes in a shared tile, packed integers",
          [kernel, radius = row.halo().x, rows = pass_of(row), columns = pass_of(column)](
              const Job& job, cudaStream_t stream) {
            const Tiling tiling{job.samples(), job.rows, kTileWidth, kTileHeight};
            launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, job, radius, rows, columns);
          }};
}

}  // namespace imgfilt::cuda
