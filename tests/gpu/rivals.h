#pragma once

#include <functional>
#include <string>

#include "backends/cuda/kernels/kernels.h"

namespace imgfilt::test {

/// One row of the race, on device memory.
struct Heat {
  std::string filter;  // a name from the catalogue, "kernel" or "max"
  int size = 3;        // the window's side
  Shape shape;
  cuda::Plane input;
  cuda::Plane output;
  cudaStream_t stream = nullptr;
};

/// Queues the work once. It is empty if the rival has no such call.
using Entrant = std::function<void()>;

Entrant cub_entrant(const Heat& heat);
Entrant npp_entrant(const Heat& heat);

}  // namespace imgfilt::test
