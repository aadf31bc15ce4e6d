#pragma once

#include "core/io/tiled_frame.h"
#include "core/plan/run.h"

// The frames that make their rows as they are read.
namespace imgfilt {

/// Another frame's rows, which a Recolor, a Pad or a Turn that keeps its rows changes as they are read.
std::shared_ptr<Frame> view_of(const std::shared_ptr<Frame>& source, const Node& node);

/// How a Turn or a Warp makes its tiles from an image of this shape.
TileRecipe tiles_of(const Node& node, const Shape& input, const Context& context, MemoryLease& memory);

}  // namespace imgfilt
