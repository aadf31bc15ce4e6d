// The operations on any number of inputs. A thread takes one word of a row.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

struct SomePlanes {
  static constexpr int kMost = 32;
  Plane at[kMost];
};

__global__ void store_planes(const __grid_constant__ SomePlanes some, Plane* all) {
  all[thread_index()] = some.at[thread_index()];
}

template <class In, class Out>
__global__ void __launch_bounds__(kBlockThreads)
    join_inputs(Patches patches, KernelArgs args, Across::Kind kind, int count, bool centred) {
  constexpr int kCount = kPerWord<In>;
  Place place;
  if (!patches.find(place)) return;
  const auto* planes = reinterpret_cast<const Plane*>(args.scratch);
  Pack<Out, kCount> results;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const auto input = [&](int index) { return load<kCount>(planes[index].row<In>(place.y) + place.x)[i]; };
    if constexpr (std::is_same_v<Out, float>) {
      if (kind == Across::Kind::smooth) {
        const auto along = [&](int distance) { return static_cast<float>(input(count / 2 + distance)); };
        results[i] = to_sample<float>(
            Smooth::sum_of(reinterpret_cast<const float*>(args.table), count / 2, centred, along));
        continue;
      }
    }
    results[i] = Across::join<Out>(kind, count, input);
  }
  store(args.output.row<Out>(place.y) + place.x, results);
}

struct Ranking {
  int cells;
  double percent;
  bool has_nodata;
  float nodata;
};

/// A result's key is found a bit at a time from the top, by counting the valid samples below each guess.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    rank_inputs(Patches patches, KernelArgs args, Ranking ranking) {
  constexpr int kCount = kPerWord<Sample>;
  constexpr uint32_t kSign = std::is_integral_v<Sample> ? 0 : 0x80000000;
  Place place;
  if (!patches.find(place)) return;
  const auto count_where = [&](int* counts, const auto& test) {
    for (int index = 0; index < ranking.cells; ++index) {
      const auto cell = reinterpret_cast<const Cell*>(args.table)[index];
      const Plane plane = reinterpret_cast<const Plane*>(args.scratch)[cell.input];
      const auto samples =
          load_shifted(plane.row<Sample>(place.y + cell.dy) + place.x, cell.dx * args.channels);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const bool is_valid = !ranking.has_nodata || !is_void(samples[i], ranking.nodata);
        counts[i] += is_valid && test(static_cast<uint32_t>(order_key(samples[i])) ^ kSign, i) ? 1 : 0;
      }
    }
  };
  int valid[kCount] = {};
  count_where(valid, [](uint32_t /*key*/, int /*lane*/) { return true; });
  uint32_t keys[kCount] = {};
  for (uint32_t bit = 1U << (8 * sizeof(Sample) - 1); bit != 0; bit >>= 1) {
    int below[kCount] = {};
    count_where(below, [&](uint32_t key, int lane) { return key < (keys[lane] | bit); });
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      keys[i] |= below[i] <= RankAcross::rank_among(valid[i], ranking.percent) ? bit : 0;
  }
  Pack<Sample, kCount> results;
#pragma unroll
  for (int i = 0; i < kCount; ++i)
    results[i] = from_order_key<Sample>(valid[i] > 0 ? static_cast<int32_t>(keys[i] ^ kSign)
                                                     : int32_t{kLargestKey<Sample>});
  store(args.output.row<Sample>(place.y) + place.x, results);
}

/// A thread walks up through the distinct values of its sample's window, and counts one of them in each pass.
template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    find_majority(Patches patches, KernelArgs args, Ranking ranking, int middle) {
  constexpr int32_t kNone = INT32_MAX;  // above every key
  Place place;
  if (!patches.find(place)) return;
  const auto* planes = reinterpret_cast<const Plane*>(args.scratch);
  const int32_t own = order_key(planes[middle].row<Sample>(place.y)[place.x]);
  int32_t best = kLargestKey<Sample>;
  int most = 0;
  for (int32_t value = INT32_MIN, left = ranking.cells; value != kNone && left >= most;) {
    int count = 0;
    int32_t next = kNone;
    for (int index = 0; index < ranking.cells; ++index) {
      const Cell cell = reinterpret_cast<const Cell*>(args.table)[index];
      const Sample sample =
          planes[cell.input].row<Sample>(place.y + cell.dy)[place.x + cell.dx * args.channels];
      if (ranking.has_nodata && is_void(sample, ranking.nodata)) continue;
      const int32_t key = order_key(sample);
      count += key == value ? 1 : 0;
      next = key > value && key < next ? key : next;
    }
    if (count > most || (count > 0 && count == most && value == own)) best = value, most = count;
    left -= count;
    value = next;
  }
  args.output.row<Sample>(place.y)[place.x] = from_order_key<Sample>(best);
}

