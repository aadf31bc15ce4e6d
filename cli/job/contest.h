#pragma once

#include <vector>

#include "cli/job/comparison.h"
#include "core/run/backend.h"

namespace imgfilt {

struct Contestant {
  BackendStatus status;
  Backend* backend = nullptr;  // null if it cannot run
};

/// Times the chain and the max-reduction on each backend, and a plain copy on `threads`. Results are compared
/// with those of the first backend that can run.
Comparison hold_contest(const std::vector<Contestant>& contestants, const Graph& chain, ConstBand image,
                        const MeasurePlan& plan, int threads);

/// The images that `hold_contest` holds at once, with the given one.
std::uint64_t contest_bytes(const Graph& chain);

}  // namespace imgfilt
