#pragma once

#include "core/formats/accounting.h"

namespace imgfilt {

/// Moves into side files what the header states and the format cannot hold.
void keep_in_side_files(Header& header, const Edit& edit, const Format& format);

}  // namespace imgfilt
