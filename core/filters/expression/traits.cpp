// Which results integers cannot hold, as far as a formula's text shows it.

#include <cmath>

#include "core/filters/expression/formula.h"

namespace imgfilt {
namespace {

/// What a term's size depends on.
struct Dimension {
  double degree =
      0;            // multiplying all images by k multiplies the term by k to this power; NaN if it is not so
  double gain = 1;  // about how large the term is if every image is 1
  bool has_quotient = false;  // something in it is divided by an image
  bool can_be_negative = false;
  bool is_lowered = false;  // a number has been taken from an image, as the bias is in `v - 1000`
};

Dimension dimension_of_step(const Term& step, std::span<const Dimension> known) {
  constexpr double kUsualCoordinate = 1000;
  if (step.is_number()) return {0, std::fabs(step.number), false, step.number < 0};
  if (step.operands.empty()) return {0, kUsualCoordinate};
  if (step.is_boolean()) return {};
  const Dimension a = known[step.operands[step.code == Opcode::select ? 1 : 0]];
  const Dimension b = known[step.operands.back()];
  Dimension result{std::isnan(b.degree) ? b.degree : std::max(a.degree, b.degree), std::max(a.gain, b.gain),
                   a.has_quotient || b.has_quotient, a.can_be_negative || b.can_be_negative};
  // A number beside an image, as in `v + 1`, only guards against 0 or shifts the level.
  if (a.degree != b.degree) result.gain = a.degree > b.degree ? a.gain : b.gain;
  switch (step.code) {
    case Opcode::negate:
    case Opcode::subtract: result.can_be_negative = true; break;
    case Opcode::abs: result.can_be_negative = false; break;
    case Opcode::max: result.can_be_negative = a.can_be_negative && b.can_be_negative; break;
    case Opcode::floor:
    case Opcode::round: result.has_quotient = false; break;
    case Opcode::multiply:
      return {a.degree + b.degree, a.gain * b.gain, result.has_quotient, result.can_be_negative};
    case Opcode::divide:
      return {a.degree - b.degree, a.gain / b.gain, result.has_quotient || b.degree > 0,
              result.can_be_negative};
    case Opcode::sqrt: return {a.degree / 2, std::sqrt(a.gain), a.has_quotient};
    case Opcode::pow:
    case Opcode::exp:
    case Opcode::log:
    case Opcode::atan2:
      return {a.degree == 0 ? 0 : NAN, 1, a.has_quotient,
              step.code == Opcode::log || step.code == Opcode::atan2};
    default: break;
  }
  return result;
}

bool lowers_image(const Formula& formula, const Term& step, std::span<const Dimension> known) {
  if (step.code != Opcode::subtract && step.code != Opcode::add) return false;
  const Term& amount = formula.terms[step.operands[1]];
  return known[step.operands[0]].degree > 0 && amount.is_number() &&
         (amount.number > 0) == (step.code == Opcode::subtract);
}

}  // namespace

int traits_of(const Formula& formula) {
  constexpr double kLargestRatio = 16;  // a larger factor, as in `255 * v / flat`, is meant to give levels
  std::vector<Dimension> known;
  std::size_t images = 1;
  for (const Term& term : formula.terms) {
    Dimension own = term.operands.empty() ? Dimension{1} : known[term.operands[0]];
    if (term.kind == Term::Kind::step) {
      own = dimension_of_step(term, known);
      own.is_lowered =
          lowers_image(formula, term, known) ||
          std::ranges::any_of(term.operands, [&](std::size_t id) { return known[id].is_lowered; });
      // No sample is above white, so `white - v` is a level.
      const auto kind_of = [&](std::size_t place) { return formula.terms[term.operands[place]].kind; };
      if (term.code == Opcode::subtract && kind_of(0) == Term::Kind::white && kind_of(1) != Term::Kind::step)
        own.can_be_negative = false;
    }
    if (term.kind == Term::Kind::width || term.kind == Term::Kind::height)
      own = dimension_of_step({.code = Opcode::x}, known);
    if (term.kind == Term::Kind::image) images = std::max(images, static_cast<std::size_t>(term.index) + 1);
    if (term.kind == Term::Kind::filter) {
      const Effect& effect = formula.filters.begin()[term.index].effect;
      own.can_be_negative = effect.has(kSigned) || (own.can_be_negative && effect.weight == kLevel);
    }
    known.push_back(own);
  }
  const Calibrations calibrations = derive_calibrations(formula, std::vector<Calibrations>(images), {});
  int traits = 0;
  for (int channel = 0; const std::size_t id : formula.results) {
    const Dimension& result = known[id];
    if (result.has_quotient && result.degree == 0 && result.gain < kLargestRatio) traits |= kRatio;
    if (result.can_be_negative && (calibrations[channel].weight != kLevel || result.is_lowered))
      traits |= kSigned;
    // These are a root, a logarithm, a percentage or `1 / v`, and a change of units such as `v / 10000`.
    const bool is_compressed = result.degree == 0 ? result.has_quotient : !(result.degree >= 1);
    const Opcode last = formula.terms[id].code;
    if ((is_compressed || (result.degree == 1 && result.gain <= 1 / kLargestRatio)) &&
        last != Opcode::floor && last != Opcode::round)
      traits |= kFractional;
    ++channel;
  }
  return traits;
}

}  // namespace imgfilt
