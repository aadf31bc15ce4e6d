// The device itself, and failures on demand.

#include <cstdlib>
#include <iostream>

#include "tests/cuda_emulation/runtime/internals.h"

namespace emulation {

Controls& controls() {
  static Controls current = [] {
    const char* name = std::getenv("EMULATED_FAILURE");
    const char* launch = std::getenv("EMULATED_FATAL_LAUNCH");
    const char* size = std::getenv("EMULATED_MULTIPROCESSORS");
    return Controls{.only_counts = std::getenv("EMULATED_LOST_WORK") != nullptr,
                    .multiprocessors = size != nullptr ? std::stoi(size) : 1,
                    .failing_name = name != nullptr ? name : "",
                    .fatal_launch = launch != nullptr ? std::stoi(launch) : 0};
  }();
  return current;
}

Counts& counts() {
  static Counts current;
  return current;
}

std::recursive_mutex& runtime_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

bool is_failing(std::string_view call) {
  return ++counts().calls == controls().failing_call || call == controls().failing_name;
}

bool is_dead() { return controls().fatal_launch > 0 && counts().launches >= controls().fatal_launch; }

int& current_device() {
  thread_local int device = 0;
  return device;
}

void report_fault(std::string_view what) {
  std::cerr << "emulated device: " << what << std::endl;
  std::_Exit(EXIT_FAILURE);
}

}  // namespace emulation

using namespace emulation;

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) return "out of memory";
  if (status == cudaErrorUnsupportedPtxVersion)
    return "the provided PTX was compiled with an unsupported toolchain";
  if (status == cudaErrorLaunchFailure) return "unspecified launch failure";
  return status == cudaErrorUnknown ? "injected failure" : "the emulator refused the call";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = controls().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return query(__func__, [&] {
    if (controls().driver_version < CUDART_VERSION) return cudaErrorInsufficientDriver;
    *count = controls().devices;
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return query(__func__, [&] {
    *properties = {"emulated GPU", 7, 5, controls().multiprocessors};
    return device < controls().devices ? cudaSuccess : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaSetDevice(int device) {
  return query(__func__, [&] {
    if (device >= controls().devices) return cudaErrorInvalidDevice;
    counts().opened_devices.insert(current_device() = device);
    return cudaSuccess;
  });
}
