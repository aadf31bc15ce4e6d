#pragma once

#include <optional>

#include "core/ops/wide_smooth.h"

namespace imgfilt {

/// The Gaussian with these weights from the centre outwards, as a WideSmooth. On no image does it differ from
/// them by more than three millionths of the image's range. Returns nothing if the Gaussian is too narrow for
/// that.
std::optional<WideSmooth> wide_gaussian(Axis axis, double sigma, const std::vector<double>& from_centre,
                                        bool centred);

}  // namespace imgfilt
