#pragma once

#include <cstddef>
#include <string>

#include "core/plan/backend.h"

namespace imgfilt::cuda {

struct Device {
  int index = 0;
  std::string description;
  int multiprocessors = 0;
  int processes = 1;           // of this job, that share it
  std::size_t free_bytes = 0;  // this process's share, when it was opened
};

/// Finds the device and creates its context. Throws a RunError that says why it cannot.
Device open_device(const BackendSettings& settings);

}  // namespace imgfilt::cuda
