#pragma once

#include <cuda_runtime.h>

#include <mutex>
#include <string_view>

#include "tests/cuda_emulation/runtime/controls.h"

// What the emulator's files need of each other.
namespace emulation {

/// Held through every runtime call, so that the host may make them from any thread.
std::recursive_mutex& runtime_mutex();
/// Counts the call, and says whether a test wants it to fail.
bool is_failing(std::string_view call);
bool is_dead();

/// The calling thread's. It is 0 until that thread sets another.
int& current_device();

/// Runs `body` as the runtime call of that name, which needs no context.
template <class Body>
cudaError_t query(std::string_view name, const Body& body) {
  const std::scoped_lock lock(runtime_mutex());
  return is_failing(name) ? cudaErrorUnknown : body();
}

/// The same for a call that creates a context on the current device, if that has none.
template <class Body>
cudaError_t call(std::string_view name, const Body& body) {
  return query(name, [&] {
    counts().opened_devices.insert(current_device());
    return is_dead() ? cudaErrorLaunchFailure : body();
  });
}

/// The same for a call that releases something, which never fails.
template <class Body>
cudaError_t release(const Body& body) {
  const std::scoped_lock lock(runtime_mutex());
  counts().opened_devices.insert(current_device());
  --counts().live_resources;
  body();
  return cudaSuccess;
}

/// For what a GPU would answer with a hang or with wrong results.
[[noreturn]] void report_fault(std::string_view what);

void queue(cudaStream_t stream, std::function<void()> work);
void finish_all_streams();
/// Device memory is poisoned against the host except while a stream runs.
void set_device_memory_open(bool open);
void fill_with_junk(void* data, std::size_t bytes);
void run_grid(unsigned blocks, unsigned threads, const std::function<void()>& thread);

}  // namespace emulation
