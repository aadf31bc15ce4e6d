#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace imgfilt::cuda {

/// Throws a RunError unless `status` is success. `action` completes "CUDA could not ...".
void check(cudaError_t status, std::string_view action);

/// Owns a handle. A failure to release one cannot be acted on, and the call that caused it has already
/// thrown.
template <class Handle, cudaError_t (*kRelease)(Handle)>
struct Release {
  void operator()(Handle handle) const { kRelease(handle); }
};
template <class Handle, cudaError_t (*kRelease)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle, kRelease>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

Stream make_stream();
Event make_event();
void record(const Event& event, cudaStream_t stream);
/// Both have happened.
double seconds_between(const Event& start, const Event& end);

/// Memory that is kept from use to use, and grows when it must, losing its contents.
template <cudaError_t (*kAllocate)(void**, std::size_t), cudaError_t (*kFree)(void*)>
class Buffer {
 public:
  std::byte* reserve(std::size_t bytes) {
    if (bytes > size_) {
      size_ = 0;
      data_.reset();
      void* data = nullptr;
      check_allocation(kAllocate(&data, bytes), bytes);
      data_.reset(data);
      size_ = bytes;
    }
    return data();
  }

  std::byte* data() const { return static_cast<std::byte*>(data_.get()); }
  std::size_t size() const { return size_; }

 private:
  static void check_allocation(cudaError_t status, std::size_t bytes) {
    check(status, "allocate " + std::to_string(bytes) +
                      (kFree == cudaFree ? " bytes on the device" : " pinned bytes"));
  }

  Owned<void*, kFree> data_;
  std::size_t size_ = 0;
};

using DeviceBuffer = Buffer<cudaMalloc, cudaFree>;
using PinnedBuffer = Buffer<cudaMallocHost, cudaFreeHost>;

}  // namespace imgfilt::cuda
