#pragma once

#include "core/base/memory_budget.h"
#include "core/global/frames.h"

namespace imgfilt {

/// Takes EdgeCandidates. It gives back white where a candidate is joined to a strong one, through any number
/// of others and in any of the eight directions, and 0 elsewhere. If there is alpha, `with_alpha` keeps it.
std::unique_ptr<FrameStore> make_hysteresis(const Shape& shape, MemoryLease& memory,
                                            std::unique_ptr<FrameStore> with_alpha);

}  // namespace imgfilt
