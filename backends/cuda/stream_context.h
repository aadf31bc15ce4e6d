#pragma once

#include "backends/cuda/device_graph.h"
#include "backends/cuda/timeline.h"
#include "core/image/band.h"

namespace imgfilt::cuda {

/// A stream with the device memory for one band. Bands on different contexts overlap: one is uploaded while
/// the kernels of another run and a third is downloaded. Everything here is queued, and done only after
/// `finish`.
class StreamContext {
 public:
  cudaStream_t stream() const { return stream_.get(); }
  Workspace& workspace() { return workspace_; }
  Timeline& timeline() { return timeline_; }

  /// Rows outside the image are those that wrap around to them.
  void upload(ConstBand source, const DeviceGraph::Rows& rows);
  void download(Plane plane, Band target);
  void finish();

  /// After a failure: waits until the device has let go of the caller's memory.
  void abandon() noexcept;
  /// The context is idle.
  void release_device_memory() { workspace_ = {}; }

 private:
  Stream stream_ = make_stream();
  Workspace workspace_;
  Timeline timeline_;
};

}  // namespace imgfilt::cuda
