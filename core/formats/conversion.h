#pragma once

#include "core/base/band.h"

namespace imgfilt {

enum class AlphaChange : std::uint8_t { none, straighten, premultiply };

/// White stays white, an extra band is left out, and a target without alpha gets the image laid over white.
void convert_rows(ConstBand source, Band target, AlphaChange change = AlphaChange::none);

}  // namespace imgfilt
