// Both Smooths of a Gaussian in one kernel. Columns slide through registers into a shared tile, halo
// included, and its rows are filtered on the way out.

#include "backends/cuda/kernels/smooth_sum.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kTileWidth = 512;  // samples, with the halo
constexpr int kTileHeight = 16;
constexpr int kSmoothSamples = 4;  // samples of a row that a thread takes in the column pass

struct Tile {
  alignas(16) float rows[kTileHeight][kTileWidth];
};

struct Weights {
  float at[kLargestFusedSmoothRadius + 1];
  int radius;
  int margin;  // the halo in samples, rounded up to keep loads aligned
};

template <class In, bool kCentred>
IMGFILT_DEVICE void smooth_columns(const KernelArgs& args, const Weights& weights, Place place,
                                   float* output) {
  const auto row = [&](int y) {
    const auto samples = load<kSmoothSamples>(args.input.row<In>(place.y + y) + place.x);
    Pack<float, kSmoothSamples> values;
#pragma unroll
    for (int i = 0; i < kSmoothSamples; ++i) values[i] = samples[i];
    return values;
  };
  SmoothSum sums[kPatchRows][kSmoothSamples];
  Pack<float, kSmoothSamples> above[kPatchRows];
  Pack<float, kSmoothSamples> below[kPatchRows];
#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
    const auto centre = row(y);
#pragma unroll
    for (int i = 0; i < kSmoothSamples; ++i) sums[y][i].start(kCentred, centre[i]);
    above[y] = row(y - weights.radius);
    below[y] = row(y + weights.radius);
  }
#pragma unroll 4
  for (int distance = weights.radius; distance > 0; --distance) {
#pragma unroll
    for (int i = 0; i < kPatchRows * kSmoothSamples; ++i) {
      sums[i / kSmoothSamples][i % kSmoothSamples].add(weights.at[distance],
                                                       above[i / kSmoothSamples][i % kSmoothSamples],
                                                       below[i / kSmoothSamples][i % kSmoothSamples]);
    }
#pragma unroll
    for (int y = 0; y + 1 < kPatchRows; ++y) {
      above[y] = above[y + 1];
      below[kPatchRows - 1 - y] = below[kPatchRows - 2 - y];
    }
    above[kPatchRows - 1] = row(kPatchRows - distance);
    below[0] = row(distance - 1);
  }
#pragma unroll
  for (int y = 0; y < kPatchRows; ++y) {
#pragma unroll
    for (int i = 0; i < kSmoothSamples; ++i)
      above[y][i] = sums[y][i].finish(kCentred, weights.at[0], above[y][i]);
    store(output + y * kTileWidth, above[y]);
  }
}

/// One column of the tile. Neighbouring threads take neighbouring samples, so no two want the same bank.
template <class Out, bool kCentred>
IMGFILT_DEVICE void smooth_rows(const KernelArgs& args, const Weights& weights, Place place,
                                const float* centre) {
  SmoothSum sums[kTileHeight];
#pragma unroll
  for (int y = 0; y < kTileHeight; ++y) sums[y].start(kCentred, centre[y * kTileWidth]);
  for (int distance = weights.radius; distance > 0; --distance) {
    const float* left = centre - distance * args.channels;
    const float* right = centre + distance * args.channels;
#pragma unroll
    for (int y = 0; y < kTileHeight; ++y)
      sums[y].add(weights.at[distance], left[y * kTileWidth], right[y * kTileWidth]);
  }
#pragma unroll
  for (int y = 0; y < kTileHeight; ++y) {
    if (place.y + y >= args.rows) break;
    args.output.row<Out>(place.y + y)[place.x] =
        to_sample<Out>(sums[y].finish(kCentred, weights.at[0], centre[y * kTileWidth]));
  }
}

template <class In, class Out, bool kCentred>
__global__ void __launch_bounds__(kBlockThreads)
    smooth_tile(Tiling tiling, KernelArgs args, const __grid_constant__ Weights weights) {
  IMGFILT_SHARED(Tile, tile);
  constexpr int kAcross = kTileWidth / kSmoothSamples;
  const Place corner = tiling.corner();
  const int x = thread_index() % kAcross * kSmoothSamples;
  for (int y = thread_index() / kAcross * kPatchRows; y < kTileHeight;
       y += kBlockThreads / kAcross * kPatchRows) {
    const Place place{corner.x - weights.margin + x, corner.y + y};
    if (place.x < args.samples() + weights.margin && place.y < args.rows)
      smooth_columns<In, kCentred>(args, weights, place, &tile.rows[y][x]);
  }
  __syncthreads();
  const int width = min(tiling.tile_width, args.samples() - corner.x);
  for (int column = thread_index(); column < width; column += kBlockThreads) {
    smooth_rows<Out, kCentred>(args, weights, {corner.x + column, corner.y},
                               &tile.rows[0][0] + weights.margin + column);
  }
}

}  // namespace

Algorithm fused_smooth(const Node& column, const Node& row) {
  const auto& op = std::get<Smooth>(column.operation);
  Weights weights{{}, row.halo().x, round_up(row.halo().x * row.input.channels(), 16)};
  std::ranges::copy(op.weights, weights.at);
  // A blur that ends in u16 is never centred.
  const bool reads_u16 = column.input.type == SampleType::u16;
  const auto kernel =
      row.output.type == SampleType::u16
          ? (reads_u16 ? smooth_tile<uint16_t, uint16_t, false> : smooth_tile<float, uint16_t, false>)
      : op.centred ? (reads_u16 ? smooth_tile<uint16_t, float, true> : smooth_tile<float, float, true>)
                   : (reads_u16 ? smooth_tile<uint16_t, float, false> : smooth_tile<float, float, false>);
  return {"both passes in a shared tile, f32", 2 + 0.4 * row.halo().x,
          [=](const KernelArgs& args, cudaStream_t stream) {
            const Tiling tiling{args.samples(), args.rows, kTileWidth - 2 * weights.margin, kTileHeight};
            launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, weights);
          }};
}

}  // namespace imgfilt::cuda
