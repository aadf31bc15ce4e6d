#pragma once

#include <vector>

#include "backends/cuda/resources.h"
#include "core/base/timing.h"

namespace imgfilt::cuda {

/// Divides a run's time into phases, although its bands overlap. Compute is when any band's kernels ran, by
/// the device's events. Upload is the rest of the time until the last of them ended, and download what
/// followed.
class Timeline {
 public:
  void start(cudaStream_t stream);
  /// Called before and after each band's kernels.
  void mark(cudaStream_t stream);
  /// Call this only after all streams have finished.
  Phases phases() const;

 private:
  Stopwatch clock_;
  std::vector<Event> events_;  // kept from run to run
  std::size_t recorded_ = 0;
};

}  // namespace imgfilt::cuda
