#pragma once

#include <optional>

#include "core/base/sample.h"

namespace imgfilt {

/// Numbers of 32 or 64 bits, which f32 would round. Rows carry their bits, in samples of i32 or f64.
struct WideNumbers {
  enum class Kind : std::uint8_t { whole, signed_whole, real };

  /// Calls `action` with a zero of the numbers' C++ type.
  template <class Action>
  decltype(auto) with_type(Action&& action) const {
    if (kind == Kind::real) return action(double{});
    if (carrier == SampleType::i32)
      return kind == Kind::whole ? action(std::uint32_t{}) : action(std::int32_t{});
    return kind == Kind::whole ? action(std::uint64_t{}) : action(std::int64_t{});
  }

  Kind kind = Kind::real;
  SampleType carrier = SampleType::f64;
  std::optional<double> nodata;
  bool nan_is_void = false;
};

inline constexpr WideNumbers kLabelNumbers{WideNumbers::Kind::whole, SampleType::i32};

/// Tells which wide numbers are voids.
template <class Number>
struct WideVoids {
  explicit WideVoids(const WideNumbers& wide) : includes_nan(wide.nan_is_void) {
    using Limits = std::numeric_limits<Number>;
    if (!wide.nodata) return;
    const double value = *wide.nodata;
    // A double rounds the greatest 64-bit integers up, beyond their type.
    if (value == static_cast<double>(Limits::max()))
      mark = Limits::max();
    else if (std::is_floating_point_v<Number> ||
             (value >= static_cast<double>(Limits::lowest()) && value < static_cast<double>(Limits::max()) &&
              value == std::floor(value)))
      mark = static_cast<Number>(value);
  }

  bool contains(Number number) const { return number == mark || (includes_nan && is_nan(number)); }

  std::optional<Number> mark;  // the nodata value, if the type holds it
  bool includes_nan;
};

/// An unsigned integer that orders numbers. Doubles go -inf, -0, +0, +inf, NaN, as floats do.
template <class Number>
std::uint64_t wide_key(Number number) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<Number>) {
    const auto bits = std::bit_cast<std::uint64_t>(to_sample<double>(number));
    return bits >= kSign ? ~bits : bits | kSign;
  } else {
    return static_cast<std::uint64_t>(number) ^ (std::is_signed_v<Number> ? kSign : 0);
  }
}

}  // namespace imgfilt
