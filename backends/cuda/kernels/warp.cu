// Warp. A thread runs the definition for one pixel. A block makes a square, so its taps share cache lines at
// any angle.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

template <class Sample, int kTaps>
__global__ void __launch_bounds__(kBlockThreads, 1)
    warp_pixels(Tiling tiling, Warp::Sampler sampler, WarpArgs args) {
  const Place corner = tiling.corner();
  const Place place{corner.x + thread_index() % tiling.tile_width,
                    corner.y + thread_index() / tiling.tile_width};
  if (place.x >= tiling.width || place.y >= tiling.height) return;
  const int channels = sampler.channels;
  const auto pixel_at = [=](int x, int y) -> const Sample* {
    return args.source.row<Sample>(y - args.from.rows.begin) + (x - args.from.columns.begin) * channels;
  };
  sampler.put_pixel<kTaps>(args.made.columns.begin + place.x, args.made.rows.begin + place.y, pixel_at,
                           reinterpret_cast<const Sample*>(args.fill),
                           args.target.row<Sample>(place.y) + place.x * channels);
}

}  // namespace

void launch_warp(const Warp& op, SampleType type, const WarpArgs& args, cudaStream_t stream) {
  constexpr int kSide = 16;
  const Tiling tiling{args.made.columns.size(), args.made.rows.size(), kSide, kBlockThreads / kSide};
  op.with_types(type, [&](auto sample, auto taps) {
    launch(warp_pixels<decltype(sample), decltype(taps)::value>, tiling.blocks(), kBlockThreads, stream,
           tiling, op.sampler, args);
  });
}

}  // namespace imgfilt::cuda
