#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "backends/cuda/lane.h"

namespace imgfilt::cuda {

/// Lends lanes to the threads that call the backend, so that their strips and files are in flight together.
/// A lane is made when it is first needed. The calling thread must have selected the device.
class LanePool {
 public:
  /// Lanes that are one thread's until this is destroyed.
  class Lease {
   public:
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    const std::vector<Lane*>& lanes() const { return lanes_; }

   private:
    friend LanePool;
    Lease(LanePool& pool, std::vector<Lane*> lanes, bool is_exclusive)
        : pool_(pool), lanes_(std::move(lanes)), is_exclusive_(is_exclusive) {}

    LanePool& pool_;
    std::vector<Lane*> lanes_;
    bool is_exclusive_;
  };

  explicit LanePool(std::size_t capacity) : capacity_(capacity) {}

  std::size_t capacity() const { return capacity_; }
  /// Waits for one lane, and takes up to `wanted` if more are free.
  Lease borrow(std::size_t wanted);
  /// One lane that may use all of the device's memory. The others are emptied, and stay idle meanwhile.
  Lease borrow_exclusively();

 private:
  void grow_to(std::size_t idle_lanes);

  std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::deque<Lane> lanes_;
  std::vector<Lane*> idle_;   // the last to be used is last, since its buffers are the likeliest to fit
  bool is_reserved_ = false;  // by an exclusive lease, or by a thread that waits for one
};

}  // namespace imgfilt::cuda
