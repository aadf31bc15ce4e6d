#pragma once

#include "core/formats/header.h"

// AVIF and HEIC share the HEIF container. Their libraries decode the primary image, and report little else.
namespace imgfilt {

struct HeifSurvey {
  Losses losses;                     // every image, video and piece of metadata that is not read
  std::uint64_t metadata_bytes = 0;  // what a library copies as it opens the file
  Size largest_image;
};

/// Throws if the file is truncated.
HeifSurvey survey_items(const InputFile& file, bool reads_sequence);

/// The number of frames that the file's first track declares, or 0 if there is no track.
std::uint64_t count_track_frames(const InputFile& file);

}  // namespace imgfilt
