#include "backends/engine.h"

namespace imgfilt {
namespace {

EngineSettings with_threads(EngineSettings settings, int threads) {
  settings.backends.threads = threads;
  return settings;
}

}  // namespace

Engine::Engine(const EngineSettings& wanted)
    : Resources(wanted.backends.threads, wanted.memory, wanted.pixels,
                std::bind_front(&Engine::prepare, this)),
      settings(with_threads(wanted, threads())),
      registry(settings.backends, settings.on_fallback) {
  image_memory = [this]() -> std::pmr::memory_resource& {
    return settings.backend.empty() ? registry.best_memory() : registry.get(settings.backend).memory();
  };
}

std::unique_ptr<PreparedGraph> Engine::prepare(const Graph& graph, std::uint64_t scratch_limit) {
  auto prepared = settings.backend.empty()
                      ? registry.prepare_on_best(graph, scratch_limit, static_cast<std::int64_t>(files))
                      : registry.get(settings.backend).prepare(graph, scratch_limit);
  return settings.verifies ? verified(std::move(prepared), registry.get("scalar"), graph)
                           : std::move(prepared);
}

void Engine::check_backend() {
  if (settings.backend.empty()) return;
  if (const BackendStatus status = status_of(settings.backend); !status.available)
    throw DeviceError(status.refusal());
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
