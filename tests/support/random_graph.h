#pragma once

#include "core/graph/builder.h"

namespace imgfilt::test {

/// A filter for images of this size whose nodes branch, join and crop in ways that no filter of the catalogue
/// does.
Filter random_graph(std::uint64_t seed, const Shape& image);

}  // namespace imgfilt::test
