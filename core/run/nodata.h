#pragma once

#include <memory>

#include "core/graph/builder.h"
#include "core/run/backend.h"

// Samples that hold no measurement, which a file marks with one value. That value may be NaN.
namespace imgfilt {

bool has_nodata(ConstBand band, float nodata);

/// The first of the chain's filters that would let nodata into its results, or null.
const Filter* first_blind_to_nodata(const Graph& chain, const std::vector<Filter>& filters);

/// Runs on `backend`, with nodata left out of every mean and maximum. It prepares only the chain of these
/// filters, none of which may be blind to nodata. All arguments must outlive it.
std::unique_ptr<Backend> make_nodata_backend(Backend& backend, const std::vector<Filter>& filters,
                                             const FilterSettings& settings, float nodata);

}  // namespace imgfilt
