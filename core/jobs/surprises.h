#pragma once

#include "core/formats/header.h"
#include "core/plan/recipe.h"

namespace imgfilt {

/// Adds to the output's losses where the filters do what they were told, but hardly what was meant.
void warn_of_surprises(const Recipe& recipe, const Graph& graph, Header& header);

}  // namespace imgfilt
