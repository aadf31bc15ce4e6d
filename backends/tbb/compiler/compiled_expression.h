#pragma once

#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

/// Returns the stage that computes an Expression by machine code with vectors of so many floats, or else the
/// interpreter's stage. That one also serves wherever the code cannot run.
Stage compiled_if_possible(const Node& node, int lanes, Stage interpreted);

/// By default an expression is compiled if its image is large enough to repay that.
enum class Compiling : std::uint8_t { if_worthwhile, always, never };
/// Holds for the whole process, from now on.
void set_compiling(Compiling choice);

}  // namespace imgfilt::cpu
