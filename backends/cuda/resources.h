#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>

namespace imgfilt::cuda {

/// Throws a DeviceError unless `status` is success. `action` completes "CUDA could not ...".
void check(cudaError_t status, std::string_view action);

/// Owns a handle. A failure to release it is ignored, since the call that caused that has already thrown.
template <class Handle, cudaError_t (*kRelease)(Handle)>
struct Release {
  void operator()(Handle handle) const { kRelease(handle); }
};
template <class Handle, cudaError_t (*kRelease)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle, kRelease>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Stream make_stream();
Event make_event(unsigned flags = cudaEventDefault);
void record(const Event& event, cudaStream_t stream);
/// Both events must have completed.
double seconds_between(const Event& start, const Event& end);

/// Device memory that is kept from use to use, and grows when it must, losing its contents.
class DeviceBuffer {
 public:
  /// Freeing waits for every stream, so a buffer that must grow grows by at least this factor.
  static constexpr std::size_t kGrowth = 2;

  std::byte* reserve(std::size_t bytes);

  std::byte* data() const { return static_cast<std::byte*>(data_.get()); }
  std::size_t size() const { return size_; }

 private:
  Owned<void*, cudaFree> data_;
  std::size_t size_ = 0;
};

}  // namespace imgfilt::cuda
