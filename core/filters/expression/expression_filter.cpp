// A user's expression as a filter, and what its result means.

#include <set>

#include "core/filters/expression/expression.h"

namespace imgfilt {
namespace {

/// An offset does not cancel in a ratio, as a scale does.
void check_offsets_of_ratio(const Formula& formula, std::span<const Calibrations> images) {
  for (const Calibrations& image : images) {
    for (int c = 0; c < image.size(); ++c) {
      const Calibration& band = image[c];
      const auto is_the_offset = [&](const Term& term) {
        const auto is = [&](double value) { return std::fabs(std::fabs(term.number / value) - 1) < 1e-3; };
        return term.is_number() && (is(band.offset) || is(band.offset / band.scale));
      };
      if (band.weight.value_or(0) * band.offset != 0 && std::ranges::none_of(formula.terms, is_the_offset))
        throw RunError(
            "its numbers have an offset of {}, which would falsify the ratio; put the filter unscale first",
            band.offset);
    }
  }
}

/// Whether the formula can give this number as a literal result, as in `v < 0 ? -9999 : v`. A product with a
/// test or with a second image, as in `v * mask`, gives 0 so.
bool gives_number(const Formula& formula, float number) {
  std::set<std::size_t> given(formula.results.begin(), formula.results.end());
  for (auto id = given.rbegin(); id != given.rend(); ++id) {
    const Term& term = formula.terms[*id];
    if (term.kind != Term::Kind::step) continue;
    if (term.code == Opcode::number && term.number == number) return true;
    const auto may_be_mask = [&](std::size_t factor) {
      return formula.terms[factor].is_boolean() ||
             (formula.terms[factor].kind == Term::Kind::image && !formula.terms[factor].is_input());
    };
    if (term.code == Opcode::multiply && number == 0 && std::ranges::any_of(term.operands, may_be_mask))
      return true;
    if (term.code == Opcode::select) given.insert(term.operands.begin() + 1, term.operands.end());
  }
  return false;
}

/// States what the result of a user's formula means, and which of its samples are voids.
void declare_result(GraphBuilder& builder, const Formula& formula, const std::vector<NamedImage>& images,
                    bool is_ratio) {
  std::vector calibrations{builder.input_meaning().calibrations};
  for (const NamedImage& image : images) {
    // If an image that states no calibration is combined with the input, as a dark frame is, it is taken to
    // have the input's.
    const Calibrations& own = image.facts.meaning.calibrations;
    const bool inherits = own == Calibrations() && (builder.settings().frame.meaning.calibrations == own ||
                                                    std::ranges::any_of(formula.terms, &Term::is_input));
    calibrations.push_back(inherits ? calibrations[0] : calibrations_when_read(builder, image));
  }
  Meaning& meaning = builder.meaning();
  meaning.calibrations = derive_calibrations(formula, calibrations, builder.settings());
  meaning.is_remixed = meaning.is_remixed || formula.results.size() > 1;
  // A picture is shown on the scale that it had, so that `v / 2` halves its brightness.
  if (!meaning.calibrations[0].weight && !builder.settings().frame.is_for_viewing) meaning.white.reset();
  if (is_ratio) {
    meaning.full_scale = meaning.white = std::nullopt;
    check_offsets_of_ratio(formula, calibrations);
  }
  const std::optional<float> nodata = builder.nodata();
  if (nodata && (is_nan(*nodata) || gives_number(formula, *nodata))) {
    builder.allow_new_voids();
  } else if (nodata == 0.0F && meaning.needs_floats) {
    builder.choose_nodata(NAN);  // 0 is an ordinary difference
  }
  if (!std::ranges::all_of(formula.results, [&](std::size_t id) { return formula.terms[id].is_boolean(); }))
    return;
  meaning.is_mask = true;
  meaning.needs_floats = false;
  // A mask needs both 0 and 1, so its voids get another value.
  if (nodata == 0.0F || nodata == 1.0F)
    builder.choose_nodata(is_integer(builder.type()) ? static_cast<float>(white_of(builder.type())) : NAN);
}

}  // namespace

Filter parse_expression(std::string_view text, std::string label, const std::vector<NamedImage>& images) {
  std::vector<std::string> names(images.size());
  std::ranges::transform(images, names.begin(), &NamedImage::name);
  const auto formula = std::make_shared<const Formula>(parse_formula(text, names));
  const int traits = traits_of(*formula) | formula->effect().traits;
  const auto lower = [formula, images, traits,
                      misread = misread_mask(*formula, images)](GraphBuilder& builder) {
    const Shape input = builder.shape();
    const bool keeps_alpha = builder.settings().alpha != AlphaMode::plain;
    if (misread && keeps_alpha) throw RunError(*misread);
    const int colors = keeps_alpha ? input.format.color_channels() : input.format.channels();
    declare_result(builder, *formula, images, (traits & kRatio) != 0);
    std::vector<const NamedImage*> read;
    const auto image = [&](int index) {
      const NamedImage& named = images.begin()[index - 1];
      for (const NamedImage* earlier : read)
        check_same_grid(earlier->facts.meaning.grid, earlier->label, named.facts.meaning.grid, named.label,
                        {input.width, input.height});
      return add_named_image(builder, *read.emplace_back(&named), input, colors);
    };
    add_formula(builder, *formula, keeps_alpha, image, input.format.type);
  };
  return {std::move(label), lower, {Fidelity::computed, kNoUnit, traits}};
}

}  // namespace imgfilt