int per_word(const Node& node) { return std::max(4 / static_cast<int>(size_of(node.input.type)), 1); }

}  // namespace

std::size_t bytes_of_inputs(int count) {
  return sizeof(SomePlanes) * static_cast<std::size_t>(divide_up(count, SomePlanes::kMost));
}

void store_inputs(const KernelArgs& args, int count, cudaStream_t stream) {
  for (int first = 0; first < count; first += SomePlanes::kMost) {
    SomePlanes some;
    std::copy(args.inputs + first, args.inputs + std::min(first + SomePlanes::kMost, count), some.at);
    launch(store_planes, 1, SomePlanes::kMost, stream, some, reinterpret_cast<Plane*>(args.scratch) + first);
  }
}

template <>
Algorithm algorithm_for(const Node& node, const Across& op, int /*multiprocessors*/) {
  void (*kernel)(Patches, KernelArgs, Across::Kind, int, bool) = nullptr;
  with_sample_types<Across>(node,
                            [&](auto in, auto out) { kernel = join_inputs<decltype(in), decltype(out)>; });
  const auto run = [kernel, columns = per_word(node), kind = op.kind, count = op.count,
                    centred = op.smooth.centred](const KernelArgs& args, cudaStream_t stream) {
    store_inputs(args, count, stream);
    Patches(args.samples(), args.rows, columns, 1).run(kernel, stream, args, kind, count, centred);
  };
  return {"each input in turn", streaming_picoseconds(node) * op.count / 2, run, as_table(op.smooth.weights),
          bytes_of_inputs(op.count)};
}

template <>
Algorithm algorithm_for(const Node& node, const RankAcross& op, int /*multiprocessors*/) {
  const auto kernel =
      with_file_sample_type(node.input.type, [](auto sample) { return &rank_inputs<decltype(sample)>; });
  const std::vector<Cell> cells = op.cells();
  const Ranking ranking{static_cast<int>(cells.size()), op.percent, op.nodata.has_value(),
                        op.nodata.value_or(0)};
  const auto count = static_cast<int>(op.windows.size());
  const auto run = [=, columns = per_word(node)](const KernelArgs& args, cudaStream_t stream) {
    store_inputs(args, count, stream);
    Patches(args.samples(), args.rows, columns, 1).run(kernel, stream, args, ranking);
  };
  return {"count below each bit of the result",
          1.5 * static_cast<double>(size_of(node.input.type)) * ranking.cells, run, as_table(cells),
          bytes_of_inputs(count)};
}

template <>
Algorithm algorithm_for(const Node& node, const Majority& op, int /*multiprocessors*/) {
  const auto kernel =
      with_file_sample_type(node.input.type, [](auto sample) { return &find_majority<decltype(sample)>; });
  const std::vector<Cell> cells = cells_of(op.windows);
  const Ranking ranking{static_cast<int>(cells.size()), 0, op.nodata.has_value(), op.nodata.value_or(0)};
  const auto count = static_cast<int>(op.windows.size());
  const auto run = [=](const KernelArgs& args, cudaStream_t stream) {
    store_inputs(args, count, stream);
    Patches(args.samples(), args.rows, 1, 1).run(kernel, stream, args, ranking, count / 2);
  };
  // Maps of classes have about three values in a window, and noise has as many as cells.
  return {"count each distinct value in turn", 0.5 * ranking.cells * std::max(4, ranking.cells / 8), run,
          as_table(cells), bytes_of_inputs(count)};
}

}  // namespace imgfilt::cuda
