#pragma once

#include <string_view>

#include "core/meaning/color_space.h"

namespace imgfilt {

/// The colour space of a grey or RGB profile. Its transfer is `other` unless the profile is one plain curve
/// and a matrix. Reading only those tags spares ordinary pictures from loading Little CMS.
ColorSpace space_of_profile(std::string_view profile, bool is_gray);

}  // namespace imgfilt
