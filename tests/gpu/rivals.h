#pragma once

#include <functional>

#include "backends/cuda/kernels/kernels.h"
#include "tests/gpu/rows.h"

namespace imgfilt::test {

/// One row of the race, on device memory.
struct Buffers {
  Row row;
  int window = 3;  // the side of the filter's window
  cuda::Plane input;
  cuda::Plane output;
  cuda::Plane spare;
  cudaStream_t stream = nullptr;
};

/// Queues the work once. It is empty if the rival has no such call.
using Rival = std::function<void()>;

Rival cub_rival(const Buffers& buffers);
Rival npp_rival(const Buffers& buffers);

}  // namespace imgfilt::test
