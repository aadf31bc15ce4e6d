#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "backends/registry.h"
#include "cli/job/comparison.h"
#include "cli/job/outcome.h"
#include "cli/options/options.h"
#include "cli/system/resources.h"
#include "core/run/memory_budget.h"
#include "core/run/thread_pool.h"

namespace imgfilt {

/// What the files of one run share: threads, backends and memory.
class Engine {
 public:
  explicit Engine(const Options& options, const HostShare& share = own_host_share());

  const Options& options() const { return options_; }
  int threads() const { return threads_; }
  MemoryBudget& budget() { return budget_; }

  /// How many files the run has. That decides which backend repays its start, and how files share threads.
  std::size_t files() const { return files_; }
  void expect_files(std::size_t count) { files_ = count; }

  /// Calls `work` with the engine's threads behind it.
  ExitCode run(const std::function<ExitCode()>& work);

  /// Throws unless the backend that the options name, if any, can run.
  void check_backend();
  /// Whether the backend that the options name has lost its device. `auto` carries on without one.
  bool backend_has_failed();
  Backend& backend_named(std::string_view name) { return registry_.get(name); }
  BackendStatus status_of(std::string_view name);
  BackendChoice choose_backend(const Graph& chain);
  /// The chosen one, checked against `scalar` if the options ask for that.
  Backend& backend_for(const Graph& chain);

 private:
  const Options& options_;
  int threads_;
  ThreadPool pool_;
  std::atomic<std::size_t> files_ = 1;
  MemoryBudget budget_;
  BackendRegistry registry_;
  std::mutex mutex_;
  std::map<Backend*, std::unique_ptr<Backend>> verifying_;
};

}  // namespace imgfilt
