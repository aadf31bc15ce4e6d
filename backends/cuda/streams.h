#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "backends/cuda/device_graph.h"
#include "backends/cuda/timeline.h"
#include "core/base/band.h"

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
  /// The context must be idle.
  void release_device_memory() { workspace_ = {}; }

 private:
  Stream stream_ = make_stream();
  Event finished_ = make_event(cudaEventBlockingSync | cudaEventDisableTiming);
  Workspace workspace_;
  Timeline timeline_;
};

/// Lends contexts to the threads that call the backend, so that their strips and files are in flight
/// together. A context is made when it is first needed. The calling thread must have selected the device.
class StreamPool {
 public:
  /// Contexts that belong to one thread until the lease is destroyed.
  class Lease {
   public:
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    const std::vector<StreamContext*>& contexts() const { return contexts_; }

   private:
    friend StreamPool;
    Lease(StreamPool& pool, std::vector<StreamContext*> contexts, bool is_exclusive)
        : pool_(pool), contexts_(std::move(contexts)), is_exclusive_(is_exclusive) {}

    StreamPool& pool_;
    std::vector<StreamContext*> contexts_;
    bool is_exclusive_;
  };

  explicit StreamPool(std::size_t capacity) : capacity_(capacity) {}

  std::size_t capacity() const { return capacity_; }
  /// Waits for one context, and takes up to `wanted` if more are free.
  Lease borrow(std::size_t wanted);
  /// One context that may use all of the device's memory. The others are emptied, and stay idle meanwhile.
  Lease borrow_exclusively();

 private:
  void grow_to(std::size_t idle_count);

  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::deque<StreamContext> contexts_;
  std::vector<StreamContext*> idle_;  // the most recent is last, as its buffers are likeliest to fit
  bool is_reserved_ = false;          // by an exclusive lease, or by a thread that waits for one
};

}  // namespace imgfilt::cuda
