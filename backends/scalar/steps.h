#pragma once

#include "core/graph/graph.h"
#include "core/image/band.h"

namespace imgfilt::scalar {

/// Fills `output`. `original` is read only by the steps that name one.
void apply_step(const Node& node, ConstBand input, ConstBand original, Band output);

}  // namespace imgfilt::scalar
