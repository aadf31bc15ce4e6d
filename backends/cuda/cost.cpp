#include "backends/cuda/cost.h"

#include <algorithm>

#include "backends/cuda/algorithms.h"
#include "core/run/reduction.h"

namespace imgfilt::cuda {

double estimate_kernel_seconds(const Graph& graph, int multiprocessors) {
  // Any maximum serves to price a scaling.
  const Graph runnable = resolve_stretches(graph, [](const Graph&, const Stretch&) { return 1.0; });
  double picoseconds = 0;
  for (const Pass& pass : choose_algorithms(runnable, multiprocessors))
    picoseconds += pass.algorithm.picoseconds * pass.input.channels();
  return 1e-12 * picoseconds * static_cast<double>(graph.input.pixels()) * kPricedMultiprocessors /
         multiprocessors;
}

double estimate_seconds(const Graph& graph, int multiprocessors) {
  constexpr double kCopyBytesPerSecond = 20e9;  // each way; an assumption, as is the next
  constexpr double kRoundTripSeconds = 20e-6;
  const auto bytes = static_cast<double>(std::max(graph.input.bytes(), graph.output().bytes()));
  // Copies and kernels overlap.
  return kRoundTripSeconds +
         std::max(bytes / kCopyBytesPerSecond, estimate_kernel_seconds(graph, multiprocessors));
}

}  // namespace imgfilt::cuda
