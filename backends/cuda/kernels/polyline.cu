// A long row or column whose weights lie on a few straight lines, as those of a wide Gaussian on u8 do. Its
// second difference has taps only at the bends, so two running sums give it at a cost that does not depend on
// its length. The sums are whole numbers that may wrap, since the result fits.

#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

struct LineTap {
  uint32_t weight;
  int distance;
};

/// The table holds the bends, and then the weights.
struct Polyline {
  int radius;
  int bends;
  int weights;
  IntegerFinish finish;
  SampleType output;
};

/// A thread sums two rows directly, and gets each further row of its patch from the two before it.
template <class In>
__global__ void __launch_bounds__(kBlockThreads)
    bend_columns(Patches patches, KernelArgs args, Polyline line) {
  Place place;
  if (!patches.find(place)) return;
  constexpr int kCount = kPerWord<In>;
  const auto* bends = reinterpret_cast<const LineTap*>(args.table);
  const auto add = [&](const LineTap* taps, int count, int y, uint32_t(&sums)[kCount]) {
#pragma unroll 4
    for (int index = 0; index < count; ++index) {
      const LineTap tap = taps[index];
      const auto samples = load<kCount>(args.input.row<In>(y + tap.distance) + place.x);
#pragma unroll
      for (int i = 0; i < kCount; ++i) sums[i] += tap.weight * samples[i];
    }
  };
  uint32_t slopes[kCount] = {};
  uint32_t sums[kCount] = {};
  add(bends + line.bends, line.weights, place.y - 1, slopes);
  add(bends + line.bends, line.weights, place.y, sums);
#pragma unroll
  for (int i = 0; i < kCount; ++i) slopes[i] = sums[i] - slopes[i], sums[i] += line.finish.start();
  for (int y = place.y; y < min(place.y + patches.rows, args.rows); ++y) {
    store_sums(line.finish, line.output, sums, args.output.row(y), place.x);
    add(bends, line.bends, y, slopes);
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums[i] += slopes[i];
  }
}

/// An odd number, so that the threads' stretches start in different banks.
constexpr int kSummedEach = 17;
constexpr int kSummedPlaces = kSummedEach * kBlockThreads;

struct TwiceSummed {
  uint32_t places[kSummedPlaces];
  uint32_t warp_totals[2][kBlockThreads / kWarp];
};

/// A block sums one channel of a stretch of a row twice, and then weighs those sums by the bends. The
/// tiling's y counts the channels of all rows.
template <class In>
__global__ void __launch_bounds__(kBlockThreads) bend_rows(Tiling tiling, KernelArgs args, Polyline line) {
  IMGFILT_SHARED(TwiceSummed, memory);
  const Place corner = tiling.corner();
  const int y = corner.y / args.channels;
  const int first = corner.x * args.channels + corner.y % args.channels;
  const int outputs = min(tiling.tile_width, tiling.width - corner.x);
  const In* const row = args.input.row<In>(y) + first - line.radius * args.channels;
  for (int place = thread_index(); place < kSummedPlaces; place += kBlockThreads)
    memory.places[place] = place < outputs + 2 * line.radius ? __ldg(row + place * args.channels) : 0;
  __syncthreads();

  uint32_t* const own = memory.places + thread_index() * kSummedEach;
  uint32_t once[kSummedEach];
  uint32_t total = 0;
#pragma unroll
  for (int i = 0; i < kSummedEach; ++i) once[i] = total += own[i];
  const uint32_t before = sum_before_in_block(total, memory.warp_totals[0]);
  total = 0;
#pragma unroll
  for (int i = 0; i < kSummedEach; ++i) total += once[i] += before;
  total = sum_before_in_block(total, memory.warp_totals[1]);
#pragma unroll
  for (int i = 0; i < kSummedEach; ++i) own[i] = total, total += once[i];
  __syncthreads();

  const auto* bends = reinterpret_cast<const LineTap*>(args.table);
  for (int place = thread_index(); place < outputs; place += kBlockThreads) {
    uint32_t sums[] = {line.finish.start()};
    for (int index = 0; index < line.bends; ++index)
      sums[0] += bends[index].weight * memory.places[place + line.radius + bends[index].distance];
    store_sums(line.finish, line.output, sums, args.output.row(y), first + place * args.channels);
  }
}

}  // namespace

std::optional<Algorithm> polyline(const Node& node) {
  const auto& op = std::get<Convolve>(node.operation);
  const int radius = static_cast<int>(op.weights.size()) / 2;
  // The zeros at the ends keep the outermost bends within the halo.
  if (!op.is_mirrored_line() || op.weights[0] != 0 || size_of(node.input.type) > 2 ||
      4 * radius > kSummedPlaces || !integer_sums(node))
    return std::nullopt;

  const auto weight_at = [&](int distance) {
    return std::abs(distance) > radius ? 0 : weight_as<uint32_t>(op.weights.begin()[radius + distance]);
  };
  std::vector<LineTap> taps;
  const auto add_taps = [&](const auto& weight_of) {
    for (int distance = -radius; distance <= radius; ++distance) {
      if (weight_of(distance) != 0) taps.push_back({weight_of(distance), distance});
    }
    return static_cast<int>(taps.size());
  };
  const int bends =
      add_taps([&](int at) { return weight_at(at - 1) - 2 * weight_at(at) + weight_at(at + 1); });
  const Polyline line{radius, bends, add_taps(weight_at) - bends, IntegerFinish(node), node.output.type};
  if (2 * bends >= line.weights) return std::nullopt;

  const bool is_u8 = node.input.type == SampleType::u8;
  Algorithm algorithm{
      "two running sums of the weights' bends", 6 + kTapPicoseconds<uint32_t> * bends, {}, as_table(taps)};
  if (op.width == 1) {
    // A patch grows with the radius, so that its two direct sums stay the same share of its work.
    algorithm.launch = patch_launcher(is_u8 ? bend_columns<uint8_t> : bend_columns<uint16_t>,
                                      is_u8 ? kPerWord<uint8_t> : kPerWord<uint16_t>, radius / 6 + 1, line);
  } else {
    algorithm.launch = [=](const KernelArgs& args, cudaStream_t stream) {
      const Tiling tiling{args.width, args.rows * args.channels, kSummedPlaces - 2 * radius, 1};
      launch(is_u8 ? bend_rows<uint8_t> : bend_rows<uint16_t>, tiling.blocks(), kBlockThreads, stream, tiling,
             args, line);
    };
  }
  return algorithm;
}

}  // namespace imgfilt::cuda
