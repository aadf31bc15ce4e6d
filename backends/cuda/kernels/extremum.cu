// The least or greatest sample of a column, or of a square, at a cost that hardly depends on its size.

#include "backends/cuda/kernels/ranks.cuh"

namespace imgfilt::cuda {
namespace {

using TwoWords = Pack<uint32_t, 2>;

/// van Herk, and Gil and Werman: the windows of up to 2 * radius outputs are each a tail of the same block of
/// rows and a head of the next. A thread leaves the tails in the output on its way up, and joins the heads
/// going down. Both planes start at the thread's own two words.
template <class Sample, class Stored, bool kGreatest>
IMGFILT_DEVICE void pick_down(Plane input, Plane output, int rows, int radius) {
  Ranked<Stored> best[2];
  const auto take = [&](int y, bool is_first) {
    const TwoWords words = load<2>(input.row<uint32_t>(y));
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const auto next = bits_as<Ranked<Stored>>(Ranked<Sample>::from_word(words[i]));
      best[i] = is_first ? next : pick<kGreatest>(best[i], next);
    }
  };
  take(radius - 1, true);
#pragma unroll 8
  for (int y = radius - 2; y >= rows - radius; --y) take(y, false);
#pragma unroll 4
  for (int y = rows - 1; y >= 0; --y) {
    take(y - radius, false);
    store(output.row(y), TwoWords{{best[0].word(), best[1].word()}});
  }
#pragma unroll 4
  for (int y = 0; y < rows; ++y) {
    take(y + radius, y == 0);
    auto words = bits_as<TwoWords>(uint2{*output.row<uint2>(y)});
#pragma unroll
    for (int i = 0; i < 2; ++i)
      words[i] = pick<kGreatest>(best[i], Ranked<Stored>::from_word(words[i])).word();
    store(output.row(y), words);
  }
}

/// `patches` count bytes.
template <class Sample, bool kGreatest>
__global__ void __launch_bounds__(kBlockThreads)
    pick_in_columns(Patches patches, KernelArgs args, int radius) {
  Place place;
  if (!patches.find(place)) return;
  pick_down<Sample, Sample, kGreatest>({args.input.row(place.y) + place.x, args.input.pitch},
                                       {args.output.row(place.y) + place.x, args.output.pitch},
                                       min(patches.rows, args.rows - place.y), radius);
}

constexpr int kPickedRows = 16;
constexpr int kPickedWords = 2 * kBlockThreads;  // with the halo

struct PickedTile {
  static constexpr int kPadding =
      kWidestFusedExtremumBytes / 4 + 4;  // for the reads of the halo's own threads
  alignas(16) uint32_t words[kPadding + kPickedRows * kPickedWords + kPadding];
};

/// A block picks in columns into a shared tile. Then each round makes the windows three times as wide: a word
/// takes in the words on both sides of it whose windows touch its own. `tiling` counts bytes.
template <class Sample, bool kGreatest>
__global__ void __launch_bounds__(kBlockThreads) pick_in_squares(Tiling tiling, KernelArgs args, int radius) {
  // Floats stay keys while they are in the tile.
  using Stored = std::conditional_t<std::is_same_v<Sample, float>, int32_t, Sample>;
  using Value = Ranked<Stored>;
  constexpr int kPitch = 4 * kPickedWords;
  IMGFILT_SHARED(PickedTile, tile);
  uint32_t* const words = tile.words + PickedTile::kPadding;
  const Place corner = tiling.corner();
  const int margin = (kPitch - tiling.tile_width) / 2;
  const int rows = min(kPickedRows, args.rows - corner.y);
  const int bytes = min(tiling.tile_width, tiling.width - corner.x);
  if (const int x = 8 * thread_index(); x < bytes + 2 * margin) {
    for (int y = 0; y < rows; y += 2 * radius) {
      pick_down<Sample, Stored, kGreatest>(
          {args.input.row(corner.y + y) + corner.x - margin + x, args.input.pitch},
          {reinterpret_cast<std::byte*>(words) + y * kPitch + x, kPitch}, min(2 * radius, rows - y), radius);
    }
  }
  __syncthreads();

  // Neighbouring threads now take neighbouring words, which avoids bank conflicts.
  uint32_t* const own = words + thread_index();
  const auto shifted = [&](int index, int offset) {
    const uint32_t* word = own + index * kBlockThreads + (offset >> 2);
    if constexpr (sizeof(Sample) == 4) return Value::from_word(word[0]);
    return Value::from_word(__funnelshift_r(word[0], word[1], 8 * static_cast<unsigned>(offset & 3)));
  };
  uint32_t best[2 * kPickedRows];
#pragma unroll
  for (int i = 0; i < 2 * kPickedRows; ++i) best[i] = own[i * kBlockThreads];
  for (int reach = 0;;) {
    const int further = min(2 * reach + 1, radius - reach);
    const int offset = further * args.channels * int{sizeof(Sample)};
#pragma unroll
    for (int i = 0; i < 2 * kPickedRows; ++i)
      best[i] = pick<kGreatest>(shifted(i, -offset), Value::from_word(best[i]), shifted(i, offset)).word();
    reach += further;
    if (reach == radius) break;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 2 * kPickedRows; ++i) own[i * kBlockThreads] = best[i];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 2 * kPickedRows; ++i) {
    const int x = 4 * (i % 2 * kBlockThreads + thread_index()) - margin;
    if (i / 2 >= rows || x < 0 || x >= bytes) continue;
    store(args.output.row(corner.y + i / 2) + corner.x + x,
          bits_as<Ranked<Sample>>(Value::from_word(best[i])).word());
  }
}

}  // namespace

Algorithm column_extremum(const Node& node, int multiprocessors) {
  return with_extremum(node, [&](auto sample, auto greatest) -> Algorithm {
    const auto kernel = pick_in_columns<decltype(sample), decltype(greatest)::value>;
    const int radius = node.halo().y;
    return {"van Herk/Gil-Werman blocks", 2 * streaming_picoseconds(node),
            [=](const KernelArgs& args, cudaStream_t stream) {
              Patches::filling(multiprocessors, args.samples() * int{sizeof(sample)}, args.rows, 8,
                               2 * radius)
                  .run(kernel, stream, args, radius);
            }};
  });
}

Algorithm fused_extremum(const Node& column) {
  return with_extremum(column, [&](auto sample, auto greatest) -> Algorithm {
    const auto kernel = pick_in_squares<decltype(sample), decltype(greatest)::value>;
    const int radius = column.halo().y;
    const int margin = round_up(radius * static_cast<int>(column.input.pixel_bytes()), 16);
    return {"both passes in a shared tile, tripling spans",
            (1.5 + 0.03 * radius) * streaming_picoseconds(column),
            [=](const KernelArgs& args, cudaStream_t stream) {
              const Tiling tiling{args.samples() * int{sizeof(sample)}, args.rows,
                                  4 * kPickedWords - 2 * margin, kPickedRows};
              launch(kernel, tiling.blocks(), kBlockThreads, stream, tiling, args, radius);
            }};
  });
}

}  // namespace imgfilt::cuda
