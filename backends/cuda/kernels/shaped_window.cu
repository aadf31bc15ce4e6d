// Windows of any shape.

#include "backends/cuda/kernels/common.cuh"
#include "core/base/limits.h"

namespace imgfilt::cuda {
namespace {

/// A result's key is found a bit at a time from the top, by counting the samples below each guess.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    select_by_bits(Patches patches, KernelArgs args, int run_count, int rank) {
  constexpr int kCount = kPerWord<Sample>;
  constexpr uint32_t kSign = std::is_integral_v<Sample> ? 0 : 0x80000000;
  Place place;
  if (!patches.find(place)) return;
  const auto* runs = reinterpret_cast<const Window::Run*>(args.table);
  uint32_t keys[kCount] = {};
  for (uint32_t bit = 1U << (8 * sizeof(Sample) - 1); bit != 0; bit >>= 1) {
    int below[kCount] = {};
    for (int index = 0; index < run_count; ++index) {
      const Window::Run run = runs[index];
      const Sample* row = args.input.row<Sample>(place.y + run.dy) + place.x;
      for (int dx = run.columns.begin; dx < run.columns.end; ++dx) {
        const auto samples = load_shifted(row, dx * args.channels);
#pragma unroll
        for (int i = 0; i < kCount; ++i)
          below[i] += (static_cast<uint32_t>(order_key(samples[i])) ^ kSign) < (keys[i] | bit) ? 1 : 0;
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) keys[i] |= below[i] <= rank ? bit : 0;
  }
  Pack<Sample, kCount> results;
#pragma unroll
  for (int i = 0; i < kCount; ++i) results[i] = from_order_key<Sample>(static_cast<int32_t>(keys[i] ^ kSign));
  store(args.output.row<Sample>(place.y) + place.x, results);
}

constexpr int kFoldRows = 8;

/// What spans are made of: order keys for extrema, and the samples themselves for sums.
template <class Sample>
using Folded = std::conditional_t<std::is_same_v<Sample, double>, double, int32_t>;

template <class Sample>
struct Spans {
  Folded<Sample> levels[2][kBlockThreads + limits::kWindowSide];
};

template <class Sample>
IMGFILT_DEVICE Folded<Sample> join(Folded<Sample> a, Folded<Sample> b, bool greatest) {
  if constexpr (kIsFileType<Sample>)
    return greatest ? max(a, b) : min(a, b);
  else
    return a + b;
}

/// A block makes a few rows of one channel. It takes the input rows in turn, and doubles their spans in
/// shared memory. Each output row goes through the taps in their order, and takes those of the row and level
/// at hand.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads, 3)
    fold_spans(Tiling tiling, KernelArgs args, Halo halo, int levels, bool greatest) {
  IMGFILT_SHARED(Spans<Sample>, spans);
  const Place corner = tiling.corner(block_index() / args.channels);
  const int channel = block_index() % args.channels;
  const int rows = min(kFoldRows, args.rows - corner.y);
  const int columns = min(kBlockThreads, args.width - corner.x);
  const int length = columns + 2 * halo.x;
  const auto* taps = reinterpret_cast<const Fold::Tap*>(args.table);
  Folded<Sample> results[kFoldRows];
  int next[kFoldRows] = {};
#pragma unroll
  for (auto& result : results) result = !kIsFileType<Sample> ? 0 : greatest ? INT32_MIN : INT32_MAX;

  int turn = 0;
  for (int y = -halo.y; y < rows + halo.y; ++y) {
    const Sample* row = args.input.row<Sample>(corner.y + y) + (corner.x - halo.x) * args.channels + channel;
    for (int level = 0; level < levels; ++level, turn ^= 1) {
      const Folded<Sample>* halves = spans.levels[turn ^ 1];
      for (int x = thread_index(); x + (1 << level) <= length; x += kBlockThreads) {
        spans.levels[turn][x] = level == 0 ? order_key(load<1>(row + x * args.channels)[0])
                                           : join<Sample>(halves[x], halves[x + (1 << level) / 2], greatest);
      }
      __syncthreads();
      if (thread_index() >= columns) continue;
#pragma unroll
      for (int r = 0; r < kFoldRows; ++r) {
        for (; taps[next[r]].dy == y - r && taps[next[r]].level == level; ++next[r])
          results[r] = join<Sample>(results[r],
                                    spans.levels[turn][thread_index() + halo.x + taps[next[r]].dx], greatest);
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kFoldRows; ++r) {
    if (r >= rows || thread_index() >= columns) continue;
    Sample& output =
        args.output.row<Sample>(corner.y + r)[(corner.x + thread_index()) * args.channels + channel];
    if constexpr (std::is_same_v<Sample, double>)
      output = to_sample<double>(results[r]);
    else
      output = from_order_key<Sample>(results[r]);
  }
}

}  // namespace

Algorithm rank_by_bits(const Node& node) {
  const auto& op = std::get<Rank>(node.operation);
  const auto kernel =
      with_file_sample_type(node.input.type, [](auto sample) { return &select_by_bits<decltype(sample)>; });
  const auto bytes = static_cast<int>(size_of(node.input.type));
  return {"count below each bit of the result", 1.2 * bytes * op.window.area(),
          patch_launcher(kernel, 4 / bytes, 1, static_cast<int>(op.window.runs.size()), op.rank),
          as_table(op.window.runs)};
}

template <>
Algorithm algorithm_for(const Node& node, const Fold& op, int /*multiprocessors*/) {
  const auto kernel =
      with_sample_type(node.input.type, [](auto sample) { return &fold_spans<decltype(sample)>; });
  std::vector<Fold::Tap> taps = op.taps;
  int levels = 0;
  for (const Fold::Tap& tap : taps) levels = std::max(levels, tap.level + 1);
  taps.push_back({.level = -1});  // ends every row's search
  return {"doubling spans in shared memory", 0.3 * (2 * op.halo().y + kFoldRows) * levels,
          [=, halo = op.halo(), greatest = op.kind == Fold::Kind::greatest](const KernelArgs& args,
                                                                            cudaStream_t stream) {
            const Tiling tiling{args.width, args.rows, kBlockThreads, kFoldRows};
            launch(kernel, tiling.blocks() * args.channels, kBlockThreads, stream, tiling, args, halo, levels,
                   greatest);
          },
          as_table(taps)};
}

}  // namespace imgfilt::cuda
