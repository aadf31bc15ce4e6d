#include "backends/cuda/streams.h"

namespace imgfilt::cuda {

void StreamContext::upload(ConstBand source, const DeviceGraph::Rows& rows) {
  for (int done = 0; done < rows.span.size();) {
    const int first = map_border(Border::wrap, rows.span.begin + done, source.shape.height);
    const int count = std::min(rows.span.size() - done, source.shape.height - first);
    check(cudaMemcpy2DAsync(rows.plane.row(done), static_cast<std::size_t>(rows.plane.pitch),
                            source.row(first), source.stride, source.shape.row_bytes(),
                            static_cast<std::size_t>(count), cudaMemcpyHostToDevice, stream()),
          "upload rows");
    done += count;
  }
}

void StreamContext::download(Plane plane, Band target) {
  check(cudaMemcpy2DAsync(target.data, target.stride, plane.origin, static_cast<std::size_t>(plane.pitch),
                          target.shape.row_bytes(), static_cast<std::size_t>(target.rows.size()),
                          cudaMemcpyDeviceToHost, stream()),
        "download rows");
}

// A wait for a stream spins, on a core that the codecs need. A wait for this kind of event sleeps.
void StreamContext::finish() {
  record(finished_, stream());
  check(cudaEventSynchronize(finished_.get()), "run its kernels");
}

void StreamContext::abandon() noexcept {
  // If this fails too, the context is lost and nothing is running.
  static_cast<void>(cudaStreamSynchronize(stream()));
}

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
