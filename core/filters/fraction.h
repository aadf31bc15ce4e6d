#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace imgfilt {

/// A number that stays an exact fraction in lowest terms while its numerator and denominator fit 52 bits.
/// Beyond that it becomes a plain f64.
class Fraction {
 public:
  Fraction(std::int64_t whole = 0) : numerator_(whole), value_(static_cast<double>(whole)) {}

  /// Parses an integer, a decimal with an optional exponent, or a quotient of two such numbers.
  static std::optional<Fraction> parse(std::string_view text);

  double value() const { return value_; }
  bool is_exact() const { return denominator_ != 0; }
  std::int64_t denominator() const { return denominator_; }
  /// Whether the value was computed from a decimal that is not a whole number.
  bool has_decimals() const { return has_decimals_; }

  friend Fraction operator+(const Fraction& a, const Fraction& b);
  friend Fraction operator*(const Fraction& a, const Fraction& b);
  /// `b` must not be 0.
  friend Fraction operator/(const Fraction& a, const Fraction& b);

 private:
  __extension__ using Wide = __int128;

  static std::optional<Fraction> parse_decimal(std::string_view text);
  /// `approximate` is the value if the terms do not fit, or the denominator is 0.
  Fraction(Wide numerator, Wide denominator, double approximate, bool has_decimals);

  std::int64_t numerator_ = 0;
  std::int64_t denominator_ = 1;  // 0 once the value is no longer exact
  double value_ = 0;
  bool has_decimals_ = false;
};

}  // namespace imgfilt
