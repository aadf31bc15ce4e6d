#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/resources.h"

// Launching, and moving samples in the widest pieces that their alignment allows.

/// Declares `Type& name` in shared memory. The tests' stand-in runtime has its own definition.
#ifndef IMGFILT_SHARED
#define IMGFILT_SHARED(Type, name) __shared__ Type name
#endif

#define IMGFILT_DEVICE __device__ __forceinline__

namespace imgfilt::cuda {

using std::int32_t;
using std::uint16_t;
using std::uint32_t;
using std::uint8_t;

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;
/// A second number in `__launch_bounds__` says how few blocks may share a multiprocessor. Without it, ptxas
/// may spill registers to fit more.
inline constexpr int kBlockThreads = 256;
/// The rows that a thread can make without testing each for the band's end.
inline constexpr int kPatchRows = Plane::kSlackRows + 1;

IMGFILT_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
IMGFILT_DEVICE int block_index() { return static_cast<int>(blockIdx.x); }

/// Grids have one dimension, since only the first can have more than 65535 blocks.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), int blocks, int threads, cudaStream_t stream,
            const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3{static_cast<unsigned>(blocks)};
  config.blockDim = dim3{static_cast<unsigned>(threads)};
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

/// What a sample costs a kernel that only waits for memory.
inline double streaming_picoseconds(const Node& node) {
  constexpr double kPerByte = 0.38;
  return kPerByte * static_cast<double>(size_of(node.input.type) + size_of(node.output.type));
}

/// What one weighted tap costs. Most cards have a 32nd of their speed in f64, or less, and a tap is then
/// bound by that.
template <class Sum>
inline constexpr double kTapPicoseconds = std::is_same_v<Sum, double> ? 3.2 : 0.2;

template <class Item>
std::vector<std::byte> as_table(const std::vector<Item>& items) {
  const auto bytes = std::as_bytes(std::span(items));
  return {bytes.begin(), bytes.end()};
}

struct Place {
  int x;
  int y;
};

/// Covers `width` x `height` with tiles, one to a block, in reading order.
struct Tiling {
  int width;
  int height;
  int tile_width;
  int tile_height;

  constexpr int across() const { return divide_up(width, tile_width); }
  constexpr int blocks() const { return across() * divide_up(height, tile_height); }
  /// Shortens the tiles, in multiples of `step` rows, until there are enough to keep the card busy.
  constexpr Tiling filling(int multiprocessors, int step) const {
    constexpr int kBlocksEach = 4;
    const int enough = height / divide_up(kBlocksEach * multiprocessors, across());
    return {width, height, tile_width, std::max(std::min(tile_height, enough) / step, 1) * step};
  }
  IMGFILT_DEVICE Place corner(int tile = block_index()) const {
    return {tile % across() * tile_width, tile / across() * tile_height};
  }
};

/// Gives each thread `columns` x `rows`. A warp lies along one row, so its accesses coalesce.
struct Patches {
  static constexpr int kAcross = 64;

  int columns;
  int rows;
  Tiling tiling;

  constexpr Patches(int width, int height, int patch_columns, int patch_rows)
      : columns(patch_columns),
        rows(patch_rows),
        tiling{width, height, kAcross * patch_columns, kBlockThreads / kAcross * patch_rows} {}

  /// Patches that are `most_rows` high, or lower if such patches would leave part of the card idle.
  static Patches filling(int multiprocessors, int width, int height, int patch_columns, int most_rows) {
    constexpr int kDown = kBlockThreads / kAcross;
    constexpr int kFewestRows = 16;  // lower ones would spend their time on the halo
    const Tiling lowered =
        Patches(width, height, patch_columns, most_rows).tiling.filling(multiprocessors, kDown);
    return {width, height, patch_columns,
            std::max(lowered.tile_height / kDown, std::min(kFewestRows, most_rows))};
  }

  /// Sets `place` to the corner of the thread's patch. Returns false if the patch lies outside the band.
  IMGFILT_DEVICE bool find(Place& place) const {
    const Place corner = tiling.corner();
    place = {corner.x + thread_index() % kAcross * columns, corner.y + thread_index() / kAcross * rows};
    return place.x < tiling.width && place.y < tiling.height;
  }

  template <class Kernel, class... Arguments>
  void run(Kernel kernel, cudaStream_t stream, const Arguments&... arguments) const {
    launch(kernel, tiling.blocks(), kBlockThreads, stream, *this, arguments...);
  }
};

/// An `Algorithm::launch` that gives each thread a patch of `columns` samples by `rows` rows. The kernel's
/// parameters are the Patches, the KernelArgs and then `arguments`.
template <class Kernel, class... Arguments>
auto patch_launcher(Kernel kernel, int columns, int rows, const Arguments&... arguments) {
  return [=](const KernelArgs& args, cudaStream_t stream) {
    Patches(args.samples(), args.rows, columns, rows).run(kernel, stream, args, arguments...);
  };
}

/// Samples that move together, in pieces of up to 16 bytes.
template <class Sample, int kCount>
struct alignas(sizeof(Sample) * kCount % 16 == 0 ? 16 : sizeof(Sample) * kCount) Pack {
  Sample at[kCount];

