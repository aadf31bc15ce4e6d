#include "backends/cuda/pinned_pool.h"

#include <cuda_runtime.h>

#include "core/base/image.h"

namespace imgfilt::cuda {
namespace {

constexpr std::size_t kPageBytes = 4096;

}  // namespace

// Pages that cannot be locked still work: the driver then copies through a buffer of its own.
PinnedPool::Slab::Slab(std::size_t bytes, int device)
    : size_(bytes),
      device_(device),
      data_(static_cast<std::byte*>(host_memory().allocate(bytes, kPageBytes))),
      is_pinned_(cudaSetDevice(device) == cudaSuccess &&
                 cudaHostRegister(data_, bytes, cudaHostRegisterDefault) == cudaSuccess) {}

PinnedPool::Slab::~Slab() {
  if (is_pinned_ && cudaSetDevice(device_) == cudaSuccess) cudaHostUnregister(data_);
  host_memory().deallocate(data_, size_, kPageBytes);
}

void* PinnedPool::Slab::take(std::size_t bytes) {
  std::byte* gap = data_;
  for (const auto& [block, size] : lent_) {
    if (static_cast<std::size_t>(block - gap) >= bytes) break;
    gap = block + size;
  }
  if (static_cast<std::size_t>(data_ + size_ - gap) < bytes) return nullptr;
  lent_[gap] = bytes;
  return gap;
}

void* PinnedPool::do_allocate(std::size_t bytes, std::size_t /*alignment*/) {
  bytes = round_up(bytes, kPageBytes);
  {
    const std::scoped_lock lock(mutex_);
    for (Slab& slab : slabs_) {
      if (void* block = slab.take(bytes)) return block;
    }
    // Whole images of ever larger sizes would otherwise each leave a slab behind.
    slabs_.remove_if([](const Slab& slab) { return slab.is_idle() && slab.size() > kSlabBytes; });
  }
  std::list<Slab> fresh;
  void* block = fresh.emplace_back(round_up(bytes, kSlabBytes), device_).take(bytes);
  const std::scoped_lock lock(mutex_);
  slabs_.splice(slabs_.end(), fresh);
  return block;
}

void PinnedPool::do_deallocate(void* data, std::size_t /*bytes*/, std::size_t /*alignment*/) {
  const std::scoped_lock lock(mutex_);
  for (Slab& slab : slabs_) {
    if (slab.give_back(data)) return;
  }
}

}  // namespace imgfilt::cuda
