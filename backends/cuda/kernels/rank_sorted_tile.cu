// Ranks in rectangles of any size and sample type. A block sorts the samples that a tile of windows covers,
// and then goes through their places in rising order, 32 at a time. One mask says which of the 32 lie in the
// columns of a window, and another which lie in its rows, so a window counts its own with one AND. The result
// is where the count passes the rank.

#include "backends/cuda/kernels/common.cuh"
#include "core/base/limits.h"

namespace imgfilt::cuda {
namespace {

constexpr int kTileSide = 64;  // in windows, of one channel
constexpr int kOwnSide = 4;    // a thread has a square of them
constexpr int kWarps = kBlockThreads / kWarp;
constexpr int kDigits = 256;
constexpr int kGroupsAtOnce = 32;
constexpr int kResidentRankBlocks = 2;
static_assert(kDigits == kBlockThreads && kTileSide * kTileSide == kBlockThreads * kOwnSide * kOwnSide);

/// A sample's place in the tile, and the byte of its key that the next round of the sort goes by.
struct Entry {
  uint32_t bits;

  /// Fills up the last group. It is in no window.
  static constexpr int kNowhere = 1023;

  static IMGFILT_DEVICE Entry at(int x, int y) { return {static_cast<uint32_t>(x | y << 10)}; }
  IMGFILT_DEVICE int x() const { return static_cast<int>(bits & 1023); }
  IMGFILT_DEVICE int y() const { return static_cast<int>(bits >> 10 & 1023); }
  IMGFILT_DEVICE uint32_t digit() const { return bits >> 24; }
};

/// The samples of one channel that a block's windows cover.
template <class Sample>
struct Covered {
  Plane plane;  // from the first of them
  int channels;
  int width;
  int height;

  IMGFILT_DEVICE int groups() const { return divide_up(width * height, kWarp); }

  IMGFILT_DEVICE auto key(Entry entry) const {
    return order_key(load<1>(plane.row<Sample>(entry.y()) + entry.x() * channels)[0]);
  }

