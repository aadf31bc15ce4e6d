// Filters that keep to a region. The filter is lowered for the whole image, and a Shortcut spares the work
// elsewhere.

#include <numeric>

#include "core/base/error.h"
#include "core/filters/expression/assembler.h"
#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

/// Writes the instructions for how much of a pixel is selected, from 0 to 1.
using Share = std::function<int(Assembler&)>;

void check_keeps_format(GraphBuilder& builder, Value before) {
  const Shape was = builder.shape_of(before);
  const Meaning& old = builder.meaning_of(before);
  const Meaning& now = builder.meaning();
  // A filter may compute in floats that keep the input's levels.
  const bool keeps_levels =
      builder.type() == was.format.type ||
      (builder.type() == SampleType::f32 && now.full_scale == old.white_level(was.format.type));
  if (builder.shape().size() != was.size() || builder.format().color != was.format.color || !keeps_levels ||
      now.color_space != old.color_space || now.is_unscaled != old.is_unscaled || now.depth != old.depth ||
      (now.kind != old.kind && now.kind == Meaning::Kind::labels))
    throw RunError("{} changes its size, channels or sample type, so it cannot keep to a region",
                   builder.filter().text);
}

/// The meaning of an image that has some samples of each.
void join_meanings(Meaning& result, const Meaning& before) {
  if (result.calibrations != before.calibrations) result.calibrations = Calibrations::unknown();
  result.is_bilevel = result.is_bilevel && before.is_bilevel;
  result.is_mask = result.is_mask && before.is_mask;
  if (!result.white) result.white = before.white;
  result.placement = before.placement;
}

std::vector<int> blend(Assembler& code, int share, Value before, Value after, PixelFormat format,
                       bool is_weighted) {
  using enum Opcode;
  const auto mixed = [&](int channel, int part) {
    const int from = code.load(before, channel);
    const int to = code.load(after, channel);
    const int between = code.step(add, {from, code.step(multiply, {part, code.step(subtract, {to, from})})});
    return code.step(select,
                     {code.step(less, {code.number(0), share}),
                      code.step(select, {code.step(less, {share, code.number(1)}), between, to}), from});
  };
  const int alpha = mixed(format.channels() - 1, share);
  const int brought = code.step(multiply, {share, code.load(after, format.channels() - 1)});
  const int part =
      !is_weighted ? share : code.step(select, {alpha, code.step(divide, {brought, alpha}), share});
  std::vector<int> results(static_cast<std::size_t>(format.channels()), alpha);
  for (int c = 0; c < format.color_channels(); ++c) results.begin()[c] = mixed(c, part);
  return results;
}

/// `areas` hold all that `share_of` selects. A soft selection blends the two images, where they can be
/// blended.
void add_selection(GraphBuilder& builder, Value before, std::vector<Region> areas, const Share& share_of,
                   bool is_soft) {
  Meaning& meaning = builder.meaning();
  join_meanings(meaning, builder.meaning_of(before));
  const PixelFormat format = builder.format();
  // The filter may have chosen another value for its voids.
  const std::optional<float> nodata = builder.nodata_of(before);
  if (const std::optional<float> own = builder.nodata(); own && nodata && !is_void(*own, *nodata))
    builder.add(MarkVoids{*nodata, beside_nodata(*nodata, format.type)}, format.type, builder.voids());
  const Value after = builder.result();
  // Arithmetic gives every NaN the same bits, so floats take that way outside of the areas too.
  builder.resume_from(before);
  const Value elsewhere = is_integer(format.type) ? before : add_expression(builder, "v", format.type);

  Assembler code(builder);
  const int share = share_of(code);
  std::vector<int> results(static_cast<std::size_t>(format.channels()));
  for (int c = 0; c < format.channels(); ++c)
    results.begin()[c] = code.step(Opcode::select, {code.step(Opcode::less, {code.number(0), share}),
                                                    code.load(after, c), code.load(before, c)});
  if (is_soft && !nodata && meaning.kind < Meaning::Kind::classes && !meaning.is_bilevel) {
    results = blend(code, share, before, after, format, weighs_alpha(builder));
    meaning.fidelity = std::max(meaning.fidelity, Fidelity::bounded);
    meaning.is_mask = false;
  }
  code.finish(results, format, after, true);
  builder.add_regional_shortcut(std::move(areas), elsewhere, nodata);
}

/// A mask whose survey has been made.
class Mask {
 public:
  explicit Mask(const NamedImage& image) : image_(image) {
    const MaskSurvey survey = image.survey();
    is_alpha_ = survey.has_varying_alpha();
    levels_ = is_alpha_ ? survey.alpha : survey.brightest;
    const bool is_invisible = image.shape.format.has_alpha() && survey.alpha.greatest <= 0;
    if (levels_.lit.empty() || is_invisible)
      throw UsageError(
          "the mask {} selects nothing; paint the region in white on black, or in any colour on transparency",
          image.label);
  }

