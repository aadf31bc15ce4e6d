#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

enum class Axis : std::uint8_t { x, y };

/// Twice the centre sample, or 0 if that is not finite.
constexpr float smooth_base(float centre) {
  const float twice = centre + centre;
  return std::fabs(twice) <= std::numeric_limits<float>::max() ? twice : 0;
}

/// A symmetric blur along one axis, in f32. A 2-D blur uses two of these: y into f32, then x.
struct Smooth {
  Axis axis = Axis::x;
  std::vector<float> weights;  // from the centre outwards
  bool centred = false;        // sums the differences from the centre, so that flat areas stay exactly flat

  template <class In, class Out>
  static constexpr bool kAccepts =
      kIsAnyOf<In, std::uint16_t, float>&& kIsAnyOf<Out, std::uint16_t, float>&& kIsAnyOf<float, In, Out>;
  int radius() const { return static_cast<int>(weights.size()) - 1; }
  Halo halo() const { return axis == Axis::x ? Halo{radius(), 0} : Halo{0, radius()}; }

  Description describe() const {
    return {std::string("blur along ") + (axis == Axis::x ? "x" : "y") +
                ", anchor at the centre, weights from there outwards:",
            {},
            {weights.begin(), weights.end()}};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto along = [&](int distance) -> float {
      return axis == Axis::x ? v(distance, 0) : v(0, distance);
    };
    return to_sample<Out>(sum_of(weights.data(), radius(), centred, along));
  }

  template <class Along>
  static constexpr float sum_of(const float* weights, int radius, bool centred, const Along& along) {
    const float base = centred ? smooth_base(along(0)) : 0;
    float sum = 0;
    for (int k = radius; k > 0; --k) sum += weights[k] * ((along(-k) + along(k)) - base);
    return sum + (centred ? along(0) : weights[0] * along(0));
  }
};

}  // namespace imgfilt
