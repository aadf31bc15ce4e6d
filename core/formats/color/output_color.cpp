#include "core/formats/color/output_color.h"

#include "core/base/image.h"
#include "core/formats/color/color_space.h"
#include "core/formats/color/statement.h"

namespace imgfilt {
namespace {

/// The result's space. A profile's tables, and inks, say nothing of channels that a filter has made anew.
ColorSpace space_of_result(const Header& input, const Edit& edit) {
  const ColorSpace& space = edit.meaning.color_space;
  const bool is_outdated = space.transfer == ColorSpace::Transfer::other &&
                           space.source <= ColorSpace::Source::profile &&
                           edit.result.format.color.model != input.shape.format.color.model;
  return is_outdated ? ColorSpace{.is_linear = space.is_linear} : space;
}

/// Viewers ignore a damaged profile, and the user did not ask to apply it, so it is a loss and not an error.
bool is_damaged_profile(const Header& input, const Edit& edit, const ColorSpace& space) {
  if (space.source != ColorSpace::Source::profile || space.transfer != ColorSpace::Transfer::other ||
      space.is_linear)
    return false;
  color_library();  // a missing module is an error
  try {
    recoloring_to_srgb(input, edit.result.format);
    return false;
  } catch (const RunError&) {
    return true;
  }
}

/// Whether the metadata that states the input's space is still true of rows in this format.
bool statement_fits(const Header& input, const Edit& edit, PixelFormat written) {
  const PixelFormat read = input.shape.format;
  // The table of a TIFF's transfer function has an entry for each level.
  if (is_stated_by_tiff_tags(input))
    return written == read && edit.type.value_or(input.stored_type()) == input.stored_type();
  const bool needs_model = input.meaning.color_space.source == ColorSpace::Source::profile ||
                           edit.result.format.color == Color::cmyk;
  return !needs_model || !input.palette.empty() || written.color.model == read.color.model;
}

OutputColor color_in_layout(const Header& input, const Edit& edit, PixelFormat written,
                            const Capacity& capacity) {
  using enum OutputColor::Step;
  const ColorSpace space = space_of_result(input, edit);
  const PixelFormat made = edit.result.format;
  const bool is_own = space == input.meaning.color_space;
  const bool may_convert = edit.meaning.kind == Meaning::Kind::picture && !edit.nodata &&
                           !edit.meaning.is_bilevel && (capacity.metadata.icc || !capacity.bands) &&
                           !StoredType::of(made.type).exceeds_f32();
  const bool is_stated =
      is_own && holds_statement(capacity, input, space.source) && statement_fits(input, edit, written);
  // Linear light in few bits shows bands in the shadows, and many viewers ignore its label.
  const bool is_coarse = space.is_linear && !capacity.bands &&
                         (written.type < made.type || (written.type == SampleType::u8 &&
                                                       (!is_own || input.shape.format.type != written.type)));
  const bool needs_light = holds_only_light(capacity, written.color);
  const bool lacks_light =
      needs_light && !space.is_linear && space.transfer != ColorSpace::Transfer::unstated;
  if (!may_convert || !(is_coarse || lacks_light)) {
    if (is_stated || (is_own && space.source == ColorSpace::Source::none)) return {keep, space, written};
    // A profile of sRGB that is left out is reported like any other metadata.
    if (is_own && space.is_srgb() && space.source == ColorSpace::Source::profile)
      return {keep, space, written};
    if (space.is_srgb() || can_state(capacity, space)) return {restate, space, written};
  }
  if (!may_convert || is_damaged_profile(input, edit, space)) {
    if (!is_own && capacity.metadata.icc) check_has_formula(input, space);
    return {keep, space, written};
  }
  const bool is_guess = space.source == ColorSpace::Source::none && made.color == Color::cmyk;
  if (space.is_linear || !(space.source == ColorSpace::Source::profile || is_guess))
    check_has_formula(input, space);
  const bool is_linear = needs_light || (capacity.light == Capacity::Light::either && space.is_linear);
  return {convert,
          {.is_linear = is_linear},
          {is_linear ? SampleType::f32 : written.type,
           written.color == Color::cmyk ? Color::rgb : written.color}};
}

}  // namespace

OutputColor output_color(const Header& input, const Edit& edit, PixelFormat nearest,
                         const Capacity& capacity) {
  const OutputColor color = color_in_layout(input, edit, nearest, capacity);
  // GIF and BMP store greys as a palette of colours, which only a profile for RGB can describe.
  const bool becomes_palette = nearest.color == Color::gray && input.palette.empty() &&
                               (capacity.holds(Container::gif) || capacity.holds(Container::bmp));
  const bool has_profile =
      color.step == OutputColor::Step::keep ? !input.metadata.icc.empty() : !color.space.is_srgb();
  return becomes_palette && has_profile ? color_in_layout(input, edit, {nearest.type, Color::rgb}, capacity)
                                        : color;
}

Recoloring output_recoloring(const Header& input, const Edit& edit, const ColorSpace& space) {
  Meaning from = edit.meaning;
  from.color_space = space_of_result(input, edit);
  const bool has_formula = from.color_space.transfer != ColorSpace::Transfer::other;
  if (has_formula && (space.is_linear || from.white || from.color_space != input.meaning.color_space))
    return recoloring_by_formula(from, space.is_linear);
  if (!space.is_linear) return recoloring_to_srgb(input, edit.result.format);
  // Only the profile knows the colours, so they go through sRGB.
  from.color_space = {};
  return [to_srgb = recoloring_to_srgb(input, edit.result.format),
          to_linear = recoloring_by_formula(from, true)](ConstBand source, Band target) {
    Image row(target.shape.with({source.shape.format.type, target.shape.format.color}), 1);
    for (int y = target.rows.begin; y < target.rows.end; ++y) {
      to_srgb(source, row.as_rows({y, y + 1}));
      to_linear(row.as_rows({y, y + 1}), target.part({y, y + 1}));
    }
  };
}

}  // namespace imgfilt
