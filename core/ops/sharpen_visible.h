#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// Sharpens colour, with the centre standing in for a neighbour whose alpha is 0. Alpha passes through.
struct SharpenVisible {
  static constexpr bool kReadsAlpha = true;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Halo halo() { return {1, 1}; }

  static Description describe() {
    return {"kernel 3x3, anchor (1, 1), with the centre in place of transparent neighbours, weights:",
            {},
            {0, -1, 0, -1, 5, -1, 0, -1, 0},
            3};
  }

  template <class Sample>
  static constexpr Sample sharpen(Sample above, Sample left, Sample centre, Sample right, Sample below) {
    if constexpr (std::is_floating_point_v<Sample>) {
      return to_sample<Sample>(0.0 - above - left + 5.0 * centre - right - below);
    } else {
      constexpr auto kTop = static_cast<int>(kWhite<Sample>);
      const int sum = 5 * centre - above - left - right - below;
      return static_cast<Sample>(sum < 0 ? 0 : sum < kTop ? sum : kTop);
    }
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto visible = [&](int dx, int dy) { return v.alpha(dx, dy) != 0 ? v(dx, dy) : v(); };
    return v.is_alpha ? v() : sharpen(visible(0, -1), visible(-1, 0), v(), visible(1, 0), visible(0, 1));
  }
};

}  // namespace imgfilt
