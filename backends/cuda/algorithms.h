#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/kernels/kernels.h"

namespace imgfilt::cuda {

/// One kernel, which does one step or two.
struct Pass {
  Algorithm algorithm;
  PixelFormat input;
  Halo halo;
  Border border = Border::replicate;
  std::optional<std::size_t> original;  // counts passes
  std::size_t step_count = 1;
};

/// Every choice between algorithms is in this function's file.
std::vector<Pass> choose_algorithms(const Graph& graph, int multiprocessors);

}  // namespace imgfilt::cuda
