#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// Weights colour by alpha.
struct Premultiply {
  int centre = 0;  // subtracted from the colour first, so that products of u16 samples fit an i32

  static constexpr bool kReadsAlpha = true;
  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In> &&
                                   (sizeof(Out) == 2 * sizeof(In) || std::is_same_v<Out, float>);
  static Description describe() { return {"weight colour by alpha"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    if (v.is_alpha) return static_cast<Out>(v());
    const double product = (static_cast<double>(v()) - centre) * static_cast<double>(v.alpha());
    // Even a NaN or an infinity is hidden by an alpha of 0.
    return to_sample<Out>(
        std::is_floating_point_v<decltype(v())> && v.alpha() == 0 && is_nan(product) ? 0 : product);
  }
};

/// Converts sums of premultiplied samples back to straight colour. Where the sum of alpha is 0, the colour
/// comes from the second input.
struct Unpremultiply {
  int centre = 0;
  double divisor = 1;  // divides the sum of alpha

  /// Sums of u8 are in i32 if the weights are whole, not negative, and add up to no more than this.
  static constexpr double kLargestWholeDivisor = 32768;
  /// In f32, colour and alpha are rounded separately. A result within this relative distance of the original
  /// is replaced by the original, so that a flat colour stays exactly flat.
  static constexpr float kSameColor = 2.5e-7F;

  static constexpr bool kReadsAlpha = true;
  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = (std::is_floating_point_v<In> && kIsFileType<Out>) ||
                                   (std::is_same_v<In, std::int32_t> && std::is_same_v<Out, std::uint8_t>);
  static Description describe() { return {"divide colour by the filtered alpha"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    using Real = std::conditional_t<std::is_same_v<decltype(v()), float>, float, double>;
    const auto original = static_cast<Real>(v.second());
    if (v.is_alpha) return to_sample<Out>(static_cast<Real>(v()) / static_cast<Real>(divisor));
    if (v.alpha() == 0) return to_sample<Out>(original);
    Real color = static_cast<Real>(v()) / static_cast<Real>(v.alpha());
    if constexpr (std::is_integral_v<Out>) {
      // Rounding before the centre is added keeps the last bits, which decide a near tie.
      color = std::floor(color + Real{0.5}) + static_cast<Real>(centre);
    } else if (std::is_same_v<Real, float> &&
               std::fabs(color - original) < std::fabs(original) * kSameColor) {
      color = original;
    }
    return to_sample<Out>(color);
  }
};

/// The first input's colour with the second's alpha.
struct KeepAlpha {
  static constexpr bool kReadsAlpha = true;
  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Description describe() { return {"put the original alpha back"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return v.is_alpha ? v.second() : v();
  }
};

}  // namespace imgfilt
