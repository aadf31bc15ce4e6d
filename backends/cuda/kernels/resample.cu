// Resample. Both kernels lay a warp across the axis, so that all its lanes read the same weight.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

/// The table holds a Span for each output, and then the weights.
struct TapLayout {
  int outputs;
  int longest;
  float unit;
  bool centred;
  bool backwards;

  IMGFILT_DEVICE Span span_of(const KernelArgs& args, int index) const {
    return reinterpret_cast<const Span*>(args.table)[index];
  }
  IMGFILT_DEVICE const float* weights_of(const KernelArgs& args, int index) const {
    return reinterpret_cast<const float*>(args.table + sizeof(Span) * static_cast<std::size_t>(outputs)) +
           std::ptrdiff_t{index} * longest;
  }
};

constexpr int kColumnSamples = 4;

/// A thread makes four samples of a row, in the order of `Resample::sum_of`. A block's rows share their taps
/// in the cache.
template <class In>
__global__ void __launch_bounds__(kBlockThreads)
    resample_columns(Patches patches, KernelArgs args, TapLayout layout) {
  Place place;
  if (!patches.find(place)) return;
  const Span span = layout.span_of(args, args.top + place.y);
  const float* const weights = layout.weights_of(args, args.top + place.y);
  // The input starts with the first row that is read.
  const int top = span.begin - layout.span_of(args, args.top).begin;
  const auto samples_at = [&](int tap) {
    return load<kColumnSamples>(args.input.row<In>(top + (layout.backwards ? span.size() - 1 - tap : tap)) +
                                place.x);
  };
  Pack<float, kColumnSamples> sums{};
  if (std::is_same_v<In, uint8_t> && layout.unit != 0) {
    int32_t whole[kColumnSamples] = {};
    for (int tap = 0; tap < span.size(); ++tap) {
      const auto samples = samples_at(tap);
#pragma unroll
      for (int i = 0; i < kColumnSamples; ++i)
        whole[i] += static_cast<int>(weights[tap]) * static_cast<int>(samples[i]);
    }
#pragma unroll
    for (int i = 0; i < kColumnSamples; ++i) sums[i] = static_cast<float>(whole[i]) * layout.unit;
  } else {
    const auto centres = layout.centred ? samples_at(span.size() / 2) : Pack<In, kColumnSamples>{};
    for (int first = 0; first < span.size(); first += Resample::kBlock) {
      float block[kColumnSamples] = {};
      for (int tap = first; tap < min(span.size(), first + Resample::kBlock); ++tap) {
        const auto samples = samples_at(tap);
#pragma unroll
        for (int i = 0; i < kColumnSamples; ++i)
          block[i] += weights[tap] * (static_cast<float>(samples[i]) - static_cast<float>(centres[i]));
      }
#pragma unroll
      for (int i = 0; i < kColumnSamples; ++i) sums[i] += block[i];
    }
#pragma unroll
    for (int i = 0; i < kColumnSamples; ++i)
      sums[i] = to_sample<float>(sums[i] + static_cast<float>(centres[i]));
  }
  store(args.output.row<float>(place.y) + place.x, sums);
}

constexpr int kReadSamples = 256;
constexpr int kMadeSamples = 96;

/// Rows have an odd length, so that the lanes of a warp, which take a row each, use different banks.
struct ResampledTile {
  float read[kWarp][kReadSamples + 1];
  float made[kWarp][kMadeSamples + 1];
};

/// A block makes a stretch of 32 rows. If its taps are too many for shared memory, they come through the
/// cache.
template <class In>
__global__ void __launch_bounds__(kBlockThreads)
    resample_rows(Tiling tiling, KernelArgs args, TapLayout layout) {
  IMGFILT_SHARED(ResampledTile, tile);
  constexpr int kWarps = kBlockThreads / kWarp;
  const int lane = thread_index() % kWarp;
  const int warp = thread_index() / kWarp;
  const Place corner = tiling.corner();
  const Place size{min(tiling.tile_width, tiling.width - corner.x), min(kWarp, args.rows - corner.y)};
  const int left = layout.span_of(args, corner.x / args.channels).begin * args.channels;
  const int read = layout.span_of(args, (corner.x + size.x - 1) / args.channels).end * args.channels - left;
  const bool fits = read <= kReadSamples;
  for (int y = warp; fits && y < size.y; y += kWarps) {
    for (int x = lane; x < read; x += kWarp)
      tile.read[y][x] = static_cast<float>(__ldg(args.input.row<In>(corner.y + y) + left + x));
  }
  __syncthreads();
  for (int x = warp; lane < size.y && x < size.x; x += kWarps) {
    const int index = (corner.x + x) / args.channels;
    const Span span = layout.span_of(args, index);
    const int first =
        (layout.backwards ? span.end - 1 : span.begin) * args.channels + (corner.x + x) % args.channels;
    const int step = layout.backwards ? -args.channels : args.channels;
    const auto sum_of = [&](const auto* samples) {
      return Resample::sum_of(layout.weights_of(args, index), span.size(), layout.unit, layout.centred,
                              [=](int tap) { return static_cast<float>(samples[tap * step]); });
    };
    tile.made[lane][x] =
        fits ? sum_of(tile.read[lane] + (first - left)) : sum_of(args.input.row<In>(corner.y + lane) + first);
  }
  __syncthreads();
  for (int y = warp; y < size.y; y += kWarps) {
    for (int x = lane; x < size.x; x += kWarp)
      args.output.row<float>(corner.y + y)[corner.x + x] = tile.made[y][x];
  }
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const Resample& op, int /*multiprocessors*/) {
  const TapLayout layout{static_cast<int>(op.taps->spans.size()), op.taps->longest, op.unit, op.centred,
                         op.backwards};
  Algorithm algorithm{.picoseconds = streaming_picoseconds(node) + 0.15 * layout.longest,
                      .borrowed_tables = {std::as_bytes(std::span(op.taps->spans)),
                                          std::as_bytes(std::span(op.taps->weights))}};
  if (op.axis == Axis::y) {
    algorithm.name = "four columns a thread";
    algorithm.launch =
        patch_launcher(with_file_sample_type(node.input.type,
                                             [](auto sample) { return &resample_columns<decltype(sample)>; }),
                       kColumnSamples, 1, layout);
    return algorithm;
  }
  const int channels = node.input.channels();
  const int room =
      kReadSamples / channels - layout.longest - 1;  // in pixels, beside the taps of the first output
  const int pixels = static_cast<int>(std::min<double>(room / op.scale, kMadeSamples)) + 1;
  const int samples = std::clamp(pixels * channels, kBlockThreads / kWarp, kMadeSamples);
  algorithm.name = "32 rows in a shared tile";
  algorithm.launch = [=, kernel = op.unit != 0 ? resample_rows<uint8_t> : resample_rows<float>](
                         const KernelArgs& args, cudaStream_t stream) {
    const Tiling tiling{args.samples(), args.rows,
                        samples > channels ? samples / channels * channels : samples, kWarp};
    launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, layout);
  };
  return algorithm;
}

}  // namespace imgfilt::cuda
