#pragma once

#include "core/graph/builder.h"
#include "core/ops/window.h"

namespace imgfilt {

// The filters that find objects, and those that mend maps. With `by_slice`, each slice of a volume is an
// image of its own.

void lower_label(GraphBuilder& builder, Connectivity connectivity, bool by_slice);
/// Without a least area, it keeps only the largest object.
void lower_sieve(GraphBuilder& builder, std::optional<std::uint64_t> least_area, Connectivity connectivity,
                 bool by_slice);
void lower_fill_holes(GraphBuilder& builder, bool by_slice);
void lower_distance(GraphBuilder& builder, bool in_units, bool by_slice);
void lower_watershed(GraphBuilder& builder, double depth, bool by_slice);
void lower_fill_voids(GraphBuilder& builder, int reach);

/// The last filter of a chain whose objects are measured. It labels a result that is not labels or classes
/// already.
Filter labelling_for_measurement();

}  // namespace imgfilt
