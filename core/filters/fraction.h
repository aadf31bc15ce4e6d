#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace imgfilt {

/// A number that stays an exact fraction in lowest terms while its terms fit 52 bits, and is a plain f64
/// after.
class Fraction {
 public:
  Fraction(std::int64_t whole = 0) : numerator_(whole), value_(static_cast<double>(whole)) {}

  /// An integer, a decimal (with or without an exponent), or one over another.
  static std::optional<Fraction> parse(std::string_view text);

  double value() const { return value_; }
  bool is_exact() const { return denominator_ != 0; }
  std::int64_t denominator() const { return denominator_; }
  /// A decimal that is not a whole number went into it.
  bool has_decimals() const { return has_decimals_; }

  friend Fraction operator+(const Fraction& a, const Fraction& b);
  friend Fraction operator*(const Fraction& a, const Fraction& b);
  /// `b` is not 0.
  friend Fraction operator/(const Fraction& a, const Fraction& b);

 private:
  __extension__ using Wide = __int128;

  static std::optional<Fraction> parse_decimal(std::string_view text);
  /// `approximate` is the value if the terms do not fit, or the denominator is 0.
  Fraction(Wide numerator, Wide denominator, double approximate, bool has_decimals);

  std::int64_t numerator_ = 0;
  std::int64_t denominator_ = 1;  // 0 once the terms are lost
  double value_ = 0;
  bool has_decimals_ = false;
};

}  // namespace imgfilt
