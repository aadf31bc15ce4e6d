#pragma once

#include <memory>

#include "core/run/backend.h"

namespace imgfilt {

/// The reference: one thread, and plain loops that read like the definitions.
std::unique_ptr<Backend> make_scalar_backend(const BackendSettings& settings);

}  // namespace imgfilt
