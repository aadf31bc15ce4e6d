#pragma once

#include <list>
#include <memory_resource>
#include <mutex>

#include "backends/cuda/resources.h"

namespace imgfilt::cuda {

/// Page-locked memory, which the GPU copies from and to directly. Locking pages is slow, so blocks that are
/// given back serve the next strips and files.
class PinnedPool final : public std::pmr::memory_resource {
 public:
  explicit PinnedPool(int device) : device_(device) {}

  bool holds(const std::byte* data) const;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int device_;
  mutable std::mutex mutex_;
  std::list<PinnedBuffer> lent_;
  std::list<PinnedBuffer> idle_;  // the longest unused first
};

}  // namespace imgfilt::cuda
