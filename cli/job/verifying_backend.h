#pragma once

#include <memory>

#include "core/run/backend.h"

namespace imgfilt {

/// Does what `backend` does, then the same on `reference`, and throws a MismatchError where they differ.
std::unique_ptr<Backend> make_verifying_backend(Backend& backend, Backend& reference);

}  // namespace imgfilt
