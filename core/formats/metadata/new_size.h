#pragma once

#include "core/formats/header.h"

namespace imgfilt {

/// Gives the header its new size, and updates its resolutions and georeferencing from its meaning's
/// placement. Metadata that marks places in the old picture is dropped, and becomes a loss.
void follow_new_size(Header& header, Size size);

}  // namespace imgfilt
