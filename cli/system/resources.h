#pragma once

#include <cstdint>

namespace imgfilt {

/// The cores that affinity and the cgroup's quota allow.
int usable_cores();

/// The bytes that the machine has, or the cgroup's limit if that is less.
std::uint64_t usable_memory();

/// This process's part of its host.
struct HostShare {
  int cores = 0;  // 0: all that it may use
  int processes = 1;
  int place = 0;  // among the processes
};

}  // namespace imgfilt
