#include "core/filters/fraction.h"

#include <cmath>
#include <utility>

#include "core/base/spelling.h"

namespace imgfilt {
namespace {

constexpr std::int64_t kLargestTerm = std::int64_t{1} << 52;

}  // namespace

Fraction::Fraction(Wide numerator, Wide denominator, double approximate, bool has_decimals)
    : denominator_(0), value_(approximate), has_decimals_(has_decimals) {
  if (denominator == 0) return;
  Wide common = numerator;
  for (Wide rest = denominator; rest != 0;) common = std::exchange(rest, common % rest);
  if ((common < 0) != (denominator < 0)) common = -common;
  numerator /= common;
  denominator /= common;
  if (denominator > kLargestTerm || numerator > kLargestTerm || numerator < -kLargestTerm) return;
  numerator_ = static_cast<std::int64_t>(numerator);
  denominator_ = static_cast<std::int64_t>(denominator);
  value_ = static_cast<double>(numerator_) / static_cast<double>(denominator_);
}

std::optional<Fraction> Fraction::parse_decimal(std::string_view text) {
  const std::optional<double> value = parse_real(text);
  if (!value) return std::nullopt;
  // The shortest decimal that parses to this f64 is the one that was written, if it had at most 15 digits.
  for (std::int64_t power = 1; power < kLargestTerm; power *= 10) {
    const double scaled = std::round(*value * static_cast<double>(power));
    if (std::fabs(scaled) > static_cast<double>(kLargestTerm)) break;
    if (scaled / static_cast<double>(power) == *value)
      return Fraction(static_cast<std::int64_t>(scaled), power, *value, power > 1);
  }
  return Fraction(0, 0, *value, true);
}

std::optional<Fraction> Fraction::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::optional<Fraction> above = parse_decimal(text.substr(0, slash));
  if (!above || slash == std::string_view::npos) return above;
  const std::optional<Fraction> below = parse_decimal(text.substr(slash + 1));
  if (!below || below->value() == 0) return std::nullopt;
  return *above / *below;
}

Fraction operator+(const Fraction& a, const Fraction& b) {
  using Wide = Fraction::Wide;
  return {Wide{a.numerator_} * b.denominator_ + Wide{b.numerator_} * a.denominator_,
          Wide{a.denominator_} * b.denominator_, a.value_ + b.value_, a.has_decimals_ || b.has_decimals_};
}

Fraction operator*(const Fraction& a, const Fraction& b) {
  using Wide = Fraction::Wide;
  return {Wide{a.numerator_} * b.numerator_, Wide{a.denominator_} * b.denominator_, a.value_ * b.value_,
          a.has_decimals_ || b.has_decimals_};
}

Fraction operator/(const Fraction& a, const Fraction& b) {
  using Wide = Fraction::Wide;
  return {Wide{a.numerator_} * b.denominator_, Wide{a.denominator_} * b.numerator_, a.value_ / b.value_,
          a.has_decimals_ || b.has_decimals_};
}

}  // namespace imgfilt
