// Warp. A block makes a square, and first copies what that reads into shared memory, in whole rows. Its taps
// then cost the same at any angle. Where that is too much, as with many channels, they come through the
// cache.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kWarpedSide = 32;

template <class Sample>
struct WarpedSquare {
  static constexpr int kSamples = (40 << 10) / sizeof(Sample);
  Sample samples[kSamples];
  int edges[4];  // the columns and the rows that they cover
};

template <class Sample, int kTaps>
__global__ void __launch_bounds__(kBlockThreads, 1)
    warp_squares(Tiling tiling, Warp::Sampler sampler, WarpArgs args) {
  IMGFILT_SHARED(WarpedSquare<Sample>, square);
  const int channels = sampler.channels;
  const Place corner = tiling.corner();
  const Region made{Span{0, kWarpedSide}.moved(args.made.columns.begin + corner.x).within(args.made.columns),
                    Span{0, kWarpedSide}.moved(args.made.rows.begin + corner.y).within(args.made.rows)};
  if (thread_index() == 0) {
    const Region read = sampler.source_of(made).within(args.from);
    square.edges[0] = read.columns.begin, square.edges[1] = read.columns.end;
    square.edges[2] = read.rows.begin, square.edges[3] = read.rows.end;
  }
  __syncthreads();

  const Region read{{square.edges[0], square.edges[1]}, {square.edges[2], square.edges[3]}};
  const Sample* first = args.source.row<Sample>(read.rows.begin - args.from.rows.begin) +
                        (read.columns.begin - args.from.columns.begin) * channels;
  std::ptrdiff_t pitch = args.source.pitch / std::ptrdiff_t{sizeof(Sample)};
  const int width = read.columns.size() * channels;
  if (std::int64_t{width} * read.rows.size() <= WarpedSquare<Sample>::kSamples) {
    for (int y = thread_index() / kWarp; y < read.rows.size(); y += kBlockThreads / kWarp) {
      for (int x = thread_index() % kWarp; x < width; x += kWarp)
        square.samples[y * width + x] = first[y * pitch + x];
    }
    first = square.samples, pitch = width;
  }
  __syncthreads();

  const auto pixel_at = [=](int x, int y) {
    return first + (y - read.rows.begin) * pitch + (x - read.columns.begin) * channels;
  };
  const int x = made.columns.begin + thread_index() % kWarpedSide;
#pragma unroll 1
  for (int y = made.rows.begin + thread_index() / kWarpedSide; x < made.columns.end && y < made.rows.end;
       y += kBlockThreads / kWarpedSide) {
    sampler.put_pixel<kTaps>(
        x, y, pixel_at, reinterpret_cast<const Sample*>(args.fill),
        args.target.row<Sample>(y - args.made.rows.begin) + (x - args.made.columns.begin) * channels);
  }
}

}  // namespace

void launch_warp(const Warp& op, SampleType type, const WarpArgs& args, cudaStream_t stream) {
  const Tiling tiling{args.made.columns.size(), args.made.rows.size(), kWarpedSide, kWarpedSide};
  op.with_types(type, [&](auto sample, auto taps) {
    launch(warp_squares<decltype(sample), decltype(taps)::value>, tiling.blocks(), kBlockThreads, stream,
           tiling, op.sampler, args);
  });
}

}  // namespace imgfilt::cuda
