// Whether this build has code that the device can run shows only when a kernel is launched.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

__global__ void do_nothing() {}

}  // namespace

cudaError_t launch_probe(cudaStream_t stream) {
  cudaLaunchConfig_t config{};
  config.gridDim = config.blockDim = dim3{1};
  config.stream = stream;
  return cudaLaunchKernelEx(&config, do_nothing);
}

}  // namespace imgfilt::cuda
