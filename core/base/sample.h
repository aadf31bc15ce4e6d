#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/base/pixel_format.h"

// How samples are rounded and ordered. All of it is constexpr, so that device code can call it too.
namespace imgfilt {

/// The one NaN that an operation ever writes.
template <class Real>
inline constexpr Real kCanonicalNan = std::numeric_limits<Real>::quiet_NaN();

template <class Real>
constexpr bool is_nan(Real value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

/// For u8 and u16 the value is rounded, ties up, and clamped, and NaN becomes 0. For i32 the caller passes
/// whole numbers that fit, except in vector lanes past the end of a row.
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

template <class Sample>
inline constexpr auto kLargestKey = std::is_integral_v<Sample> ? static_cast<std::int32_t>(kWhite<Sample>)
                                                               : 0x7FC00000;

template <class Sample, class Key>
constexpr Sample from_order_key(Key key) {
  if constexpr (std::is_same_v<Sample, float>) {
    return std::bit_cast<float>(flip_if_negative(key));
  } else {
    return static_cast<Sample>(key);
  }
}

}  // namespace imgfilt
