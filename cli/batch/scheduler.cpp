#include "cli/batch/task.h"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>
#include <vector>

namespace imgfilt {

void run_side_by_side(std::size_t count, int workers, const std::function<void(std::size_t index)>& work) {
  std::vector<std::size_t> waiting(count);
  std::iota(waiting.begin(), waiting.end(), 0);
  // A file that runs alone has all the memory, so none is put off for ever.
  for (; !waiting.empty(); workers = std::max(workers / 2, 1)) {
    std::atomic<std::size_t> next = 0;
    std::mutex mutex;
    std::vector<std::size_t> put_off;
    const auto take_files = [&] {
      for (std::size_t place = next++; place < waiting.size(); place = next++) {
        try {
          // A thread that waits within one file must not start working through other files. But isolating it
          // also keeps it from helping the other threads within this one.
          const auto own = [&] { work(waiting[place]); };
          workers == 1 || waiting.size() == 1 ? own() : tbb::this_task_arena::isolate(own);
        } catch (const MemoryBusy&) {
          const std::scoped_lock lock(mutex);
          put_off.push_back(waiting[place]);
        } catch (...) {
          next = waiting.size();
          throw;
        }
      }
    };
    tbb::task_group group;
    for (std::size_t worker = 1; worker < std::min<std::size_t>(workers, waiting.size()); ++worker)
      group.run(take_files);
    group.run_and_wait(take_files);
    waiting = std::move(put_off);
  }
}

}  // namespace imgfilt
