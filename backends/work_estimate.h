#pragma once

#include "core/chain/chain.h"

namespace imgfilt {

/// Rough seconds for one image, good enough to tell which backend will be done first.
struct WorkEstimate {
  double cpu_seconds = 0;
  double gpu_seconds = 0;  // with the copies, without the context
};

inline constexpr double kCudaContextSeconds = 0.3;

WorkEstimate estimate_work(const Chain& chain, int threads);

}  // namespace imgfilt
