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

/// Runs `body` as the runtime call of that name.
template <class Body>
cudaError_t call(std::string_view name, const Body& body) {
  const std::scoped_lock lock(runtime_mutex());
  return is_failing(name) ? cudaErrorUnknown : body();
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
