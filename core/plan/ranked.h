#pragma once

#include "core/plan/run.h"

// Backends have no kernels for numbers of 32 or 64 bits. But a filter that only picks samples needs nothing
// of them but their order. So the numbers of each strip are replaced by floats of the same order, and the
// floats that the backend picks are turned back into the numbers.
namespace imgfilt {

/// The nodata value of the floats that stand in for wide numbers.
inline constexpr float kRankedVoid = std::numeric_limits<float>::lowest();

/// Takes a graph that was built for floats, and gives each value that means wide numbers the type that
/// carries them.
void widen(Graph& graph);

/// Prepares a widened graph.
std::unique_ptr<PreparedGraph> prepare_ranked(const Prepare& prepare, const Graph& graph,
                                              std::uint64_t scratch_limit);

}  // namespace imgfilt
