#pragma once

#include "core/formats/inventory.h"

// AVIF and HEIC share the container HEIF. Their libraries give its primary image, and say little of the rest.
namespace imgfilt {

/// Notes every image, video and piece of metadata that is not read. Throws if the file is truncated.
void note_unread_items(const InputFile& file, bool reads_sequence, Losses& losses);

/// Those that its first track states, or 0 if it has none.
std::uint64_t count_track_frames(const InputFile& file);

}  // namespace imgfilt
