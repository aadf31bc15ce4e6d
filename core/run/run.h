#pragma once

#include "core/run/backend.h"
#include "core/run/recipe.h"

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

StageTimes run(const Context& context, const Recipe& recipe, Frame& frame, FrameSink& sink);
StageTimes run(const Context& context, const Recipe& recipe, FrameSource& source, FrameSink& sink);

/// Carries the graph's sources once through it, if it awaits nothing. Different strips are decoded, filtered
/// and encoded at the same time, in memory that does not grow with the frame's height.
StageTimes run_pass(const Context& context, const Graph& graph, std::span<Frame* const> frames,
                    const Delivery& delivery, RowSink& sink);

}  // namespace imgfilt
