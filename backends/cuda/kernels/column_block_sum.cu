// BlockSum down the columns.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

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

}  // namespace imgfilt::cuda