  /// A feathered mask comes close to white, and has greys. In any other, such as one of labels, every sample
  /// above 0 selects in full.
  bool is_soft() const {
    const Meaning& meaning = image_.facts.meaning;
    return meaning.kind == Meaning::Kind::picture && !meaning.full_scale && pixels_between(26, 230) > 0 &&
           std::fabs(levels_.greatest / white() - 1) <= 0.1;
  }
  bool is_of_floats() const { return !is_integer(image_.shape.format.type); }

  void keep_outside(GraphBuilder& builder, Value before) const {
    const Value after = builder.result();
    const Value mask = add_image_on_grid(builder, image_, builder.shape().size(), "the region");
    builder.resume_from(after);
    add_selection(
        builder, before, levels_.lit, [&](Assembler& code) { return share_in(code, mask); }, is_soft());
  }

 private:
  double white() const { return white_of(image_.shape.format.type); }
  std::int64_t pixels_between(int first, int end) const {
    return std::accumulate(levels_.counts.begin() + first, levels_.counts.begin() + end, std::int64_t{0});
  }

  /// The level from which a feathered mask selects in full. It is that of a flat, bright area if there is
  /// one, since JPEG's ringing or a dab of a brighter colour must not let the original show through that
  /// area.
  float full_level() const {
    const std::int64_t bright = pixels_between(128, 256);
    for (int level = 204; level < 255; ++level) {
      if (10 * pixels_between(level, level + 1) > bright)
        return static_cast<float>((level - 0.5) * white() / 255);
    }
    return levels_.greatest;
  }

  int share_in(Assembler& code, Value mask) const {
    const int colors = image_.shape.format.color_channels();
    int level = code.number(0);
    for (int c = is_alpha_ ? colors : 0; c < colors + (is_alpha_ ? 1 : 0); ++c) {
      int sample = code.load(mask, c);
      if (image_.facts.nodata && !is_alpha_)
        sample = code.step(
            Opcode::select,
            {code.step(Opcode::equal, {sample, code.number(*image_.facts.nodata)}), code.number(0), sample});
      level = code.step(Opcode::select, {code.step(Opcode::less, {level, sample}), sample, level});
    }
    if (!is_soft()) return level;
    return code.step(Opcode::min,
                     {code.step(Opcode::divide, {level, code.number(full_level())}), code.number(1)});
  }

  NamedImage image_;
  MaskSurvey::Levels levels_;
  bool is_alpha_;
};

}  // namespace

void keep_outside(GraphBuilder& builder, Value before, const std::vector<Region>& rectangles) {
  const Size image = builder.shape().size();
  std::vector<Region> areas;
  for (const Region rectangle : rectangles) {
    if (areas.emplace_back(rectangle.within(all_of(image))).empty()) {
      throw RunError("the region {}x{}{:+}{:+} lies outside the image, which is {}x{}",
                     rectangle.columns.size(), rectangle.rows.size(), rectangle.columns.begin,
                     rectangle.rows.begin, image.width, image.height);
    }
  }
  const auto share = [&](Assembler& code) {
    const auto holds = [&](Opcode axis, Span span) {
      const int from_middle =
          code.step(Opcode::distance,
                    {code.step(axis), code.number(static_cast<float>(span.begin + span.end - 1) / 2)});
      return code.step(Opcode::less, {from_middle, code.number(static_cast<float>(span.size()) / 2)});
    };
    std::optional<int> any;
    for (const Region area : areas) {
      const int own = code.step(Opcode::both, {holds(Opcode::x, area.columns), holds(Opcode::y, area.rows)});
      any = any ? code.step(Opcode::either, {*any, own}) : own;
    }
    return any.value();
  };
  add_selection(builder, before, areas, share, false);
}

void confine(Filter& filter, const Selection& selection) {
  Effect& effect = filter.effect;
  effect.traits |= kRegional | kReadsPlace;
  std::function<void(GraphBuilder&, Value)> select;
  if (const auto* image = std::get_if<NamedImage>(&selection)) {
    const auto mask = std::make_shared<const Mask>(*image);
    effect.traits |= kReadsSideImage;
    effect.fidelity = std::max(
        effect.fidelity, mask->is_soft() || mask->is_of_floats() ? Fidelity::bounded : Fidelity::picked);
    if (mask->is_of_floats()) effect.traits &= ~kHomogeneous;
    select = std::bind_front(&Mask::keep_outside, mask);
  } else {
    effect.fidelity = std::max(effect.fidelity, Fidelity::picked);
    select = [rectangles = std::get<std::vector<Region>>(selection)](GraphBuilder& builder, Value before) {
      keep_outside(builder, before, rectangles);
    };
  }
  filter.confine = [earlier = filter.confine, select](GraphBuilder& builder, Value before) {
    check_keeps_format(builder, before);
    if (earlier) earlier(builder, before);
    select(builder, before);
  };
}

}  // namespace imgfilt
