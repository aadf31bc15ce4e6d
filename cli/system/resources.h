#pragma once

#include <cstdint>
#include <functional>

namespace imgfilt {

/// The cores that affinity and the cgroup's quota allow.
int usable_cores();

/// The bytes that the machine has, or the cgroup's limit if that is less.
std::uint64_t usable_memory();

/// Calls `work` with this many threads behind every parallel algorithm, even if there are fewer cores.
void with_threads(int threads, const std::function<void()>& work);

/// How many threads that is here.
int available_threads();

/// Calls `work(0)` to `work(count - 1)` on the threads that are free. While it waits, the calling thread
/// takes up nothing else.
void for_each_in_parallel(int count, const std::function<void(int)>& work);

}  // namespace imgfilt
