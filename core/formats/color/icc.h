#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/meaning/color_space.h"

namespace imgfilt {

/// The plain curve that a table of two or more entries follows, if there is one. An entry of 65535 is white.
std::optional<ToneCurve> curve_of_table(std::size_t entries, const std::function<double(std::size_t)>& entry);

/// The colour space of a grey or RGB profile. Its transfer is `other` unless the profile is one plain curve
/// and a matrix. Reading only those tags spares ordinary pictures from loading Little CMS.
ColorSpace space_of_profile(std::string_view profile, bool is_gray);

}  // namespace imgfilt
