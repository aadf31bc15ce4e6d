#pragma once

#include <memory>

#include "core/run/backend.h"

namespace imgfilt {

/// oneTBB over bands of the equal split, with vector kernels for the best instruction set that the CPU has.
/// Its work runs in the caller's task arena.
std::unique_ptr<Backend> make_tbb_backend(const BackendSettings& settings);

}  // namespace imgfilt
