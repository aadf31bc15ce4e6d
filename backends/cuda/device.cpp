#include "backends/cuda/device.h"

#include "backends/cuda/resources.h"
#include "core/error.h"

namespace imgfilt::cuda {

Device open_device(const BackendSettings& settings) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) throw RunError("no NVIDIA driver, or one too old");
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) throw RunError("no NVIDIA GPU");
  check(status, "start");

  Device device{settings.device_wraps ? settings.device % count : settings.device};
  if (device.index >= count) {
    throw RunError(concat("there is no GPU ", device.index, "; --device takes 0",
                          count > 1 ? concat(" to ", count - 1) : ""));
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device.index), "ask about the device");
  const int capability = 10 * properties.major + properties.minor;
  device.description = concat(properties.name, ", sm_", capability);
  device.multiprocessors = properties.multiProcessorCount;
  if (capability < 75) throw RunError(device.description + " is too old; the kernels need sm_75 or later");

  check(cudaSetDevice(device.index), "create a context");
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&device.free_bytes, &total_bytes), "create a context");
  return device;
}

}  // namespace imgfilt::cuda
