#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// Canny's thin edges, before hysteresis. Where the Sobel gradient peaks across the edge, the result is white
/// if its square is above `high`, and just under half of white if only above `low`. Elsewhere it is 0. The
/// arithmetic is f32, which is exact for u8, and breaks ties as OpenCV's does.
struct EdgeCandidates {
  static constexpr float kTangent = 13573.0F / 32768;  // of 22.5°

  float low = 0;
  float high = 0;
  Region image;  // outside it the gradient counts as 0

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  template <class Sample>
  static constexpr Sample kWeak = static_cast<Sample>(kWhite<Sample> / 2);
  static Halo halo() { return {2, 2}; }

  Description describe() const {
    return {"peaks of the gradient, weak above {:.4g} and strong above {:.4g}",
            numbers(std::sqrt(low), std::sqrt(high))};
  }

  struct Slope {
    float x;
    float y;
  };

  template <class Samples>
  static constexpr Slope slope(const Samples& v, int dx, int dy) {
    const auto s = [&](int x, int y) -> float { return v(dx + x, dy + y); };
    const float falling = s(1, 1) - s(-1, -1);
    const float rising = s(1, -1) - s(-1, 1);
    return {(falling + rising) + 2 * (s(1, 0) - s(-1, 0)), (falling - rising) + 2 * (s(0, 1) - s(0, -1))};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto strength = [&](int dx, int dy) {
      if (!image.columns.contains({v.x + dx, v.x + dx + 1}) || !image.rows.contains({v.y + dy, v.y + dy + 1}))
        return 0.0F;
      const Slope there = slope(v, dx, dy);
      return there.x * there.x + there.y * there.y;
    };
    const Slope here = slope(v, 0, 0);
    const float own = here.x * here.x + here.y * here.y;
    if (!(own > low)) return 0;
    const float x = std::fabs(here.x);
    const float y = std::fabs(here.y);
    const bool is_across = y < x * kTangent;
    const bool is_down = y - 2 * x > x * kTangent;
    const int dx = is_across ? 1 : is_down ? 0 : (here.x < 0) == (here.y < 0) ? 1 : -1;
    const int dy = is_across ? 0 : 1;
    const float after = strength(dx, dy);
    const bool peaks = own > strength(-dx, -dy) && (is_across || is_down ? own >= after : own > after);
    return !peaks ? Out{0} : own > high ? static_cast<Out>(kWhite<Out>) : kWeak<Out>;
  }
};

}  // namespace imgfilt
