#pragma once

#include <array>
#include <mutex>

#include "core/plan/backend.h"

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
  /// `on_fallback` is called once, if a GPU that `choose` took fails and the CPU takes over.
  explicit BackendRegistry(const BackendSettings& settings,
                           std::function<void(std::string_view cause)> on_fallback = {})
      : settings_(settings), on_fallback_(std::move(on_fallback)) {}

  /// Throws a RunError whose whole text is the reason why the backend cannot run.
  Backend& get(std::string_view name);

  /// What `auto` takes for `images` images through this graph. It starts CUDA only if it means to use it.
  BackendChoice choose(const Graph& graph, std::int64_t images = 1);
  /// Prepares the graph on that choice. Calls that fail on a GPU are redone on the CPU.
  std::unique_ptr<PreparedGraph> prepare_on_best(const Graph& graph, std::uint64_t scratch_limit,
                                                 std::int64_t images);

 private:
  struct Entry {
    std::unique_ptr<Backend> backend;
    std::string failure;
  };

  /// Null unless it has started.
  Backend* find(std::string_view name);

  BackendSettings settings_;
  std::function<void(std::string_view)> on_fallback_;
  std::mutex mutex_;
  std::array<Entry, kBackendNames.size()> entries_;
  std::once_flag fallback_reported_;
};

}  // namespace imgfilt
