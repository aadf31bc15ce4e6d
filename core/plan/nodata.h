#pragma once

#include "core/plan/run.h"

// What the runner does about voids. The graph itself leaves them out of every result.
namespace imgfilt {

bool has_voids(ConstBand band, float nodata);

/// Converts the result to floats with NaN for voids, which a reduction skips. Floats hold every u8 and u16.
Graph with_voids_as_nan(Graph graph);

/// Prepares a graph that may have Shortcuts, and takes them for the pixels that no void is near.
std::unique_ptr<PreparedGraph> prepare_with_shortcuts(const Prepare& prepare, const Graph& graph,
                                                      std::uint64_t scratch_limit);

}  // namespace imgfilt
