#include "backends/cuda/lane_pool.h"

#include <algorithm>

namespace imgfilt::cuda {

LanePool::Lease::~Lease() {
  if (is_exclusive_) lanes_.front()->release_device_memory();
  const std::scoped_lock lock(pool_.mutex_);
  pool_.idle_.insert(pool_.idle_.end(), lanes_.begin(), lanes_.end());
  if (is_exclusive_) pool_.is_reserved_ = false;
  pool_.returned_.notify_all();
}

void LanePool::grow_to(std::size_t idle_lanes) {
  while (idle_.size() < idle_lanes && lanes_.size() < capacity_) idle_.push_back(&lanes_.emplace_back());
}

LanePool::Lease LanePool::borrow(std::size_t wanted) {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !is_reserved_ && (!idle_.empty() || lanes_.size() < capacity_); });
  grow_to(wanted);
  const auto first = idle_.end() - static_cast<std::ptrdiff_t>(std::min(wanted, idle_.size()));
  std::vector<Lane*> taken(first, idle_.end());
  idle_.erase(first, idle_.end());
  return {*this, std::move(taken), false};
}

LanePool::Lease LanePool::borrow_exclusively() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !is_reserved_; });
  grow_to(1);
  is_reserved_ = true;
  returned_.wait(lock, [&] { return idle_.size() == lanes_.size(); });
  for (Lane& lane : lanes_) lane.release_device_memory();
  Lane* taken = idle_.back();
  idle_.pop_back();
  return {*this, {taken}, true};
}

}  // namespace imgfilt::cuda
