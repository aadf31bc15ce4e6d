#pragma once

#include "core/formats/header.h"
#include "core/formats/inventory.h"

// AVIF and HEIC share the container HEIF. Their libraries give its primary image, and say little of the rest.
namespace imgfilt {

struct HeifSurvey {
  Losses losses;                     // every image, video and piece of metadata that is not read
  std::uint64_t metadata_bytes = 0;  // that a library will copy as it opens the file
  Size largest_image;
};

/// Throws if the file is truncated.
HeifSurvey survey_items(const InputFile& file, bool reads_sequence);

/// Those that its first track states, or 0 if it has none.
std::uint64_t count_track_frames(const InputFile& file);

}  // namespace imgfilt
