#pragma once

#include "core/image/band.h"

namespace imgfilt {

/// Whether a band of floats has NaN, or a number that is outside 0..1 by more than 16 bits round away.
bool has_floats_out_of_range(ConstBand band);

/// Whether a band of premultiplied floats has colour where alpha is 0, as fire and glows do.
bool has_light_without_alpha(ConstBand band);

}  // namespace imgfilt
