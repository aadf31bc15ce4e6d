#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/image/pixel_format.h"
#include "core/ops/operations.h"

// The rounding rules and the pointwise operations, one sample at a time. They are constexpr so that device
// code can call them too.
namespace imgfilt {

/// The one NaN that an operation ever writes.
template <class Real>
inline constexpr Real kCanonicalNan = std::numeric_limits<Real>::quiet_NaN();

template <class Real>
constexpr bool is_nan(Real value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

/// An integer is rounded, ties up, and clamped, with NaN as 0. An i32 is given whole numbers that fit, except
/// in lanes past the end of a row.
template <class Sample, class Real>
constexpr Sample to_sample(Real value) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return is_nan(value) ? kCanonicalNan<Sample> : static_cast<Sample>(value);
  } else if constexpr (std::is_signed_v<Sample>) {
    return std::fabs(value) <= std::numeric_limits<Sample>::max() ? static_cast<Sample>(value) : 0;
  } else {
    constexpr auto kTop = static_cast<Real>(kWhite<Sample>);
    const Real raised = value + Real{0.5};
    return static_cast<Sample>(raised > 0 ? (raised < kTop ? raised : kTop) : 0);
  }
}

template <class Sample>
constexpr Sample scale_sum(double sum, const Scaling& scaling) {
  double value = sum + scaling.offset;
  if (scaling.magnitude) value = std::fabs(value);
  if (scaling.divisor != 1) value /= scaling.divisor;
  return to_sample<Sample>(scaling.ties_to_even ? std::rint(value) : value);
}

/// Swaps between a float's bits and an integer that sorts as the float does; it is its own inverse.
constexpr std::int32_t flip_if_negative(std::int32_t bits) { return bits < 0 ? bits ^ 0x7FFFFFFF : bits; }

/// An integer that orders samples. Floats go -inf, -0, +0, +inf, NaN.
template <class Sample>
constexpr auto order_key(Sample value) {
  if constexpr (std::is_same_v<Sample, float>) {
    return flip_if_negative(std::bit_cast<std::int32_t>(to_sample<float>(value)));
  } else {
    return value;
  }
}

template <class Sample, class Key>
constexpr Sample from_order_key(Key key) {
  if constexpr (std::is_same_v<Sample, float>) {
    return std::bit_cast<float>(flip_if_negative(key));
  } else {
    return static_cast<Sample>(key);
  }
}

/// Twice the centre sample of a centred Smooth.
constexpr float smooth_base(float centre) {
  const float twice = centre + centre;
  return std::fabs(twice) <= std::numeric_limits<float>::max() ? twice : 0;
}

/// One term of a FixedSmooth, from the sum of two samples as they are stored.
template <class In>
constexpr std::uint32_t fixed_smooth_term(std::uint32_t pair, std::uint32_t weight) {
  return (pair * (weight * (sizeof(In) == 1 ? FixedSmooth::kFineLevel : 1)) + (1U << 14)) >> 15;
}

template <class Out>
constexpr Out fixed_smooth_sample(std::uint32_t sum) {
  constexpr std::uint32_t kDivisor = sizeof(Out) == 1 ? 2 * FixedSmooth::kFineLevel : 2;
  return static_cast<Out>((sum + kDivisor / 2) / kDivisor);
}

/// One direction of a Gradient, from the differences along its three rows or columns.
template <class Number>
constexpr Number directional_gradient(const Gradient& op, Number first, Number middle, Number last) {
  return static_cast<Number>(op.side) * (first + last) + static_cast<Number>(op.middle) * middle;
}

template <class Sample>
constexpr Sample gradient_magnitude(double gx, double gy) {
  return to_sample<Sample>(std::sqrt(gx * gx + gy * gy));
}

/// A SharpenVisible of five samples in reading order.
template <class Sample>
constexpr Sample sharpened(Sample above, Sample left, Sample centre, Sample right, Sample below) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return to_sample<Sample>(0.0 - above - left + 5.0 * centre - right - below);
  } else {
    constexpr auto kTop = static_cast<int>(kWhite<Sample>);
    const int sum = 5 * centre - above - left - right - below;
    return static_cast<Sample>(sum < 0 ? 0 : sum < kTop ? sum : kTop);
  }
}

inline constexpr int kLumaRed = 299;
inline constexpr int kLumaGreen = 587;
inline constexpr int kLumaBlue = 114;
inline constexpr int kLumaTotal = 1000;

template <class Sample>
constexpr double luma_sum(const Sample* pixel) {
  return double{kLumaRed} * pixel[0] + double{kLumaGreen} * pixel[1] + double{kLumaBlue} * pixel[2];
}

template <class Sample>
constexpr Sample luma(const Sample* pixel, bool is_cmyk) {
  const double sum = luma_sum(pixel);
  if (!is_cmyk) return to_sample<Sample>(sum / kLumaTotal);
  constexpr double kFull = kLumaTotal * kWhite<Sample>;
  return to_sample<Sample>((kFull - sum) * (kWhite<Sample> - pixel[3]) / kFull);
}

template <class Sample>
constexpr Sample threshold(const Threshold& op, Sample value) {
  return static_cast<Sample>(static_cast<float>(value) > op.level ? kWhite<Sample> : 0);
}

template <class Wide, class Sample>
constexpr Wide premultiply(const Premultiply& op, Sample color, Sample alpha) {
  return to_sample<Wide>((static_cast<double>(color) - op.centre) * static_cast<double>(alpha));
}

template <class Sample, class Real>
constexpr Sample unpremultiply(const Unpremultiply& op, Real color_sum, Real alpha_sum, Sample original) {
  if (alpha_sum == 0) return to_sample<Sample>(static_cast<Real>(original));
  Real color = color_sum / alpha_sum;
  // Rounding before the centre is added keeps the last bits, which decide a near tie.
  if constexpr (std::is_integral_v<Sample>)
    color = std::floor(color + Real{0.5}) + static_cast<Real>(op.centre);
  return to_sample<Sample>(color);
}

template <class Sample, class Real>
constexpr Sample unpremultiply_alpha(const Unpremultiply& op, Real alpha_sum) {
  return to_sample<Sample>(alpha_sum / static_cast<Real>(op.divisor));
}

template <class Sample>
constexpr Sample unsharp(const Unsharp& op, float blurred, Sample original) {
  const auto value = static_cast<float>(original);
  const float detail = value - blurred * op.blur_scale;
  return to_sample<Sample>(std::fabs(detail) < op.threshold ? value : value + op.amount * detail);
}

}  // namespace imgfilt
