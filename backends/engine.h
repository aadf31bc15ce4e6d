#pragma once

#include "backends/registry.h"
#include "core/base/thread_pool.h"
#include "core/plan/run.h"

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

/// What the files of one run share: threads, backends and memory.
class Engine {
 public:
  /// It takes fewer threads than the settings ask for if the memory would not hold them.
  explicit Engine(EngineSettings wanted);

  int threads() const { return settings.backends.threads; }
  /// For one file, whose memory the lease counts.
  Context context(MemoryLease& memory);

  /// Gives `work` the memory of one file. If that is too little, it rehearses the work, so that the amount
  /// which the MemoryShortage names is enough for all of it.
  void with_memory(const std::function<void(MemoryLease&)>& work);

  /// Throws unless the backend that the settings name, if any, can run.
  void check_backend();
  /// Whether the backend that the settings name has lost its device.
  bool backend_has_failed() {
    return !settings.backend.empty() && registry.get(settings.backend).has_failed();
  }
  BackendStatus status_of(std::string_view name);

  const int wanted_threads;
  const EngineSettings settings;
  ThreadPool pool;
  MemoryBudget budget;
  BackendRegistry registry;
  /// How many files the run has. That decides which backend repays its start, and how files share threads.
  std::atomic<std::size_t> files = 1;
};

}  // namespace imgfilt
