#pragma once

#include "core/base/memory_budget.h"
#include "core/global/frames.h"

namespace imgfilt {

/// Takes the slices of a volume one by one, and then gives their projection. Where every slice has a void, so
/// has that.
std::unique_ptr<FrameStore> make_projection(Project::Kind kind, const Shape& shape,
                                            std::optional<float> nodata, MemoryLease& memory);

}  // namespace imgfilt
