#pragma once

#include <memory>

#include "core/run/backend.h"

namespace imgfilt {

/// Starts the CUDA runtime, which nothing else touches. Throws a RunError that says why it cannot run.
std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& settings);

}  // namespace imgfilt
