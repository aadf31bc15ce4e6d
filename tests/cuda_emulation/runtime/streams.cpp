// Streams and events. A stream's work runs only when it is waited for, so a missing wait always shows.

#include <algorithm>
#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tests/cuda_emulation/runtime/internals.h"

struct EmulatedStream {
  int device = emulation::current_device();
  std::vector<std::function<void()>> pending;
};

struct EmulatedEvent {
  using Moment = std::optional<std::chrono::steady_clock::time_point>;
  /// Shared with the stream, since an event may be destroyed or recorded again before it happens.
  std::shared_ptr<Moment> moment = std::make_shared<Moment>();
  unsigned flags = 0;
  cudaStream_t stream = nullptr;  // on which it was last recorded
};

namespace emulation {
namespace {

std::list<EmulatedStream> streams;

void finish(EmulatedStream& stream) {
  if (is_dead() || controls().only_counts) stream.pending.clear();
  if (stream.pending.empty()) return;
  set_device_memory_open(true);
  for (const auto& work : std::exchange(stream.pending, {})) work();
  set_device_memory_open(false);
}

cudaError_t wait_for(EmulatedStream& stream, std::string_view name, bool spins) {
  if (controls().before_wait) controls().before_wait();
  return call(name, [&] {
    ++counts().waits;
    counts().spinning_waits += spins ? 1 : 0;
    finish(stream);
    return cudaSuccess;
  });
}

}  // namespace

void queue(cudaStream_t stream, std::function<void()> work) {
  if (stream == nullptr) report_fault("work on the default stream");
  stream->pending.push_back(std::move(work));
  const auto busy = std::ranges::count_if(streams, [](const auto& each) { return !each.pending.empty(); });
  counts().most_busy_streams = max(counts().most_busy_streams, static_cast<int>(busy));
}

void finish_all_streams() {
  ++counts().waits;
  std::ranges::for_each(streams, finish);
}

cudaError_t queue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  return call("cudaLaunchKernelEx", [&] {
    const unsigned blocks = config.gridDim.x;
    const unsigned threads = config.blockDim.x;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024)
      return cudaErrorInvalidConfiguration;
    if (config.stream->device != current_device()) return cudaErrorInvalidResourceHandle;
    if (controls().rejects_code) return cudaErrorUnsupportedPtxVersion;
    ++counts().launches;
    counts().last_blocks = blocks;
    queue(config.stream, [=, body = std::move(thread)] { run_grid(blocks, threads, body); });
    return cudaSuccess;
  });
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call(__func__, [&] {
    *stream = &streams.emplace_back();
    ++counts().live_resources;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return release([&] {
    finish(*stream);
    streams.remove_if([&](const EmulatedStream& each) { return &each == stream; });
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_for(*stream, __func__, true); }

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return wait_for(*event->stream, __func__, (event->flags & cudaEventBlockingSync) == 0);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, [&] {
    *event = new EmulatedEvent{.flags = flags};
    ++counts().live_resources;
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return release([&] { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] {
    *event = {.flags = event->flags, .stream = stream};
    queue(stream, [moment = event->moment] { *moment = std::chrono::steady_clock::now(); });
    return cudaSuccess;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call(__func__, [&] {
    if (!*start->moment || !*end->moment) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(**end->moment - **start->moment).count();
    return cudaSuccess;
  });
}
