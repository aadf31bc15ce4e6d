#pragma once

#include "core/base/sample.h"

// exp, log, pow and atan2 of floats. Libraries' versions differ between CPU and GPU, so these are made of
// operations that round alike on both. They work in f64, so a result that a float can hold comes out exactly.
// They do not branch, which lets the compiler vectorise them.
namespace imgfilt::elementary {

inline constexpr double kLn2 = 0.6931471805599453;
inline constexpr double kPi = 3.141592653589793;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The sum of square^k / (2k + 1), which is atanh(t) / t for a square of t², and atan(t) / t for -t².
template <int kTerms>
constexpr double odd_series(double square, int k = 0) {
  if constexpr (kTerms == 1)
    return 1.0 / (2 * k + 1);
  else
    return 1.0 / (2 * k + 1) + square * odd_series<kTerms - 1>(square, k + 1);
}

template <int kTerms>
constexpr double exp_series(double x, int k = 0, double factorial = 1) {
  if constexpr (kTerms == 1)
    return 1 / factorial;
  else
    return 1 / factorial + x * exp_series<kTerms - 1>(x, k + 1, factorial * (k + 1));
}

constexpr double exp(double x) {
  constexpr double kLargest = 200;  // beyond this exponent, the float result is 0 or infinite anyway
  const double bounded = x < -kLargest ? -kLargest : x > kLargest ? kLargest : x;
  // Adding this constant rounds to a whole number, which is then in the lowest bits of the sum.
  constexpr double kRounder = 0x1.8p52;
  const double raised = bounded * (1 / kLn2) + kRounder;
  const auto power_of_two = std::bit_cast<double>((std::bit_cast<std::uint64_t>(raised) + 1023) << 52);
  return exp_series<10>(bounded - (raised - kRounder) * kLn2) * power_of_two;
}

constexpr double log(double x) {
  // x = m * 2^e, with m between sqrt(1/2) and sqrt(2). `exponent` is e + 1023.
  constexpr std::uint64_t kOne = std::uint64_t{1023} << 52;
  constexpr std::uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t exponent = (bits + kOne - kRootHalf) >> 52;
  const auto m = std::bit_cast<double>(bits + kOne - (exponent << 52));
  const double e = std::bit_cast<double>(exponent | std::bit_cast<std::uint64_t>(0x1p52)) - (0x1p52 + 1023);
  const double t = (m - 1) / (m + 1);
  const double ordinary = e * kLn2 + 2 * t * odd_series<7>(t * t);
  const double unusual = x == 0 ? -kInfinity : x > 0 ? x : kCanonicalNan<double>;
  return ((x > 0) & (x < kInfinity)) != 0 ? ordinary : unusual;
}

/// A negative base needs a whole exponent.
constexpr float pow(float base, float exponent) {
  const auto magnitude = static_cast<float>(exp(exponent * log(std::fabs(base))));
  const bool is_whole = std::floor(exponent) == exponent;
  const bool is_even = 2 * std::floor(exponent * 0.5F) == exponent;
  const float of_negative = is_even ? magnitude : is_whole ? -magnitude : kCanonicalNan<float>;
  return ((exponent == 0) | (base == 1)) != 0 ? 1 : base < 0 ? of_negative : magnitude;
}

/// The angle of (x, y), from -pi to pi. Unlike std::atan2, it treats -0 as +0.
constexpr float atan2(float y, float x) {
  const double across = std::fabs(x);
  const double up = std::fabs(y);
  const double shorter = up > across ? across : up;
  const double longer = up > across ? up : across;
  // Past tan(pi / 8) the angle is measured from the diagonal, so that the series converges quickly.
  const bool is_steep = shorter > 0.41421356 * longer;
  const double t = (is_steep ? shorter - longer : shorter) / (is_steep ? shorter + longer : longer);
  const double from_axis = (is_steep ? kPi / 4 : 0) + t * odd_series<12>(-t * t);
  const double in_octant = shorter == longer ? (longer == 0 ? 0 : kPi / 4) : from_axis;
  const double in_quadrant = up > across ? kPi / 2 - in_octant : in_octant;
  const auto in_half = static_cast<float>(x < 0 ? kPi - in_quadrant : in_quadrant);
  return y < 0 ? -in_half : in_half;
}

}  // namespace imgfilt::elementary
