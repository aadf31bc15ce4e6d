#pragma once

#include <deque>

#include "core/plan/run.h"

namespace imgfilt {

/// A frame of a video or a sequence, whose planes are filtered separately. Its memory is reused for later
/// frames.
class StreamFrame {
 public:
  struct Plane {
    /// Takes the memory for the input and the output of the plan.
    Plane(const Plan& first, MemoryLease& outer);

    MemoryLease memory;
    std::shared_ptr<const Plan> plan;
    MemoryStore input;
    MemoryStore output;
  };

  explicit StreamFrame(MemoryLease& parent) : memory(&parent) {}

  /// Readies a plane for this plan, and returns where its rows are to be read to.
  Band prepare_plane(std::size_t index, std::shared_ptr<const Plan> plan);

  /// The context for work on this frame, which has the frame's memory and reports no progress.
  Context within(const Context& outer) {
    return {outer.prepare, memory, outer.threads, outer.files, outer.spills, nullptr, outer.stop};
  }

  MemoryLease memory;
  std::deque<Plane> planes;
  StageTimes times;
  /// Set by the reader, and called once the planes are filtered.
  std::function<void()> write;
};

/// Throws if a filter needs other frames than its own.
void check_suits_stream(const Recipe& recipe, const Shape& shape, MemoryLease& memory);

/// Reads, filters and writes different frames at the same time, until `read` returns false. No frame waits
/// for a later one, and if reading fails, the frames before are still written. `frame_bytes` is a typical
/// size.
StageTimes run_frame_stream(const Context& context, std::uint64_t frame_bytes,
                            const std::function<bool(StreamFrame&)>& read);

}  // namespace imgfilt
