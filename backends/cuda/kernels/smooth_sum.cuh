#pragma once

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {

/// One output of a Smooth, in the defined order: `start`, `add` from the farthest pair inwards, `finish`.
struct SmoothSum {
  float sum;
  float base;

  IMGFILT_DEVICE void start(bool centred, float centre) {
    sum = 0;
    base = centred ? smooth_base(centre) : 0;
  }

  IMGFILT_DEVICE void add(float weight, float a, float b) { sum += weight * ((a + b) - base); }

  IMGFILT_DEVICE float finish(bool centred, float weight, float centre) const {
    return sum + (centred ? centre : weight * centre);
  }
};

}  // namespace imgfilt::cuda
