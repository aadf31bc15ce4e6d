#pragma once

#include <optional>
#include <utility>

#include "backends/cuda/device_chain.h"
#include "backends/cuda/pinned_pool.h"
#include "core/image/band.h"

namespace imgfilt::cuda {

/// A stream with the memory for one band. Bands take turns on several lanes, so that one's upload, another's
/// kernels and a third's download overlap. Everything here is queued, and done only after `finish`.
class Lane {
 public:
  explicit Lane(const PinnedPool& pinned) : pinned_(pinned) {}

  cudaStream_t stream() const { return stream_.get(); }
  Workspace& workspace() { return workspace_; }

  /// Rows outside the image are those that wrap around to them. Once for each `finish`.
  void upload(ConstBand source, const DeviceChain::Rows& rows);
  /// Likewise once.
  void download(Plane plane, Band target);
  void finish();

  /// After a failure: waits until the device has let go of the caller's memory, and forgets the band.
  void abandon() noexcept;
  /// The lane is idle.
  void release_device_memory() { workspace_ = {}; }

 private:
  const PinnedPool& pinned_;
  Stream stream_ = make_stream();
  Workspace workspace_;
  // Memory that is not pinned goes through these.
  PinnedBuffer upload_stage_;
  PinnedBuffer download_stage_;
  std::optional<std::pair<ConstBand, Band>> staged_download_;
};

}  // namespace imgfilt::cuda
