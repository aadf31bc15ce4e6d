#pragma once

#include <cstdint>
#include <functional>
#include <memory>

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

/// A number of threads, even if there are fewer cores.
class ThreadTeam {
 public:
  explicit ThreadTeam(int threads);
  ~ThreadTeam();

  /// The calling thread joins the team for `work`, whose parallel algorithms the team then runs.
  void run(const std::function<void()>& work);

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

/// The size of the calling thread's team.
int available_threads();

/// Calls `work(0)` to `work(count - 1)` on the threads that are free. While it waits, the calling thread
/// takes up nothing else.
void for_each_in_parallel(int count, const std::function<void(int)>& work);

}  // namespace imgfilt
