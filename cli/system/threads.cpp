#include "cli/system/threads.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace imgfilt {

struct ThreadTeam::Arena : tbb::global_control, tbb::task_arena {
  explicit Arena(int threads) : global_control(max_allowed_parallelism, threads), task_arena(threads) {}
};

ThreadTeam::ThreadTeam(int threads) : arena_(std::make_unique<Arena>(threads)) {}

ThreadTeam::~ThreadTeam() = default;

void ThreadTeam::run(const std::function<void()>& work) { arena_->execute(work); }

int available_threads() { return tbb::this_task_arena::max_concurrency(); }

void for_each_in_parallel(int count, const std::function<void(int)>& work) {
  if (count == 1) return work(0);
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, count, work); });
}

}  // namespace imgfilt
