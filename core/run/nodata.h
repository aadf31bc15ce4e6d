#pragma once

#include "core/run/run.h"

// Samples that hold no measurement, which a file marks with one value. That value may be NaN.
namespace imgfilt {

bool has_nodata(ConstBand band, float nodata);

/// The first of the graph's filters that would let nodata into its results, or null.
const Filter* first_blind_to_nodata(const Graph& graph, const std::vector<Filter>& filters);

/// Prepares graphs that leave nodata out of every mean and reduction. Each must be the whole graph of the
/// recipe, none of whose filters may be blind to nodata. The recipe must outlive the result.
Prepare skipping_nodata(Prepare prepare, const Recipe& recipe, float nodata);

}  // namespace imgfilt