  constexpr Sample& operator[](int index) { return at[index]; }
  constexpr const Sample& operator[](int index) const { return at[index]; }
};

using Words = Pack<uint32_t, 4>;

template <class To, class From>
IMGFILT_DEVICE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// The built-in type that one instruction moves.
template <class Whole>
using Piece = std::conditional_t<
    alignof(Whole) == 16, uint4,
    std::conditional_t<alignof(Whole) == 8, uint2,
                       std::conditional_t<alignof(Whole) == 4, uint32_t,
                                          std::conditional_t<alignof(Whole) == 2, uint16_t, uint8_t>>>>;
template <class Whole>
inline constexpr int kPieces = sizeof(Whole) / sizeof(Piece<Whole>);
template <class Whole>
using Pieces = Pack<Piece<Whole>, kPieces<Whole>>;

/// Loads samples from global memory, which the kernel must not write.
template <int kCount, class Sample>
IMGFILT_DEVICE Pack<Sample, kCount> load(const Sample* first) {
  using Whole = Pack<Sample, kCount>;
  Pieces<Whole> pieces;
#pragma unroll
  for (int i = 0; i < kPieces<Whole>; ++i)
    pieces[i] = __ldg(reinterpret_cast<const Piece<Whole>*>(first) + i);
  return bits_as<Whole>(pieces);
}

template <class Sample>
IMGFILT_DEVICE Words load_words(const Sample* first) {
  return load<4>(reinterpret_cast<const uint32_t*>(first));
}

template <class Whole>
IMGFILT_DEVICE void store(void* first, const Whole& pack) {
  const auto pieces = bits_as<Pieces<Whole>>(pack);
#pragma unroll
  for (int i = 0; i < kPieces<Whole>; ++i) static_cast<Piece<Whole>*>(first)[i] = pieces[i];
}

/// The samples that fit four bytes, or one.
template <class Sample>
inline constexpr int kPerWord = sizeof(Sample) < 4 ? 4 / sizeof(Sample) : 1;
template <class Sample>
inline constexpr int kPerWords = 16 / sizeof(Sample);

/// The samples of a word that starts `offset` samples from an aligned one.
template <class Sample>
IMGFILT_DEVICE Pack<Sample, kPerWord<Sample>> load_shifted(const Sample* aligned, int offset) {
  if constexpr (sizeof(Sample) >= 4) {
    return load<1>(aligned + offset);
  } else {
    const int bytes = offset * static_cast<int>(sizeof(Sample));
    const uint32_t* word = reinterpret_cast<const uint32_t*>(aligned) + (bytes >> 2);
    return bits_as<Pack<Sample, kPerWord<Sample>>>(
        __funnelshift_r(__ldg(word), __ldg(word + 1), 8 * static_cast<unsigned>(bytes & 3)));
  }
}

/// The sum of `value` over this lane and those before it.
template <class Value>
IMGFILT_DEVICE Value sum_through_lane(Value value) {
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const Value earlier = __shfl_up_sync(kWholeWarp, value, static_cast<unsigned>(distance));
    if (thread_index() % kWarp >= distance) value += earlier;
  }
  return value;
}

/// The sum of `value` over the block's earlier threads. `warp_totals` is shared memory. The block
/// synchronises.
template <class Value>
IMGFILT_DEVICE Value sum_before_in_block(Value value, Value (&warp_totals)[kBlockThreads / kWarp]) {
  Value sum = sum_through_lane(value);
  if (thread_index() % kWarp == kWarp - 1) warp_totals[thread_index() / kWarp] = sum;
  __syncthreads();
  for (int warp = 0; warp < thread_index() / kWarp; ++warp) sum += warp_totals[warp];
  return sum - value;
}

/// Bytes 0 and 2, or 1 and 3, each in 16 bits.
IMGFILT_DEVICE uint32_t even_bytes(uint32_t word) { return word & 0x00FF00FF; }
IMGFILT_DEVICE uint32_t odd_bytes(uint32_t word) { return __byte_perm(word, 0, 0x4341); }
IMGFILT_DEVICE uint32_t join_bytes(uint32_t even, uint32_t odd) { return __byte_perm(even, odd, 0x6240); }

}  // namespace imgfilt::cuda
