#pragma once

#include "core/graph/graph.h"

namespace imgfilt::cuda {

/// Those of an H100, the card that each `Algorithm::picoseconds` is reckoned for.
inline constexpr int kPricedMultiprocessors = 132;

/// Rough seconds for one image's kernels on a card of this size.
double estimate_kernel_seconds(const Graph& graph, int multiprocessors);
/// The same from host to host.
double estimate_seconds(const Graph& graph, int multiprocessors);

}  // namespace imgfilt::cuda
