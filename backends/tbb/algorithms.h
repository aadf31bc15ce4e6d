#pragma once

#include <string>
#include <vector>

#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

struct Plan {
  std::vector<Stage> stages;                 // at least one
  std::vector<std::string> step_algorithms;  // one for each step of the chain
};

/// Every choice between algorithms is made in this function's file.
Plan choose_algorithms(const Graph& graph);

}  // namespace imgfilt::cpu
