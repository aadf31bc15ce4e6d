#pragma once

#include <cstdint>

#include "core/image/band.h"

namespace imgfilt {

/// Uniform samples from black to white. A row depends on nothing but the seed and its place in the image.
void fill_with_noise(Band band, std::uint64_t seed);

}  // namespace imgfilt
