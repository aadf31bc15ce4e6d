#pragma once

#include "backends/registry.h"
#include "core/plan/resources.h"

namespace imgfilt {

struct EngineSettings {
  BackendSettings backends;
  std::string backend;    // empty for the fastest
  bool verifies = false;  // every result against `scalar`
  std::uint64_t memory = 0;
  std::int64_t pixels = limits::kDefaultPixels;
  std::function<void(std::string_view cause)> on_fallback;
};

struct BackendStatus {
  std::string name;
  bool available = false;
  std::string detail;  // its device, or why it cannot run
  double startup_seconds = 0;
  Backend* backend = nullptr;  // if it is available

  std::string refusal() const { return "the " + name + " backend cannot run: " + detail; }
};

/// The resources of a run, with the backends that compute for it.
class Engine : public Resources {
 public:
  explicit Engine(const EngineSettings& wanted);

  /// Throws unless the backend that the settings name, if any, can run.
  void check_backend();
  /// Whether the backend that the settings name has lost its device.
  bool backend_has_failed() {
    return !settings.backend.empty() && registry.get(settings.backend).has_failed();
  }
  BackendStatus status_of(std::string_view name);

  const EngineSettings settings;
  BackendRegistry registry;

 private:
  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t scratch_limit);
};

}  // namespace imgfilt
