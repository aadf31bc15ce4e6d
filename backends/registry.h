#pragma once

#include <array>
#include <mutex>

#include "backends/gpu_trial.h"

namespace imgfilt {

inline constexpr std::array<std::string_view, 3> kBackendNames = {"scalar", "tbb", "cuda"};
/// What a user may ask for: "auto", and then the name of each backend.
inline constexpr auto kBackendChoices = std::apply(
    [](auto... names) {
      return std::to_array<std::string_view>({"auto", names...});
    },
    kBackendNames);

struct BackendChoice {
  Backend& backend;
  std::string reason;
};

/// Starts each backend on first use and keeps it. Safe to share between threads.
class BackendRegistry {
 public:
  /// `on_fallback` is called once, if a GPU that `choose` took fails or is wrong, and the CPU takes over.
  explicit BackendRegistry(const BackendSettings& settings, GpuTrials::Report on_fallback = {},
                           GpuTrials::Clock clock = {})
      : settings_(settings), trials_(settings.threads, std::move(on_fallback), std::move(clock)) {}

  /// Throws a RunError whose whole text is the reason why the backend cannot run.
  Backend& get(std::string_view name);

  /// What `auto` takes for `images` images through this graph. It starts CUDA only if it means to use it.
  BackendChoice choose(const Graph& graph, std::int64_t images = 1);
  /// Prepares the graph on that choice. A GPU gets the work only after a trial.
  std::unique_ptr<PreparedGraph> prepare_on_best(const Graph& graph, std::uint64_t scratch_limit,
                                                 std::int64_t images);
  /// Where an image is best kept between two graphs of such choices.
  std::pmr::memory_resource& best_memory();

 private:
  struct Entry {
    std::unique_ptr<Backend> backend;
    std::string failure;
  };

  /// Null unless it has started.
  Backend* find(std::string_view name);

  BackendSettings settings_;
  GpuTrials trials_;
  std::mutex mutex_;
  std::array<Entry, kBackendNames.size()> entries_;
};

}  // namespace imgfilt
