#pragma once

#include <memory>
#include <optional>

#include "core/run/backend.h"

namespace imgfilt {

/// Starts the CUDA runtime, which nothing else touches. Throws a RunError that says why it cannot run.
std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& settings);

/// What the backend would take for one image on the card that its kernels were measured on. It starts
/// nothing. Empty in a build without the backend.
std::optional<double> estimate_cuda_seconds(const Graph& graph);

}  // namespace imgfilt
