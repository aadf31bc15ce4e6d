#include "core/base/thread_pool.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <utility>
#include <vector>

namespace imgfilt {
namespace {

bool is_without_threads = false;

}  // namespace

struct ThreadPool::Arena : tbb::task_arena {
  // TBB prints a warning if an arena asks for more threads than the process allows.
  explicit Arena(int threads)
      : task_arena(std::min(threads, static_cast<int>(tbb::global_control::active_value(
                                         tbb::global_control::max_allowed_parallelism)))) {}
};

ThreadPool::ThreadPool(int threads) : arena_(std::make_unique<Arena>(threads)) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::execute(const std::function<void()>& work) {
  is_without_threads ? work() : arena_->execute(work);
}

void ThreadPool::release() { arena_->terminate(); }

bool end_all_threads() {
  if (is_without_threads) return false;
  tbb::task_scheduler_handle handle{tbb::attach()};
  return tbb::finalize(handle, std::nothrow);
}

void do_without_threads() { is_without_threads = true; }

bool does_without_threads() { return is_without_threads; }

int available_threads() { return is_without_threads ? 1 : tbb::this_task_arena::max_concurrency(); }

void for_each_in_parallel(int count, const std::function<void(int)>& work) {
  if (count == 1 || is_without_threads) {
    for (int index = 0; index < count; ++index) work(index);
    return;
  }
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, count, work); });
}

void run_pipeline(int count, int in_flight, const PipelineStage& first, const PipelineStage& middle,
                  const PipelineStage& last) {
  std::vector<int> items(static_cast<std::size_t>(in_flight));
  int next = 0;
  const auto start = [&](int slot) {
    if (next == count) return false;
    first(items.begin()[slot] = next++);
    return true;
  };
  run_open_pipeline(
      in_flight, start, [&](int slot) { middle(items.begin()[slot]); },
      [&](int slot) { last(items.begin()[slot]); });
}

void run_open_pipeline(int in_flight, const std::function<bool(int slot)>& first, const PipelineStage& middle,
                       const PipelineStage& last) {
  using Mode = tbb::filter_mode;
  int next = 0;
  const auto start = [&](tbb::flow_control& control) {
    if (!first(next)) control.stop();
    return std::exchange(next, (next + 1) % in_flight);
  };
  const auto work = [&](int item) {
    // Without isolation, a thread that waits for its item's tasks could start another item, and delay this
    // one.
    is_without_threads ? middle(item) : tbb::this_task_arena::isolate([&] { middle(item); });
    return item;
  };
  if (in_flight == 1) {
    while (first(0)) last(work(0));
    return;
  }
  tbb::parallel_pipeline(static_cast<std::size_t>(in_flight),
                         tbb::make_filter<void, int>(Mode::serial_in_order, start) &
                             tbb::make_filter<int, int>(Mode::parallel, work) &
                             tbb::make_filter<int, void>(Mode::serial_in_order, last));
}

}  // namespace imgfilt
