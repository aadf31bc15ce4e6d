#pragma once

#include <string>

#include "cli/job/comparison.h"

namespace imgfilt {

/// An SVG picture: a bar for each time, with its phases stacked.
std::string comparison_chart(const Comparison& comparison);

}  // namespace imgfilt
