// Finds the masks that an expression would misread. It takes a second image sample by sample, and without its
// alpha.

#include "core/filters/expression/expression.h"

namespace imgfilt {
namespace {

/// How a formula uses one of the second images.
struct MaskUse {
  MaskUse(const Formula& formula, int image) {
    for (const Term& term : formula.terms) {
      const auto any = [&](const std::vector<bool>& of) {
        return std::ranges::any_of(term.operands, [&](std::size_t id) -> bool { return of[id]; });
      };
      const bool is_it = term.kind == Term::Kind::image && term.index == image;
      const bool is_other = (term.kind == Term::Kind::image && !is_it) || term.is_input();
      reads_it.push_back(is_it || any(reads_it));
      reads_others.push_back(is_other || any(reads_others));
      is_filtered.push_back((term.kind == Term::Kind::filter && reads_others.back()) || any(is_filtered));
    }
    int products = 0;
    for (const Term& term : formula.terms) {
      if (term.kind != Term::Kind::step || (term.code != Opcode::select && term.code != Opcode::multiply))
        continue;
      for (std::size_t place = 0; place < (term.code == Opcode::select ? 1U : 2U); ++place) {
        const std::size_t gate = term.operands[place];
        const std::size_t gated = term.operands[1 - place];
        if (!reads_it[gate] || reads_others[gate]) continue;
        const bool is_choice = term.code == Opcode::select || formula.terms[gate].is_boolean();
        is_gate = is_gate || is_choice || (reads_others[gated] && ++products > 1);
        if (is_filtered[gated]) gates_of_filters.push_back(gate);
      }
    }
  }

  std::vector<bool> reads_it;  // for each term
  std::vector<bool> reads_others;
  std::vector<bool> is_filtered;
  bool is_gate = false;  // it chooses between two values, or weighs them against each other
  std::vector<std::size_t> gates_of_filters;
};

/// The value of a term where the image is flat, or NaN if more than that decides it.
float value_on(const Formula& formula, std::size_t id, float level, float white) {
  std::vector<float> values;
  for (const Term& term : std::span(formula.terms).first(id + 1)) {
    std::array<float, 3> operands{};
    std::ranges::transform(term.operands, operands.begin(),
                           [&](std::size_t operand) { return values[operand]; });
    const bool is_known = term.kind == Term::Kind::step && !term.operands.empty() &&
                          std::ranges::none_of(operands, is_nan<float>);
    values.push_back(term.is_number()                 ? term.number
                     : term.kind == Term::Kind::image ? level
                     : term.kind == Term::Kind::white ? white
                     : is_known ? evaluate(term.code, operands[0], operands[1], operands[2])
                                : NAN);
  }
  return values.back();
}

std::optional<std::string> fault_of(const Formula& formula, const MaskUse& use, const NamedImage& image) {
  const PixelFormat format = image.shape.format;
  const bool has_colors = format.color.model == Color::Model::rgb;
  if (!format.has_alpha() && !(use.is_gate && has_colors) && use.gates_of_filters.empty())
    return std::nullopt;
  const MaskSurvey survey = image.survey();
  const MaskSurvey::Levels& levels = survey.brightest;
  if (survey.has_varying_alpha() &&
      (levels.least == levels.greatest || (use.is_gate && survey.has_misleading_color)))
    return "shows its shapes in its alpha, and an expression reads only its colour";
  if (use.is_gate && has_colors && levels.least <= 0 &&
      2 * std::ranges::min(survey.greatest) < levels.greatest)
    return "is painted in colour, so it would select only some channels";
  constexpr float kUnseen = 0.02F;
  const auto is_shut = [&](std::size_t gate) {
    const auto white = static_cast<float>(image.facts.meaning.white_level(format.type));
    return std::fabs(value_on(formula, gate, levels.least, white)) < kUnseen &&
           std::fabs(value_on(formula, gate, levels.greatest, white)) < kUnseen;
  };
  if (levels.is_two_valued() && !use.gates_of_filters.empty() &&
      std::ranges::all_of(use.gates_of_filters, is_shut))
    return fmt::format("selects nothing in this expression, since its greatest sample is {}",
                       levels.greatest);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> misread_mask(const Formula& formula, const std::vector<NamedImage>& images) {
  for (int index = 1; const NamedImage& image : images) {
    const MaskUse use(formula, index++);
    if (!image.survey || std::ranges::count(use.reads_it, true) == 0) continue;
    if (const std::optional<std::string> fault = fault_of(formula, use, image))
      return fmt::format(
          "{0} {1}; to filter only what it marks, write a filter such as gaussian:8:region=@{0}", image.label,
          *fault);
  }
  return std::nullopt;
}

}  // namespace imgfilt
