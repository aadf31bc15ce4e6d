#pragma once

#include "core/ops/smooth.h"

namespace imgfilt {

/// A wide symmetric blur along one axis, in f32, with far fewer terms than it has taps.
///
/// A coarse blur takes only every `step`th sample. A short fine blur of its results fills in the taps between
/// those. Together they cannot end as sharply as the kernel does, so the rim adds what its last taps lack.
struct WideSmooth {
  /// The weights for the distances from `nearest` on, `step` apart. Each serves both sides.
  struct Pairs {
    const float* weights;
    int count;
    int nearest;
    int step;

    /// Adds the farthest pair first.
    template <class Along>
    constexpr float add_to(float sum, float base, const Along& along) const {
      for (int k = count - 1, distance = nearest + k * step; k >= 0; --k, distance -= step)
        sum += weights[k] * ((along(-distance) + along(distance)) - base);
      return sum;
    }
  };

  /// The parameters that a device needs beside the weights.
  struct Layout {
    int radius = 0;
    int step = 1;
    // How many pairs each part has.
    int coarse = 0;
    int fine = 0;
    int rim = 0;
    bool centred = false;  // as in Smooth

    constexpr Pairs coarse_pairs(const float* weights) const { return {weights + 1, coarse, step, step}; }
    constexpr Pairs fine_pairs(const float* weights) const { return {weights + coarse + 2, fine, 1, 1}; }
    constexpr Pairs rim_pairs(const float* weights) const {
      return {weights + coarse + fine + 2, rim, radius + 1 - rim, 1};
    }

    template <class Along>
    constexpr float coarse_sum(const float* weights, const Along& along) const {
      const float centre = along(0);
      return coarse_pairs(weights).add_to(0, centred ? smooth_base(centre) : 0, along) +
             (centred ? centre : weights[0] * centre);
    }

    template <class Along, class Coarse>
    constexpr float sum(const float* weights, const Along& along, const Coarse& coarse_at) const {
      const float centre = coarse_at(0);
      const float base = centred ? smooth_base(centre) : 0;
      return fine_pairs(weights).add_to(rim_pairs(weights).add_to(0, base, along), base, coarse_at) +
             (centred ? centre : weights[coarse + 1] * centre);
    }
  };

  Axis axis = Axis::x;
  Layout layout;
  /// The coarse weights from the centre outwards, then the fine ones, and then those of the rim.
  std::vector<float> weights;

  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In>&& kIsFileType<Out>&& kIsAnyOf<float, In, Out>;
  Halo halo() const { return axis == Axis::x ? Halo{layout.radius, 0} : Halo{0, layout.radius}; }

  Description describe() const {
    return {
        std::string("blur along ") + (axis == Axis::x ? "x" : "y") +
            ", anchor at the centre, radius {}: {} taps {} apart, then {} side by side, and {} at the rim",
        numbers(layout.radius, 2 * layout.coarse + 1, layout.step, 2 * layout.fine + 1, 2 * layout.rim)};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto around = [&](int middle) {
      return [&, middle](int distance) -> float {
        return axis == Axis::x ? v(middle + distance, 0) : v(0, middle + distance);
      };
    };
    return to_sample<Out>(layout.sum(weights.data(), around(0), [&](int middle) {
      return layout.coarse_sum(weights.data(), around(middle));
    }));
  }
};

}  // namespace imgfilt
