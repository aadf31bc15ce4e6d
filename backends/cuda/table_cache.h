#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/cuda/resources.h"

namespace imgfilt::cuda {

/// The weights and look-up tables of graphs, on the device. All streams read one copy, and the files of a
/// batch, which have the same weights, upload them once. Safe to share between threads.
class TableCache {
 public:
  /// A graph's hold on its tables. They are compared and uploaded on first use, and not for each band.
  class Hold {
   public:
    /// The cache and the bytes must outlive it.
    Hold(TableCache& cache, std::span<const std::byte> bytes) : cache_(cache), bytes_(bytes) {}

    /// The calling thread must have selected the device.
    const std::byte* on_device(cudaStream_t stream);

   private:
    TableCache& cache_;
    std::span<const std::byte> bytes_;
    std::shared_ptr<DeviceBuffer> buffer_;
  };

 private:
  struct Entry {
    std::vector<std::byte> bytes;
    std::shared_ptr<DeviceBuffer> buffer = std::make_shared<DeviceBuffer>();
  };

  std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace imgfilt::cuda
