#pragma once

#include "core/formats/jpeg/library.h"
#include "core/image/image.h"

namespace imgfilt {

/// Compresses the rows as a whole JPEG, with a state that is set up for them.
void compress_rows(jpeg_compress_struct& state, ConstBand rows);

}  // namespace imgfilt
