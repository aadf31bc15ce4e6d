// The operations whose work depends on what the window holds: the bilateral filter, non-local means and
// Canny's peaks. They run the definitions' own code, and read their samples through the cache.

#include "backends/cuda/kernels/common.cuh"
#include "core/base/limits.h"

namespace imgfilt::cuda {
namespace {

/// The window of samples around one pixel, as an operation's definition reads it.
template <class Sample>
struct Neighbours {
  Plane plane;
  int channel_count;
  int top;  // of the plane, in the image
  int x;
  int y;
  int channel = 0;

  constexpr int channels() const { return channel_count; }
  constexpr Sample in_channel(int c, int dx, int dy) const {
    return plane.row<Sample>(y - top + dy)[(x + dx) * channel_count + c];
  }
  constexpr Sample operator()(int dx, int dy) const { return in_channel(channel, dx, dy); }
};

template <class Sample>
IMGFILT_DEVICE Neighbours<Sample> neighbours_of(const KernelArgs& args, Place place) {
  return {args.input, args.channels, args.top, place.x, args.top + place.y};
}

template <class Sample, class Op>
__global__ void __launch_bounds__(kBlockThreads, 3) define_pixels(Patches patches, KernelArgs args, Op op) {
  Place place;
  if (!patches.find(place)) return;
  auto v = neighbours_of<Sample>(args, place);
  Sample* out = args.output.row<Sample>(place.y) + place.x * args.channels;
  if constexpr (MakesWholePixels<Op>) {
    op.put_pixel(v, out);
  } else {
    for (; v.channel < args.channels; ++v.channel) out[v.channel] = op.template at<Sample>(v);
  }
}

template <class Op>
Algorithm by_definition(const Node& node, const Op& op, double picoseconds) {
  void (*kernel)(Patches, KernelArgs, Op) = nullptr;
  with_sample_types<Op>(node, [&](auto sample, auto) { kernel = define_pixels<decltype(sample), Op>; });
  return {"direct window", picoseconds, [=](const KernelArgs& args, cudaStream_t stream) {
            Patches(args.width, args.rows, 1, 1).run(kernel, stream, args, op);
          }};
}

/// Pixels count in reading order. Between launches, their total weights wait in the scratch memory.
__global__ void __launch_bounds__(kBlockThreads, 3)
    add_band_offsets(KernelArgs args, BandMean op, std::int64_t first_pixel, Span offsets) {
  const int own = block_index() * kBlockThreads + thread_index();
  const Place place{static_cast<int>((first_pixel + own) % args.width),
                    static_cast<int>((first_pixel + own) / args.width)};
  if (place.y >= args.rows) return;
  float& total = reinterpret_cast<float*>(args.scratch)[own];
  total = op.add_offsets(neighbours_of<float>(args, place), offsets, offsets.begin == 0 ? 0 : total,
                         args.output.row<float>(place.y) + place.x * args.channels);
}

constexpr int kPatchTile = kWarp;
constexpr int kOwnRows = kPatchTile * kPatchTile / kBlockThreads;
constexpr int kWithPatches = kPatchTile + limits::kPatchSide - 1;

struct PatchMemory {
  int32_t terms[kWithPatches][kWithPatches];
  int32_t columns[kPatchTile][kWithPatches];  // sums over a patch's height
  // These count the pairs of pixels that are left out, in the same way.
  uint8_t gaps[kWithPatches][kWithPatches];
  uint8_t column_gaps[kPatchTile][kWithPatches];
};

/// For each offset in turn, a block finds the terms under its tile once, and sums them down and then across.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads, 2)
    weigh_patches(Tiling tiling, KernelArgs args, NlMeans op) {
  IMGFILT_SHARED(PatchMemory, memory);
  const Place corner = tiling.corner();
  const Place size{min(kPatchTile, args.width - corner.x), min(kPatchTile, args.rows - corner.y)};
  const int patch = 2 * op.patch_radius + 1;
  const int across = size.x + patch - 1;
  const auto v = neighbours_of<Sample>(args, corner);
  const Place own{thread_index() % kPatchTile, thread_index() / kPatchTile * kOwnRows};
  NlMeans::Sums sums[kOwnRows];
  for (int dy = -op.radius; dy <= op.radius; ++dy) {
    for (int step = first_step(op.radius, dy); step <= last_step(op.radius, dy); ++step) {
      const int dx = offset_of_step(op.radius, step);
      for (int index = thread_index(); index < across * (size.y + patch - 1); index += kBlockThreads) {
        const Place at{index % across - op.patch_radius, index / across - op.patch_radius};
        const NlMeans::Pixel a = op.pixel_at(v, at.x, at.y);
        const NlMeans::Pixel b = op.pixel_at(v, at.x + dx, at.y + dy);
        memory.terms[index / across][index % across] = op.term<Sample>(a, b);
        if (op.skips_voids) memory.gaps[index / across][index % across] = op.leaves_out(a, b) ? 1 : 0;
      }
      __syncthreads();
      for (int index = thread_index(); index < across * size.y; index += kBlockThreads) {
        int32_t sum = 0;
        for (int k = 0; k < patch; ++k) sum += memory.terms[index / across + k][index % across];
        memory.columns[index / across][index % across] = sum;
        if (!op.skips_voids) continue;
        int gaps = 0;
        for (int k = 0; k < patch; ++k) gaps += memory.gaps[index / across + k][index % across];
        memory.column_gaps[index / across][index % across] = static_cast<uint8_t>(gaps);
      }
      __syncthreads();
#pragma unroll
      for (int r = 0; r < kOwnRows; ++r) {
        if (own.x >= size.x || own.y + r >= size.y) continue;
        int32_t sum = 0;
        for (int k = 0; k < patch; ++k) sum += memory.columns[own.y + r][own.x + k];
        int gaps = 0;
        for (int k = 0; op.skips_voids && k < patch; ++k) gaps += memory.column_gaps[own.y + r][own.x + k];
        sums[r].add<Sample>(op.exponent(sum, gaps), op.pixel_at(v, own.x, own.y + r),
                            op.pixel_at(v, own.x + dx, own.y + r + dy));
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kOwnRows; ++r) {
    if (own.x >= size.x || own.y + r >= size.y) continue;
    const Place place{corner.x + own.x, corner.y + own.y + r};
    op.put_mean(neighbours_of<Sample>(args, place), sums[r],
                args.output.row<Sample>(place.y) + place.x * args.channels);
  }
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const Bilateral& op, int /*multiprocessors*/) {
  return by_definition(node, op, 5.0 * op.radius * op.radius / op.channels);
}

template <>
Algorithm algorithm_for(const Node& node, const FixedBilateral& op, int /*multiprocessors*/) {
  return by_definition(node, op, 5.0 * op.radius * op.radius / op.channels);
}

/// With many channels, even one pixel could outlast a display's watchdog. So each launch takes only some
/// pixels and some offsets.
template <>
Algorithm algorithm_for(const Node& /*node*/, const BandMean& op, int /*multiprocessors*/) {
  constexpr std::int64_t kTermsOfLaunch = std::int64_t{1} << 31;
  constexpr int kTermsOfThread = 1 << 17;
  constexpr int kMostBlocks = 1024;
  const int patch = 2 * op.patch_radius + 1;
  const int terms = (patch * patch + 1) * op.channels;  // of one offset
  const int offsets = std::clamp(kTermsOfThread / terms, 1, op.offsets());
  const std::int64_t most_blocks =
      std::clamp<std::int64_t>(kTermsOfLaunch / terms / offsets / kBlockThreads, 1, kMostBlocks);
  const auto run = [=](const KernelArgs& args, cudaStream_t stream) {
    const std::int64_t blocks = divide_up<std::int64_t>(std::int64_t{args.width} * args.rows, kBlockThreads);
    for (std::int64_t block = 0; block < blocks; block += most_blocks) {
      for (int first = 0; first < op.offsets(); first += offsets)
        launch(add_band_offsets, static_cast<int>(std::min(most_blocks, blocks - block)), kBlockThreads,
               stream, args, op, block * kBlockThreads, Span{first, std::min(first + offsets, op.offsets())});
    }
  };
  return {"direct window, some offsets at a time",
          1.0 * op.offsets() * (patch * patch + 1),
          run,
          {},
          sizeof(float) * kMostBlocks * kBlockThreads};
}

template <>
Algorithm algorithm_for(const Node& node, const EdgeCandidates& op, int /*multiprocessors*/) {
  return by_definition(node, op, 5);
}

template <>
Algorithm algorithm_for(const Node& node, const NlMeans& op, int /*multiprocessors*/) {
  const auto kernel =
      with_file_sample_type(node.input.type, [](auto sample) { return &weigh_patches<decltype(sample)>; });
  return {"sums of patches in shared memory", 24.0 * op.radius * op.radius / op.channels,
          [=](const KernelArgs& args, cudaStream_t stream) {
            const Tiling tiling{args.width, args.rows, kPatchTile, kPatchTile};
            launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, op);
          }};
}

}  // namespace imgfilt::cuda
