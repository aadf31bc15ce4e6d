#pragma once

#include "core/formats/header.h"
#include "core/meaning/placement.h"

namespace imgfilt {

/// Gives the header the size that cropping and resizing lead to. Sizes, resolutions and places on the map
/// follow, and what marks places in the old picture becomes a loss.
void follow_new_size(Header& header, Size size, const Placement& placement);

}  // namespace imgfilt
