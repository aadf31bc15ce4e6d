#pragma once

#include <string>
#include <string_view>

#include "core/filters/kernel.h"
#include "core/graph/builder.h"

namespace imgfilt {

/// Reads `NAME[:VALUE][:KEY=VALUE]...`, or throws a UsageError.
Filter parse_filter(std::string_view text);

/// `label` is what reports call it.
Filter kernel_filter(Kernel kernel, std::string label);

}  // namespace imgfilt
