#include "core/run/thread_pool.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace imgfilt {

struct ThreadPool::Arena : tbb::global_control, tbb::task_arena {
  explicit Arena(int threads) : global_control(max_allowed_parallelism, threads), task_arena(threads) {}
};

ThreadPool::ThreadPool(int threads) : arena_(std::make_unique<Arena>(threads)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(const std::function<void()>& work) { arena_->execute(work); }

int available_threads() { return tbb::this_task_arena::max_concurrency(); }

void for_each_in_parallel(int count, const std::function<void(int)>& work) {
  if (count == 1) return work(0);
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, count, work); });
}

}  // namespace imgfilt
