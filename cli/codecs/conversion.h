#pragma once

#include <string>
#include <vector>

#include "cli/codecs/formats.h"

namespace imgfilt {

/// The header of the nearest page that the format can hold. What that loses is added to `warnings`.
Header fit_to_format(Header header, const Format& format, std::vector<std::string>& warnings);

/// White stays white, and alpha that the target lacks is laid on white.
void convert_rows(ConstBand source, Band target);

}  // namespace imgfilt
