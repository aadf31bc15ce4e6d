#include "backends/cuda/cost.h"

#include <algorithm>

#include "backends/cuda/algorithms.h"
#include "core/run/reduction.h"

namespace imgfilt::cuda {

double estimate_kernel_seconds(const Chain& chain, int multiprocessors) {
  // Any maximum serves to price a scaling.
  const Chain runnable = resolve_stretches(chain, [](const Chain&, const Stretch&) { return 1.0; });
  double picoseconds = 0;
  for (const Pass& pass : choose_algorithms(runnable, multiprocessors))
    picoseconds += pass.algorithm.picoseconds * pass.input.channels();
  return 1e-12 * picoseconds * static_cast<double>(chain.input.pixels()) * kPricedMultiprocessors /
         multiprocessors;
}

double estimate_seconds(const Chain& chain, int multiprocessors) {
  constexpr double kCopyBytesPerSecond = 20e9;  // each way; an assumption, as is the next
  constexpr double kRoundTripSeconds = 20e-6;
  const auto bytes = static_cast<double>(std::max(chain.input.bytes(), chain.output().bytes()));
  // Copies and kernels overlap.
  return kRoundTripSeconds +
         std::max(bytes / kCopyBytesPerSecond, estimate_kernel_seconds(chain, multiprocessors));
}

}  // namespace imgfilt::cuda