  IMGFILT_DEVICE Entry with_digit(Entry entry, int round) const {
    const uint32_t rising = entry.y() >= height ? 0xFFFFFFFF : static_cast<uint32_t>(key(entry)) ^ 0x80000000;
    return {(entry.bits & 0xFFFFFF) | rising >> (8 * round) << 24};
  }
};

union RankMemory {
  struct {
    uint32_t starts[kWarps][kDigits];
    uint32_t warp_totals[kWarps];
  } sort;
  /// For each group, the masks of the windows' columns and then of their rows.
  Words masks[kGroupsAtOnce][2 * kTileSide / 4];
};

/// The lanes that have the same byte.
IMGFILT_DEVICE uint32_t lanes_with(uint32_t digit) {
  uint32_t lanes = kWholeWarp;
#pragma unroll
  for (int bit = 0; bit < 8; ++bit) {
    const bool is_set = (digit >> bit & 1) != 0;
    const uint32_t votes = __ballot_sync(kWholeWarp, is_set);
    lanes &= is_set ? votes : ~votes;
  }
  return lanes;
}

/// One round of a radix sort. It is stable, since each warp moves its own stretch of the list in order.
template <class Sample>
IMGFILT_DEVICE void sort_by_digit(const Covered<Sample>& covered, int round, const Entry* from, Entry* to,
                                  RankMemory& memory) {
  const int warp = thread_index() / kWarp;
  const int lane = thread_index() % kWarp;
  const int first = covered.groups() * warp / kWarps * kWarp;
  const int end = covered.groups() * (warp + 1) / kWarps * kWarp;
  auto& starts = memory.sort.starts;
  for (auto& of_warp : starts) of_warp[thread_index()] = 0;
  __syncthreads();
#pragma unroll 4
  for (int index = first; index < end; index += kWarp)
    atomicAdd(&starts[warp][from[index + lane].digit()], 1U);
  __syncthreads();

  uint32_t count = 0;
  for (auto& of_warp : starts) count += of_warp[thread_index()];
  uint32_t start = sum_before_in_block(count, memory.sort.warp_totals);
  for (auto& of_warp : starts) {
    count = of_warp[thread_index()];
    of_warp[thread_index()] = start;
    start += count;
  }
  __syncthreads();

  // Each entry is fetched a turn early, so that the warp does not wait for it.
  Entry next = from[min(first, max(end - kWarp, 0)) + lane];
  for (int index = first; index < end; index += kWarp) {
    const Entry entry = next;
    next = from[min(index + kWarp, end - kWarp) + lane];
    const Entry moved = round + 1 < int{sizeof(Sample)} ? covered.with_digit(entry, round + 1) : entry;
    const uint32_t alike = lanes_with(entry.digit());
    const uint32_t place =
        starts[warp][entry.digit()] + static_cast<uint32_t>(__popc(alike & ((1U << lane) - 1)));
    __syncwarp();
    if (alike >> lane == 1) starts[warp][entry.digit()] = place + 1;
    __syncwarp();
    to[place] = moved;
  }
  __syncthreads();
}

/// Lane i gets bit i of every lane.
IMGFILT_DEVICE uint32_t transpose_bits(uint32_t bits) {
  uint32_t low = 0xFFFF;
#pragma unroll
  for (int step = kWarp / 2; step > 0; step /= 2, low ^= low << step) {
    const uint32_t other = __shfl_xor_sync(kWholeWarp, bits, step);
    bits = (thread_index() & step) == 0 ? (bits & low) | (other << step & ~low)
                                        : (bits & ~low) | (other >> step & low);
  }
  return bits;
}

/// Bit i says whether the window that starts at i holds `position`.
IMGFILT_DEVICE uint32_t windows_holding(int position, int size) {
  const auto below = [](int end) { return end <= 0 ? 0 : kWholeWarp >> max(kWarp - end, 0); };
  return below(position + 1) & ~below(position + 1 - size);
}

/// A window's search is one number: above kGroupBits the samples that it has yet to pass, and below them a
/// countdown of groups. It wraps around once it is past the result, so its least value marks the result's
/// group.
constexpr int kGroupBits = 12;
constexpr uint32_t kLastGroup = (1U << kGroupBits) - 1;
static_assert((limits::kMedianSide + kTileSide) * (limits::kMedianSide + kTileSide) / kWarp < kLastGroup);

using Searches = uint32_t[kOwnSide * kOwnSide];

IMGFILT_DEVICE void search_groups(const Entry* sorted, int groups, Place size, int rank, Place own,
                                  RankMemory& memory, Searches& least) {
  Searches searches;
#pragma unroll
  for (int i = 0; i < kOwnSide * kOwnSide; ++i)
    least[i] = searches[i] = static_cast<uint32_t>(rank) << kGroupBits | kLastGroup;
  for (int first = 0; first < groups; first += kGroupsAtOnce) {
    const int count = min(kGroupsAtOnce, groups - first);
    for (int group = thread_index() / kWarp; group < count; group += kWarps) {
      const Entry entry = sorted[(first + group) * kWarp + thread_index() % kWarp];
#pragma unroll
      for (int part = 0; part < 4; ++part) {
        const int position = (part < 2 ? entry.x() : entry.y()) - part % 2 * kWarp;
        reinterpret_cast<uint32_t*>(memory.masks[group])[part * kWarp + thread_index() % kWarp] =
            transpose_bits(windows_holding(position, part < 2 ? size.x : size.y));
      }
    }
    __syncthreads();
#pragma unroll 2
    for (int group = 0; group < count; ++group) {
      const Words columns = memory.masks[group][own.x / 4];
      const Words rows = memory.masks[group][(kTileSide + own.y) / 4];
#pragma unroll
      for (int i = 0; i < kOwnSide * kOwnSide; ++i) {
        searches[i] -= static_cast<uint32_t>(__popc(columns[i % kOwnSide] & rows[i / kOwnSide]))
                       << kGroupBits;
        least[i] = min(least[i], searches[i] - static_cast<uint32_t>(first + group + 1));
      }
    }
    uint32_t all = kWholeWarp;
    for (const uint32_t search : searches) all &= search;
    if (__syncthreads_and(static_cast<int32_t>(all) < 0) != 0) break;
  }
}

/// The entry of the window at `corner` that has `rank` of the window's own before it in the group.
IMGFILT_DEVICE Entry find_in_group(const Entry* group, int rank, Place corner, Place size) {
  Entry found{};
#pragma unroll 2
  for (int piece = 0; piece < kWarp / 4; ++piece) {
    const auto entries = bits_as<Pack<Entry, 4>>(uint4{reinterpret_cast<const uint4*>(group)[piece]});
#pragma unroll
    for (const Entry entry : entries.at) {
      if (rank >= 0) found = entry;
      if (static_cast<uint32_t>(entry.x() - corner.x) < static_cast<uint32_t>(size.x) &&
          static_cast<uint32_t>(entry.y() - corner.y) < static_cast<uint32_t>(size.y))
        --rank;
    }
  }
  return found;
}

constexpr int entries_for(Place size) {
  return round_up((kTileSide + size.x - 1) * (kTileSide + size.y - 1), kWarp);
}

/// A block keeps its two lists in the scratch memory, and takes tiles until there are none left.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads, kResidentRankBlocks)
    rank_tiles(Tiling tiling, KernelArgs args, Place size, int rank) {
  IMGFILT_SHARED(RankMemory, memory);
  const int entries = entries_for(size);
  Entry* const lists = reinterpret_cast<Entry*>(args.scratch) + std::ptrdiff_t{2} * entries * block_index();
  const Place own{thread_index() % (kTileSide / kOwnSide) * kOwnSide,
                  thread_index() / (kTileSide / kOwnSide) * kOwnSide};
  for (int tile = block_index(); tile < tiling.blocks() * args.channels;
       tile += static_cast<int>(gridDim.x)) {
    const Place corner = tiling.corner(tile / args.channels);
    const int x = corner.x * args.channels + tile % args.channels;
    const Place windows{min(kTileSide, args.width - corner.x), min(kTileSide, args.rows - corner.y)};
    Sample* const first = args.input.row<Sample>(corner.y - size.y / 2) + x - size.x / 2 * args.channels;
    const Covered<Sample> covered{{reinterpret_cast<std::byte*>(first), args.input.pitch},
                                  args.channels,
                                  windows.x + size.x - 1,
                                  windows.y + size.y - 1};
#pragma unroll 4
    for (int index = thread_index(); index < covered.groups() * kWarp; index += kBlockThreads) {
      const int y = index / covered.width;
      lists[index] =
          covered.with_digit(Entry::at(index % covered.width, y < covered.height ? y : Entry::kNowhere), 0);
    }
#pragma unroll 1
    for (int round = 0; round < int{sizeof(Sample)}; ++round)
      sort_by_digit(covered, round, lists + round % 2 * entries, lists + (round + 1) % 2 * entries, memory);
    const Entry* sorted = lists + (sizeof(Sample) == 1 ? entries : 0);

    Searches least;
    search_groups(sorted, covered.groups(), size, rank, own, memory, least);
    // Through shared memory, so that the last step's code is there once and a warp writes along a row.
    static_assert(sizeof(memory.masks) == sizeof(uint32_t) * kTileSide * kTileSide);
    uint32_t* results = memory.masks[0][0].at;
#pragma unroll
    for (int i = 0; i < kOwnSide * kOwnSide; ++i)
      results[(own.y + i / kOwnSide) * kTileSide + own.x + i % kOwnSide] = least[i];
    __syncthreads();
    for (int index = thread_index(); index < windows.y * kTileSide; index += kBlockThreads) {
      const Place window{index % kTileSide, index / kTileSide};
      if (window.x >= windows.x) continue;
      const Entry found = find_in_group(sorted + (~results[index] & kLastGroup) * kWarp,
                                        static_cast<int>(results[index] >> kGroupBits), window, size);
      args.output.row<Sample>(corner.y + window.y)[x + window.x * args.channels] =
          from_order_key<Sample>(covered.key(found));
    }
    __syncthreads();
  }
}

}  // namespace

Algorithm rank_sorted_tile(const Node& node, int multiprocessors) {
  const auto kernel =
      with_file_sample_type(node.input.type, [](auto sample) { return &rank_tiles<decltype(sample)>; });
  const Place size{2 * node.halo().x + 1, 2 * node.halo().y + 1};
  const int rank = std::get<Rank>(node.operation).rank;
  const int most_blocks = multiprocessors * kResidentRankBlocks;
  const double covered = static_cast<double>(entries_for(size)) / (kTileSide * kTileSide);
  return {.name = "ranks in a sorted tile",
          .picoseconds = 30 + covered * (20 + 12 * static_cast<double>(size_of(node.input.type))),
          .launch =
              [=](const KernelArgs& args, cudaStream_t stream) {
                const Tiling tiling{args.width, args.rows, kTileSide, kTileSide};
                launch(kernel, std::min(tiling.blocks() * args.channels, most_blocks), kBlockThreads, stream,
                       tiling, args, size, rank);
              },
          .scratch_bytes = 2 * sizeof(Entry) * static_cast<std::size_t>(entries_for(size) * most_blocks)};
}

}  // namespace imgfilt::cuda
