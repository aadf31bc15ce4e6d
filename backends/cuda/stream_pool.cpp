#include "backends/cuda/stream_pool.h"

#include <algorithm>

namespace imgfilt::cuda {

StreamPool::Lease::~Lease() {
  if (is_exclusive_) contexts_.front()->release_device_memory();
  const std::scoped_lock lock(pool_.mutex_);
  pool_.idle_.insert(pool_.idle_.end(), contexts_.begin(), contexts_.end());
  if (is_exclusive_) pool_.is_reserved_ = false;
  pool_.returned_.notify_all();
}

void StreamPool::grow_to(std::size_t idle_count) {
  while (idle_.size() < idle_count && contexts_.size() < capacity_)
    idle_.push_back(&contexts_.emplace_back());
}

StreamPool::Lease StreamPool::borrow(std::size_t wanted) {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !is_reserved_ && (!idle_.empty() || contexts_.size() < capacity_); });
  grow_to(wanted);
  const auto first = idle_.end() - static_cast<std::ptrdiff_t>(std::min(wanted, idle_.size()));
  std::vector<StreamContext*> taken(first, idle_.end());
  idle_.erase(first, idle_.end());
  return {*this, std::move(taken), false};
}

StreamPool::Lease StreamPool::borrow_exclusively() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !is_reserved_; });
  grow_to(1);
  is_reserved_ = true;
  returned_.wait(lock, [&] { return idle_.size() == contexts_.size(); });
  for (StreamContext& context : contexts_) context.release_device_memory();
  StreamContext* taken = idle_.back();
  idle_.pop_back();
  return {*this, {taken}, true};
}

}  // namespace imgfilt::cuda
