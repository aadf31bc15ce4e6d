#include "backends/engine.h"

#include "core/base/error.h"

namespace imgfilt {
namespace {

/// A thread's stack, and the block and tables with which it encodes.
constexpr std::uint64_t kThreadBytes = 1 << 20;
/// So many fit the fixed cost that the limit does not count. Further ones may take a quarter of the limit.
constexpr int kFreeThreads = 8;

int affordable_threads(int wanted, std::uint64_t memory) {
  return static_cast<int>(
      std::min(static_cast<std::uint64_t>(wanted), kFreeThreads + memory / 4 / kThreadBytes));
}

std::uint64_t bytes_for_threads(int threads) {
  return kThreadBytes * static_cast<std::uint64_t>(std::max(threads - kFreeThreads, 0));
}

EngineSettings with_affordable_threads(EngineSettings settings) {
  settings.backends.threads = affordable_threads(settings.backends.threads, settings.memory);
  return settings;
}

}  // namespace

Engine::Engine(EngineSettings wanted)
    : wanted_threads(wanted.backends.threads),
      settings(with_affordable_threads(std::move(wanted))),
      pool(threads()),
      budget{settings.memory, settings.pixels, bytes_for_threads(threads())},
      registry(settings.backends, settings.on_fallback) {}

void Engine::with_memory(const std::function<void(MemoryLease&)>& work) try {
  MemoryLease memory(budget);
  work(memory);
} catch (MemoryShortage& shortage) {
  // With more memory the work also takes more, for speed. So each amount is tried, until one is enough.
  constexpr int kMostRehearsals = 32;
  for (int rehearsals = 0; rehearsals < kMostRehearsals; ++rehearsals) {
    // Further threads would come with it. They are not here to rehearse, so each counts as twice its own
    // memory.
    const int more_threads = affordable_threads(wanted_threads, shortage.needed) - threads();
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

Context Engine::context(MemoryLease& memory) {
  const auto prepare = [this](const Graph& graph, std::uint64_t scratch_limit) {
    auto prepared = settings.backend.empty()
                        ? registry.prepare_on_best(graph, scratch_limit, static_cast<std::int64_t>(files))
                        : registry.get(settings.backend).prepare(graph, scratch_limit);
    return settings.verifies ? verified(std::move(prepared), registry.get("scalar"), graph)
                             : std::move(prepared);
  };
  return {prepare, memory, threads(), files};
}

void Engine::check_backend() {
  if (settings.backend.empty()) return;
  if (const BackendStatus status = status_of(settings.backend); !status.available)
    throw RunError(status.refusal());
}

BackendStatus Engine::status_of(std::string_view name) {
  try {
    Backend& backend = registry.get(name);
    return {std::string(name), true, backend.device(), backend.startup_seconds(), &backend};
  } catch (const RunError& error) {
    return {std::string(name), false, error.what()};
  }
}

}  // namespace imgfilt
