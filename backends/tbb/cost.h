#pragma once

#include "core/graph/graph.h"

namespace imgfilt::cpu {

/// Rough seconds for one image on this many threads.
double estimate_seconds(const Graph& graph, int threads);

}  // namespace imgfilt::cpu
