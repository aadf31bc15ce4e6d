#include "backends/cuda/table_cache.h"

#include <algorithm>
#include <cstring>

namespace imgfilt::cuda {

const std::byte* TableCache::Hold::on_device(cudaStream_t stream) {
  if (bytes_.empty()) return nullptr;
  const std::scoped_lock lock(cache_.mutex_);
  if (buffer_) return buffer_->data();

  std::list<Entry>& entries = cache_.entries_;
  auto entry = std::ranges::find_if(entries, [&](const Entry& one) {
    return one.bytes.size() == bytes_.size() &&
           std::memcmp(one.bytes.data(), bytes_.data(), bytes_.size()) == 0;
  });
  if (entry == entries.end()) {
    entry = std::ranges::find_if(entries, [](const Entry& one) { return one.buffer.use_count() == 1; });
    if (entry == entries.end()) entry = entries.emplace(entries.end());
    entry->bytes.clear();
    check(cudaMemcpyAsync(entry->buffer->reserve(bytes_.size()), bytes_.data(), bytes_.size(),
                          cudaMemcpyHostToDevice, stream),
          "upload weights");
    // Other streams may read them as soon as the mutex is free.
    check(cudaStreamSynchronize(stream), "upload weights");
    entry->bytes.assign(bytes_.begin(), bytes_.end());
  }
  buffer_ = entry->buffer;
  return buffer_->data();
}

}  // namespace imgfilt::cuda
