#include "backends/engine.h"

#include "core/error.h"

namespace imgfilt {
namespace {

/// A thread's stack, and the block and tables with which it encodes.
constexpr std::uint64_t kThreadBytes = 1 << 20;
/// So many fit the fixed cost that the limit does not count. Further ones may take a quarter of the limit.
constexpr int kFreeThreads = 8;

EngineSettings with_affordable_threads(EngineSettings settings) {
  int& threads = settings.backends.threads;
  threads = static_cast<int>(
      std::min(static_cast<std::uint64_t>(threads), kFreeThreads + settings.memory / 4 / kThreadBytes));
  return settings;
}

}  // namespace

Engine::Engine(EngineSettings wanted)
    : settings(with_affordable_threads(std::move(wanted))),
      pool(threads()),
      budget{settings.memory, settings.pixels,
             kThreadBytes * static_cast<std::uint64_t>(std::max(threads() - kFreeThreads, 0))},
      registry(settings.backends, settings.on_fallback) {}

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
