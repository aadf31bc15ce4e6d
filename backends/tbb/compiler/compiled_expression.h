#pragma once

#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

/// Returns the stage that computes an Expression by machine code with vectors of so many floats, or else the
/// interpreter's stage. That one also serves wherever the code cannot run.
Stage compiled_if_possible(const Node& node, int lanes, Stage interpreted);

/// Has every expression interpreted from now on, or compiled again.
void set_interprets_only(bool interprets_only);

}  // namespace imgfilt::cpu
