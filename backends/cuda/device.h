#pragma once

#include <cstddef>
#include <string>

#include "core/run/backend.h"

namespace imgfilt::cuda {

struct Device {
  int index = 0;
  std::string description;
  int multiprocessors = 0;
  std::size_t free_bytes = 0;  // when it was opened
};

/// Finds the device and creates its context. Throws a RunError that says why it cannot.
Device open_device(const BackendSettings& settings);

}  // namespace imgfilt::cuda
