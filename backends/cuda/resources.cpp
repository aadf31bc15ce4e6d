#include "backends/cuda/resources.h"

#include <algorithm>

#include "core/base/error.h"

namespace imgfilt::cuda {

void check(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) throw DeviceError("CUDA could not {}: {}", action, cudaGetErrorString(status));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return Event(event);
}

void record(const Event& event, cudaStream_t stream) {
  check(cudaEventRecord(event.get(), stream), "record an event");
}

double seconds_between(const Event& start, const Event& end) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "time its work");
  return milliseconds / 1e3;
}

std::byte* DeviceBuffer::reserve(std::size_t bytes) {
  if (bytes <= size_) return data();
  bytes = std::max(bytes, kGrowth * size_);
  size_ = 0;
  data_.reset();
  void* fresh = nullptr;
  check(cudaMalloc(&fresh, bytes), fmt::format("allocate {} bytes on the device", bytes));
  data_.reset(fresh);
  size_ = bytes;
  return data();
}

}  // namespace imgfilt::cuda
