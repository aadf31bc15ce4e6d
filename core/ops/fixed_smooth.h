#pragma once

#include "core/ops/smooth.h"

namespace imgfilt {

/// A symmetric blur of u8 along one axis, in 16-bit fixed point. A 2-D blur uses two: the x pass turns levels
/// into finer units in u16, and the y pass turns those back into levels, or keeps them for a FixedUnsharp.
struct FixedSmooth {
  static constexpr int kFineLevel = 64;  // the fine units in a level
  /// Up to this radius, all roundings together stay under half a level.
  static constexpr int kLargestRadius = 40;

  Axis axis = Axis::x;
  /// The weights from the centre outwards sum to 2^15. Each multiplies two samples; the centre counts twice.
  std::vector<std::int16_t> weights;

  template <class In, class Out>
  static constexpr bool kAccepts =
      std::is_unsigned_v<In>&& std::is_unsigned_v<Out>&& kIsAnyOf<std::uint16_t, In, Out>;
  int radius() const { return static_cast<int>(weights.size()) - 1; }
  Halo halo() const { return axis == Axis::x ? Halo{radius(), 0} : Halo{0, radius()}; }

  Description describe() const {
    Smooth same{axis};
    for (const float weight : weights)
      same.weights.push_back(weight / (same.weights.empty() ? 32768.0F : 65536.0F));
    return same.describe();
  }

  /// Weights the sum of two stored samples, and returns the product in halves of a fine unit.
  template <class In>
  static constexpr std::uint32_t term(std::uint32_t pair, std::uint32_t weight) {
    return (pair * (weight * (sizeof(In) == 1 ? kFineLevel : 1)) + (1U << 14)) >> 15;
  }

  template <class Out>
  static constexpr Out sample(std::uint32_t sum_of_terms) {
    constexpr std::uint32_t kDivisor = sizeof(Out) == 1 ? 2 * kFineLevel : 2;
    return static_cast<Out>((sum_of_terms + kDivisor / 2) / kDivisor);
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto along = [&](int distance) -> std::uint32_t {
      return axis == Axis::x ? v(distance, 0) : v(0, distance);
    };
    std::uint32_t sum = 0;
    for (int k = 0; k <= radius(); ++k)
      sum += term<decltype(v())>(along(-k) + along(k),
                                 static_cast<std::uint32_t>(weights[static_cast<std::size_t>(k)]));
    return sample<Out>(sum);
  }
};

}  // namespace imgfilt
