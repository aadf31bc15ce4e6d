#pragma once

#include <functional>
#include <memory>

namespace imgfilt {

/// The threads of one run. TBB's limit for the whole process caps their number, and only a program sets that.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  /// Calls `work` on this thread. The parallel algorithms that it starts run on the pool's threads.
  template <class Work>
  auto run(const Work& work) {
    decltype(work()) result{};
    execute([&] { result = work(); });
    return result;
  }
  /// Lets go of the threads until the next `run`.
  void release();

 private:
  void execute(const std::function<void()>& work);

  struct Arena;
  std::unique_ptr<Arena> arena_;
};

/// Ends TBB's threads until they are next needed, which a process must do before it forks. That fails if any
/// pool has not been released, or if another living thread has used TBB.
bool end_all_threads();
/// For the child of a fork before which `end_all_threads` failed. The threads that it lacks may hold TBB's
/// locks, so from now on the functions here stay on the calling thread, and do not call TBB.
void do_without_threads();
bool does_without_threads();

/// The size of the calling thread's pool.
int available_threads();

/// Calls `work(0)` to `work(count - 1)` on the threads that are free. While it waits, the calling thread
/// starts no unrelated task.
void for_each_in_parallel(int count, const std::function<void(int)>& work);

/// Takes items 0 to `count - 1` through three stages, `in_flight` of them at a time. The first and the last
/// stage take them in order, and the middle one in parallel. While it waits, the calling thread helps with
/// any work of the pool, unless it is isolated.
using PipelineStage = std::function<void(int item)>;
void run_pipeline(int count, int in_flight, const PipelineStage& first, const PipelineStage& middle,
                  const PipelineStage& last);
/// Like `run_pipeline`, but items keep coming until `first` returns false. Each stage is told the item's
/// slot, a number below `in_flight` that no other item in flight has.
void run_open_pipeline(int in_flight, const std::function<bool(int slot)>& first, const PipelineStage& middle,
                       const PipelineStage& last);

}  // namespace imgfilt
