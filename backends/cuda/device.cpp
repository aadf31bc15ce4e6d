#include "backends/cuda/device.h"

#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/resources.h"
#include "core/base/error.h"

namespace imgfilt::cuda {
namespace {

/// A runtime works with every driver of its major version, and with later ones.
std::string describe_unfit_driver() {
  int found = 0;  // 1000 * major + 10 * minor, or 0 if there is none
  check(cudaDriverGetVersion(&found), "ask about the driver");
  if (found == 0) return "no NVIDIA driver";
  constexpr int kMajor = CUDART_VERSION / 1000;
  const char* first_driver = kMajor == 12   ? " (driver 525 or later)"
                             : kMajor == 13 ? " (driver 580 or later)"
                                            : "";
  return fmt::format(
      "the NVIDIA driver is for CUDA {}.{}, and this build needs CUDA {}{}; update the driver{}",
      found / 1000, found % 1000 / 10, kMajor, first_driver,
      found >= 12000 ? fmt::format(", or build with CUDA Toolkit {}", found / 1000) : "");
}

/// A build that was made on another host may have only PTX, which a driver older than its Toolkit cannot
/// compile.
void run_a_kernel(const std::string& description, int capability) {
  const Stream stream = make_stream();
  const cudaError_t status = launch_probe(stream.get());
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
      status == cudaErrorInvalidPtx || status == cudaErrorJitCompilerNotFound)
    throw RunError(
        "{} cannot run the kernels of this build ({}); rebuild them with: cmake -B build "
        "-DIMGFILT_GPUS=sm_{} && cmake --build build",
        description, cudaGetErrorString(status), capability);
  check(status, "launch a kernel");
  check(cudaStreamSynchronize(stream.get()), "run a kernel");
}

}  // namespace

Device open_device(const BackendSettings& settings) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) throw RunError(describe_unfit_driver());
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) throw RunError("no NVIDIA GPU");
  check(status, "start");

  Device device{settings.device_wraps ? settings.device % count : settings.device};
  if (device.index >= count) {
    throw RunError("there is no GPU {}; the devices here are numbered 0{}", device.index,
                   count > 1 ? fmt::format(" to {}", count - 1) : "");
  }
  // Ranks take the devices in turn, unless all were told the same one.
  device.processes = settings.device_wraps ? std::max(1, divide_up(settings.processes - device.index, count))
                                           : settings.processes;
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device.index), "ask about the device");
  const int capability = 10 * properties.major + properties.minor;
  device.description = fmt::format("{}, sm_{}", properties.name, capability);
  device.multiprocessors = properties.multiProcessorCount;
  if (capability < 75) throw RunError(device.description + " is too old; the kernels need sm_75 or later");

  check(cudaSetDevice(device.index), "create a context");
  run_a_kernel(device.description, capability);
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&device.free_bytes, &total_bytes), "create a context");
  device.free_bytes /= static_cast<std::size_t>(device.processes);
  return device;
}

}  // namespace imgfilt::cuda
