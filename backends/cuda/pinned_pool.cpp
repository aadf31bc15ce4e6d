#include "backends/cuda/pinned_pool.h"

#include <algorithm>
#include <functional>

namespace imgfilt::cuda {

bool PinnedPool::holds(const std::byte* data) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(lent_, [&](const PinnedBuffer& block) {
    return !std::less{}(data, block.data()) && std::less{}(data, block.data() + block.size());
  });
}

// The runtime aligns every block to at least 256 bytes.
void* PinnedPool::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  const std::scoped_lock lock(mutex_);
  auto block = std::ranges::find_if(
      idle_, [&](const PinnedBuffer& idle) { return idle.size() >= bytes && idle.size() / 2 <= bytes; });
  if (block == idle_.end()) {
    // A new block replaces an idle one, so the pool never has more blocks than were once in use together.
    if (!idle_.empty()) idle_.pop_front();
    check(cudaSetDevice(device_), "select the device");
    PinnedBuffer fresh;
    fresh.reserve(bytes);
    block = idle_.insert(idle_.end(), std::move(fresh));
  }
  lent_.splice(lent_.end(), idle_, block);
  return block->data();
}

void PinnedPool::do_deallocate(void* data, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.end(), lent_,
               std::ranges::find(lent_, static_cast<std::byte*>(data), &PinnedBuffer::data));
}

}  // namespace imgfilt::cuda
