// Sums keep a unit, differences lose the offset, and ratios and all else have no known unit.

#include <cmath>
#include <utility>

#include "core/filters/expression/formula.h"

namespace imgfilt {
namespace {

/// What one term measures.
struct Quantity {
  Calibration calibration{.weight = std::nullopt};
  bool is_scaled = false;  // all of it was multiplied by a number
};

/// Throws if the step adds, compares or divides stored numbers that stand for different amounts.
void check_same_scale(const Term& step, std::span<const Quantity> known) {
  if (step.operands.size() != 2 || step.code == Opcode::multiply || step.code == Opcode::both ||
      step.code == Opcode::either)
    return;
  const Quantity& first = known[step.operands[0]];
  const Quantity& second = known[step.operands[1]];
  const auto is_stored = [](const Quantity& one) { return one.calibration.weight && !one.is_scaled; };
  if (!is_stored(first) || !is_stored(second)) return;
  const Calibration& a = first.calibration;
  const Calibration& b = second.calibration;
  if (std::fabs(a.scale / b.scale - 1) > 1e-6 || (a.offset != b.offset && a.weight != 0 && b.weight != 0))
    throw RunError(
        "the expression combines numbers of the scale {} and the offset {} with those of {} and {}; put the "
        "filter unscale first",
        a.scale, a.offset, b.scale, b.offset);
}

Quantity of_step(const Formula& formula, const Term& step, std::span<const Quantity> known) {
  if (step.operands.empty()) return {};
  check_same_scale(step, known);
  // `own` is the operand that has a unit, as v in `2 * v`. A choice's first operand is only its test.
  std::size_t own = step.operands[step.code == Opcode::select ? 1 : 0];
  std::size_t other = step.operands.back();
  const bool is_swapped = !known[own].calibration.weight;
  if (is_swapped) std::swap(own, other);
  const Term& partner = formula.terms[other];
  Quantity result{known[own].calibration, known[own].is_scaled || known[other].is_scaled};
  Calibration& calibration = result.calibration;
  if (!calibration.weight) return {};
  double& weight = *calibration.weight;
  switch (step.code) {
    case Opcode::floor:
    case Opcode::round: return result;
    case Opcode::abs: return weight * calibration.offset == 0 ? result : Quantity();
    case Opcode::negate: weight = -weight; return result;
    case Opcode::min:
    case Opcode::max:
    case Opcode::select:
      return partner.is_number() || calibration == known[other].calibration ? result : Quantity();
    case Opcode::multiply:
    case Opcode::divide:
      if (partner.is_boolean() && step.code == Opcode::multiply) return result;
      if (!partner.is_number() || (is_swapped && step.code == Opcode::divide)) return {};
      weight = step.code == Opcode::divide ? weight / partner.number : weight * partner.number;
      return {calibration, true};
    case Opcode::add:
    case Opcode::subtract: {
      const double sign = step.code == Opcode::add ? 1 : -1;
      if (is_swapped) weight *= sign;
      // If the file has an offset, `v - 1024` may be applying it, and a reader must not apply it again.
      if (partner.is_number() && weight * calibration.offset != 0) calibration.weight.reset();
      if (partner.is_number()) return result.is_scaled && !calibration.weight ? Quantity() : result;
      Calibration second = known[other].calibration;
      const std::optional<double> second_weight = std::exchange(second.weight, weight);
      if (!second_weight || second != calibration) return {};
      weight += sign * *second_weight;
      return {calibration, known[own].is_scaled && known[other].is_scaled};
    }
    default: return {};
  }
}

/// The quantity of every term, while the formula computes one channel.
std::vector<Quantity> quantities_in(const Formula& formula, std::span<const Calibrations> images,
                                    const FilterSettings& chain, int channel) {
  const bool do_channels_differ =
      std::ranges::any_of(images, [](const Calibrations& image) { return image.size() > 1; });
  std::vector<Quantity> known;
  for (const Term& term : formula.terms) {
    Quantity own = term.operands.empty() ? Quantity() : known[term.operands[0]];
    if (term.kind == Term::Kind::step) own = of_step(formula, term, known);
    if (term.kind == Term::Kind::image) own = {images.begin()[term.index][channel]};
    if (term.kind == Term::Kind::channel && term.index != Term::kAlpha) own = {images[0][term.index]};
    if (term.kind == Term::Kind::statistic && do_channels_differ) own = {};
    if (term.kind == Term::Kind::filter) {
      const Filter& filter = formula.filters.begin()[term.index];
      own.calibration =
          filter.effect.applied_to(std::vector{own.calibration}, filter.own_range.value_or(chain.range))[0];
      if (filter.effect.has(kSetsWhite | (do_channels_differ ? kMixesChannels : 0))) own = {};
    }
    known.push_back(std::move(own));
  }
  return known;
}

}  // namespace

Calibrations derive_calibrations(const Formula& formula, std::span<const Calibrations> images,
                                 const FilterSettings& chain) {
  const int channels =
      formula.results.size() > 1 ? 1 : std::ranges::max(images, {}, &Calibrations::size).size();
  std::vector<Calibration> each;
  for (int channel = 0; channel < channels; ++channel) {
    const std::vector<Quantity> known = quantities_in(formula, images, chain, channel);
    for (const std::size_t result : formula.results) {
      std::optional<double>& weight = each.emplace_back(known[result].calibration).weight;
      // `v * 0.01` may be applying the scale or changing the unit. Only a mean, as `(v + w) / 2`, is known
      // not to.
      if (known[result].is_scaled)
        weight = std::fabs(weight.value_or(0) - 1) < 1e-6 ? std::optional(1.0) : std::nullopt;
    }
  }
  return each;
}

}  // namespace imgfilt
