#pragma once

#include <functional>
#include <memory>

namespace imgfilt {

/// Threads for one run. There are no more than TBB allows the process, which is the program's own choice.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  /// The calling thread joins the pool for `work`, whose parallel algorithms the pool then runs.
  template <class Work>
  auto run(const Work& work) {
    decltype(work()) result{};
    execute([&] { result = work(); });
    return result;
  }

 private:
  void execute(const std::function<void()>& work);

  struct Arena;
  std::unique_ptr<Arena> arena_;
};

/// The size of the calling thread's pool.
int available_threads();

/// Calls `work(0)` to `work(count - 1)` on the threads that are free. While it waits, the calling thread
/// takes up nothing else.
void for_each_in_parallel(int count, const std::function<void(int)>& work);

/// Takes items 0 to `count - 1` through three stages, `in_flight` of them at a time. The first and the last
/// stage take them in order, and the middle one in parallel. While it waits, the calling thread helps with
/// any work of the pool, unless it is isolated.
using PipelineStage = std::function<void(int item)>;
void run_pipeline(int count, int in_flight, const PipelineStage& first, const PipelineStage& middle,
                  const PipelineStage& last);
/// The same for items that go on until `first` returns false. Each stage is told the item's slot, from 0 to
/// `in_flight - 1`, which no other item has meanwhile.
void run_open_pipeline(int in_flight, const std::function<bool(int slot)>& first, const PipelineStage& middle,
                       const PipelineStage& last);

}  // namespace imgfilt
