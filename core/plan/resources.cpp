#include "core/plan/resources.h"

namespace imgfilt {
namespace {

/// A thread's stack, and the block and tables with which it encodes.
constexpr std::uint64_t kThreadBytes = 1 << 20;
/// This many threads are part of the fixed cost that the memory limit does not count. Further threads may
/// take up to a quarter of the limit.
constexpr int kFreeThreads = 8;

int affordable_threads(int wanted, std::uint64_t memory) {
  if (does_without_threads()) return 1;
  return static_cast<int>(
      std::min(static_cast<std::uint64_t>(wanted), kFreeThreads + memory / 4 / kThreadBytes));
}

std::uint64_t bytes_for_threads(int threads) {
  return kThreadBytes * static_cast<std::uint64_t>(std::max(threads - kFreeThreads, 0));
}

}  // namespace

Resources::Resources(int wanted_threads, std::uint64_t memory, std::int64_t pixels, Prepare prepare)
    : wanted_threads_(wanted_threads),
      threads_(affordable_threads(wanted_threads, memory)),
      prepare_(std::move(prepare)),
      pool(threads_),
      budget{memory, pixels, bytes_for_threads(threads_)} {}

void Resources::with_memory(const std::function<void(MemoryLease&)>& work) try {
  MemoryLease memory(budget);
  work(memory);
} catch (MemoryShortage& shortage) {
  // Given more memory, the work also takes more, for speed. So the rehearsal is repeated with the amount that
  // the last one needed, until that amount is enough.
  constexpr int kMostRehearsals = 32;
  for (int rehearsals = 0; rehearsals < kMostRehearsals; ++rehearsals) {
    // A larger limit would allow more threads. They do not exist in this rehearsal, so each is counted as
    // twice its fixed cost.
    const int more_threads = affordable_threads(wanted_threads_, shortage.needed) - threads();
    MemoryBudget trial{
        .memory = shortage.needed,
        .pixels = budget.pixels,
        .reserved = budget.reserved + 2 * kThreadBytes * static_cast<std::uint64_t>(more_threads),
        .real_memory = budget.memory};
    try {
      MemoryLease memory(trial);
      work(memory);
    } catch (const std::exception&) {
      // The real work will fail here too, whatever its limit.
    }
    if (trial.most_taken <= trial.memory) break;
    shortage = {shortage.purpose, trial.most_taken, budget.memory};
  }
  throw;
}

}  // namespace imgfilt
