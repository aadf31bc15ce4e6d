#pragma once

#include "core/base/thread_pool.h"
#include "core/plan/run.h"

namespace imgfilt {

/// What the files of one run share: threads, memory, and a way to a backend.
class Resources {
 public:
  /// It takes fewer threads than are wanted if the memory would not hold them.
  Resources(int wanted_threads, std::uint64_t memory, std::int64_t pixels, Prepare prepare);

  int threads() const { return threads_; }
  /// The context for one file, whose memory the lease counts.
  Context context(MemoryLease& memory) const {
    return {.prepare = prepare_,
            .memory = memory,
            .threads = threads_,
            .files = files,
            .image_memory = image_memory};
  }
  /// Gives `work` the memory of one file. If that is too little, it rehearses the work, so that the amount
  /// which the MemoryShortage names is enough for all of it.
  void with_memory(const std::function<void(MemoryLease&)>& work);

 private:
  int wanted_threads_;
  int threads_;
  Prepare prepare_;

 public:
  ThreadPool pool;
  MemoryBudget budget;
  std::function<std::pmr::memory_resource&()> image_memory = host_memory;  // as in a Context
  /// How many files the run has. That decides which backend repays its start, and how files share threads.
  std::atomic<std::size_t> files = 1;
};

}  // namespace imgfilt
