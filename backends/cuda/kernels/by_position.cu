// The operations that depend on where a sample is. A thread runs the definition for one sample, or adds up
// one block of a column.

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
};

template <class In, Axis kAxis>
__global__ void __launch_bounds__(kBlockThreads)
    resample(Patches patches, KernelArgs args, TapLayout layout) {
  Place place;
  if (!patches.find(place)) return;
  const auto* spans = reinterpret_cast<const Span*>(args.table);
  const int index = kAxis == Axis::x ? place.x / args.channels : args.top + place.y;
  const Span span = spans[index];
  // The input starts with the first row that is read.
  const In* first = kAxis == Axis::x
                        ? args.input.row<In>(place.y) + span.begin * args.channels + place.x % args.channels
                        : args.input.row<In>(span.begin - spans[args.top].begin) + place.x;
  const std::ptrdiff_t step =
      kAxis == Axis::x ? args.channels : args.input.pitch / std::ptrdiff_t{sizeof(In)};
  const float* weights =
      reinterpret_cast<const float*>(spans + layout.outputs) + std::ptrdiff_t{index} * layout.longest;
  args.output.row<float>(place.y)[place.x] =
      Resample::sum_of(weights, span.size(), layout.unit, layout.centred, [=](int tap) {
        return static_cast<float>(first[(layout.backwards ? span.size() - 1 - tap : tap) * step]);
      });
}

template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    equalize(Patches patches, KernelArgs args, Equalize::Grid grid) {
  Place place;
  if (!patches.find(place)) return;
  auto samples = load<kPerWords<Sample>>(args.input.row<Sample>(place.y) + place.x);
#pragma unroll
  for (int i = 0; i < kPerWords<Sample>; ++i) {
    samples[i] = grid.blend(reinterpret_cast<const uint16_t*>(args.table), min(place.x + i, args.width - 1),
                            args.top + place.y, samples[i]);
  }
  store(args.output.row<Sample>(place.y) + place.x, samples);
}

/// A thread makes the windows that start in one block. It writes their tails, and then adds their heads.
template <class In>
__global__ void __launch_bounds__(kBlockThreads)
    sum_column_blocks(Patches patches, KernelArgs args, BlockSum op) {
  Place place;
  if (!patches.find(place)) return;
  const int first = place.y * op.length() - op.head_at(args.top);
  const Span rows = Span{first, first + op.length()}.within({0, args.rows});
  double tail = 0;
  for (int y = first + op.length() - 1; y >= rows.begin; --y) {
    tail += __ldg(args.input.row<In>(y - op.radius) + place.x);
    if (y < rows.end) args.output.row<double>(y)[place.x] = tail;
  }
  double head = 0;
  for (int y = first + 1; y < rows.end; ++y) {
    head += __ldg(args.input.row<In>(y + op.radius) + place.x);
    if (y >= rows.begin) args.output.row<double>(y)[place.x] += head;
  }
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const BlockSum& op, int /*multiprocessors*/) {
  if (op.axis == Axis::x) return row_block_sum(node);
  const auto kernel =
      node.input.type == SampleType::f32 ? sum_column_blocks<float> : sum_column_blocks<double>;
  return {"a thread for each block of a column", 2.5 * streaming_picoseconds(node),
          [=](const KernelArgs& args, cudaStream_t stream) {
            const int blocks = divide_up(op.head_at(args.top) + args.rows, op.length());
            Patches(args.samples(), blocks, 1, 1).run(kernel, stream, args, op);
          }};
}

template <>
Algorithm algorithm_for(const Node& node, const Resample& op, int /*multiprocessors*/) {
  const TapLayout layout{static_cast<int>(op.taps->spans.size()), op.taps->longest, op.unit, op.centred,
                         op.backwards};
  const auto kernel = op.axis == Axis::x
                          ? (op.unit != 0 ? resample<uint8_t, Axis::x> : resample<float, Axis::x>)
                      : node.input.type == SampleType::u8  ? resample<uint8_t, Axis::y>
                      : node.input.type == SampleType::u16 ? resample<uint16_t, Axis::y>
                                                           : resample<float, Axis::y>;
  return {.name = "a thread for each sample",
          .picoseconds = streaming_picoseconds(node) + 0.25 * layout.longest,
          .launch = patch_launcher(kernel, 1, 1, layout),
          .borrowed_tables = {std::as_bytes(std::span(op.taps->spans)),
                              std::as_bytes(std::span(op.taps->weights))}};
}

template <>
Algorithm algorithm_for(const Node& node, const Equalize& op, int /*multiprocessors*/) {
  const auto kernel = node.input.type == SampleType::u8 ? equalize<uint8_t> : equalize<uint16_t>;
  const int count = 16 / static_cast<int>(size_of(node.input.type));
  const auto run = [=, grid = op.grid](const KernelArgs& args, cudaStream_t stream) {
    Patches(args.width, args.rows, count, 1).run(kernel, stream, args, grid);
  };
  return {.name = "looks up the tables",
          .picoseconds = streaming_picoseconds(node) + 3,
          .launch = run,
          .borrowed_tables = {std::as_bytes(std::span(*op.tables))}};
}

}  // namespace imgfilt::cuda
