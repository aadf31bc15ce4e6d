#pragma once

#include "core/plan/backend.h"
#include "core/plan/recipe.h"

// The one path for pixels. Files, batches, `max`, `compare` and MPI ranks all take it.
namespace imgfilt {

using Prepare = std::function<std::unique_ptr<PreparedGraph>(const Graph&, std::uint64_t scratch_limit)>;

/// What to compute it with.
struct Context {
  Prepare prepare;  // picks the backend
  MemoryLease& memory;
  int threads = 1;
  std::size_t files = 1;  // of the batch, which share the threads and the memory
  /// Keeps an intermediate image that is too large for memory. If this is empty, all stay in memory.
  std::function<std::unique_ptr<FrameStore>(const Shape&)> spill;
  std::function<void(double fraction_of_frame)> advance;  // may be empty
};

/// The seconds that threads spent in each stage. Stages overlap, so the sum may pass the clock's time.
struct StageTimes {
  double decode = 0;
  Phases filter;
  double encode = 0;

  StageTimes& operator+=(const StageTimes& other);
};

/// For a frame that stands alone. A slice of a volume takes a VolumeRun.
StageTimes run(const Context& context, const Recipe& recipe, Frame& frame, FrameSink& sink);

/// Runs a graph of the recipe that reads no other slices. The frames are by id, and those of the side images
/// are left null. The sink is told that its frame comes from `origin`.
StageTimes run_graph(const Context& context, const Recipe& recipe, Graph graph, std::vector<Frame*> frames,
                     const Graph& origin, FrameSink& sink);

/// An image between two passes, with the memory that it takes.
struct KeptImage {
  explicit KeptImage(MemoryLease& parent) : memory(&parent) {}

  /// It goes to a temporary file unless it is to be `in_memory`, or the context has none.
  void make_store(const Context& context, const Shape& shape, bool in_memory);

  MemoryLease memory;
  std::unique_ptr<FrameStore> store;
};

/// Carries the graph's sources once through it, if it awaits nothing. Different strips are decoded, filtered
/// and encoded at the same time, in memory that does not grow with the frame's height.
StageTimes run_pass(const Context& context, const Graph& graph, std::span<Frame* const> frames,
                    const Delivery& delivery, RowSink& sink);

}  // namespace imgfilt
