#pragma once

#include "core/formats/y4m/stream.h"
#include "core/plan/frame_stream.h"

namespace imgfilt {

/// How the frames of a video are filtered so that the result is that of the pictures which they show.
class VideoPlan {
 public:
  /// Throws if the filters would mix the video's fields, or make something that it cannot hold.
  VideoPlan(const Y4mHeader& read, const Recipe& recipe, MemoryLease& memory);

  /// Measures the defaults that come from the image on this frame, unless an earlier one has given them. The
  /// later frames keep them, so that nothing flickers.
  void measure_defaults(const Context& context, StreamFrame& frame);

  /// If this is set, there is a plan for each plane. Otherwise there is one, for a VideoPicture.
  bool is_by_plane;
  bool is_regional;  // every filter keeps to a region
  std::vector<std::shared_ptr<const Plan>> plans;
  Y4mHeader written;

 private:
  /// The recipe and the facts of the first plan. No filter that measures gets more planes than one.
  Recipe recipe_;
  FrameFacts facts_;
  bool lacks_defaults_ = false;
};

}  // namespace imgfilt
