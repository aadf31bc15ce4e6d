#pragma once

#include "cli/batch/task.h"

// With --stack, the inputs are the slices of one volume.
namespace imgfilt {

/// Returns the options with the slices found and put in their order, if they ask for a stack.
Options with_slices(Options options);

/// Runs a round whose jobs are slices of one volume, each with an output of its own. `all` are the jobs of
/// every slice.
Executor slice_executor(Engine& engine, std::span<const Job> all);

}  // namespace imgfilt
