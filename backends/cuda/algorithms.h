#pragma once

#include "backends/cuda/kernels/kernels.h"

namespace imgfilt::cuda {

/// One kernel, which computes one node or two that follow each other.
struct Launch {
  Algorithm algorithm;
  std::size_t first_node;
  std::size_t last_node;
  Halo halo;  // of both
};

std::vector<Launch> choose_algorithms(const Graph& graph, int multiprocessors);

/// Those of an H100, the card that each `Algorithm::picoseconds` is reckoned for.
inline constexpr int kPricedMultiprocessors = 132;

/// Rough seconds for one image's kernels on a card of this size.
double kernel_seconds(const Graph& graph, int multiprocessors);

}  // namespace imgfilt::cuda
