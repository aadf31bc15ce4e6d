#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/run/backend.h"

namespace imgfilt {

/// Works on `preferred`, and redoes on `spare` each call that fails there with a DeviceError. Both give the
/// same bytes, so a file can change from one to the other between any two strips. `on_fallback` gets the
/// first such error, once.
std::unique_ptr<Backend> make_fallback_backend(Backend& preferred, Backend& spare,
                                               std::function<void(std::string_view cause)> on_fallback);

}  // namespace imgfilt
