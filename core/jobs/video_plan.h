#pragma once

#include "core/formats/y4m/stream.h"
#include "core/plan/plan.h"

namespace imgfilt {

/// How the frames of a video are filtered so that the result is that of the pictures which they show.
struct VideoPlan {
  /// Throws if the filters would mix the video's fields, or make something that it cannot hold.
  VideoPlan(const Y4mHeader& read, const Recipe& recipe, MemoryLease& memory);

  /// If this is set, there is a plan for each plane. Otherwise there is one, for a VideoPicture.
  bool is_by_plane;
  std::vector<std::shared_ptr<const Plan>> plans;
  Y4mHeader written;
};

}  // namespace imgfilt
