#pragma once

#include <array>

#include "core/base/band.h"

namespace imgfilt {

enum class AlphaChange : std::uint8_t { none, straighten, premultiply };

/// Red, green and blue, as fractions of white.
using Paper = std::array<float, 3>;
inline constexpr Paper kWhitePaper{1, 1, 1};

/// White stays white, an extra band is left out, and a target without alpha gets the image laid on the paper.
void convert_rows(ConstBand source, Band target, AlphaChange change = AlphaChange::none,
                  Paper paper = kWhitePaper);

}  // namespace imgfilt
