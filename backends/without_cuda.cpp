// Takes the place of backends/cuda where there is no CUDA Toolkit to build it with.

#include "backends/factories.h"
#include "core/base/error.h"

namespace imgfilt {

std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& /*settings*/) {
  throw RunError("built without the CUDA Toolkit; where that is installed, cli/run -b cuda adds it");
}

std::optional<double> estimate_cuda_seconds(const Graph& /*graph*/) { return std::nullopt; }

}  // namespace imgfilt
