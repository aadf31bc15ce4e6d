#pragma once

#include <functional>
#include <memory>

namespace imgfilt {

/// A number of threads, even if there are fewer cores.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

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
