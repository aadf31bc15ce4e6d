#pragma once

#include "core/formats/header.h"

namespace imgfilt {

/// What the tracks of an animated AVIF say.
struct TrackSurvey {
  std::uint64_t frames = 0;      // that the first track of pictures declares
  std::uint32_t plays = 0;       // 0 is for ever
  bool has_false_alpha = false;  // the first auxiliary track, which old libraries take for alpha, is not that
  Losses losses;
};

TrackSurvey survey_tracks(const InputFile& file);

/// The loss of an auxiliary image or track whose type has this URN, or nothing if it is alpha.
std::optional<Loss> loss_of_auxiliary(std::string_view urn);

}  // namespace imgfilt
