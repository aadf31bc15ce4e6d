#pragma once

#include "core/formats/metadata/directory.h"

namespace imgfilt {

inline constexpr std::uint16_t kMakerNote = 37500;

/// Most maker notes are a directory of their own, whose offsets count from the start of the EXIF data. This
/// readies one to be moved into a little-endian file, or marks it as immovable.
void find_pointers(Field& note, bool is_in_big_endian_file);

}  // namespace imgfilt
