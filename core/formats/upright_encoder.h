#pragma once

#include "core/formats/codec.h"

namespace imgfilt {

/// Wraps the encoder of a format for viewing, so that a page whose first row is its lowest comes out the
/// right way up. The filters still see the rows in the file's order, as they see those of a dark frame.
std::unique_ptr<Encoder> keep_upright(std::unique_ptr<Encoder> encoder);

}  // namespace imgfilt
