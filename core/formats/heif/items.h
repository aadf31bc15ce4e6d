#pragma once

#include "core/formats/heif/library.h"
#include "core/formats/heif/tracks.h"

// AVIF and HEIC share the HEIF container. Their libraries decode the primary image, and report little else.
namespace imgfilt {

struct HeifSurvey {
  Losses losses;                     // every image, video and piece of metadata that is not read
  std::uint64_t metadata_bytes = 0;  // what a library copies as it opens the file
  Size largest_image;
  PrimaryItem primary;
  bool has_alpha_per_tile = false;
  TrackSurvey tracks;
};

/// Throws if the file is truncated.
HeifSurvey survey_items(const InputFile& file, bool reads_sequence);

}  // namespace imgfilt
