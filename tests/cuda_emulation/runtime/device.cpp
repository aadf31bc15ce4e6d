// The device itself, and failures on demand.

#include <cstdlib>
#include <iostream>

#include "tests/cuda_emulation/runtime/internals.h"

namespace emulation {

Controls& controls() {
  static Controls current = [] {
    const char* name = std::getenv("EMULATED_FAILURE");
    return Controls{.failing_name = name != nullptr ? name : ""};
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

void report_fault(std::string_view what) {
  std::cerr << "emulated device: " << what << std::endl;
  std::_Exit(EXIT_FAILURE);
}

}  // namespace emulation

using emulation::call;
using emulation::controls;

const char* cudaGetErrorString(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) return "out of memory";
  return status == cudaErrorUnknown ? "injected failure" : "the emulator refused the call";
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call(__func__, [&] {
    *count = controls().devices;
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call(__func__, [&] {
    *properties = {"emulated GPU", 7, 5, 1};
    return device < controls().devices ? cudaSuccess : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaSetDevice(int device) {
  return call(__func__, [&] {
    emulation::counts().current_device = device;
    return device < controls().devices ? cudaSuccess : cudaErrorInvalidDevice;
  });
}
