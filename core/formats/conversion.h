#pragma once

#include <cstdint>

#include "core/base/band.h"

namespace imgfilt {

enum class AlphaChange : std::uint8_t { none, straighten, premultiply };

/// White stays white, alpha that the target lacks is laid on white, and an extra band is left out.
void convert_rows(ConstBand source, Band target, AlphaChange change = AlphaChange::none);

}  // namespace imgfilt
