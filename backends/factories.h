#pragma once

#include "core/plan/backend.h"

namespace imgfilt {

/// The reference: one thread, and plain loops that read like the definitions.
std::unique_ptr<Backend> make_scalar_backend(const BackendSettings& settings);

/// oneTBB over bands of the equal split, with vector kernels for the best instruction set that the CPU has.
/// Its work runs in the caller's task arena.
std::unique_ptr<Backend> make_tbb_backend(const BackendSettings& settings);

/// If IMGFILT_VECTORS names an instruction set, no better one is used from now on. If IMGFILT_INTERPRET is
/// set, no expression is compiled. Throws if the processor lacks what the build needs.
void limit_vectors_by_environment();

/// Starts the CUDA runtime, which nothing else touches. Throws a RunError that says why it cannot run.
std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& settings);

/// What the backend would take for one image on the card that its kernels are priced for. It starts
/// nothing. Empty in a build without the backend.
std::optional<double> estimate_cuda_seconds(const Graph& graph);

}  // namespace imgfilt
