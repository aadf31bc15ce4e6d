// How a second image is brought to the input's grid and units.

#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// The levels of white from which and to which a second image is converted, because `u8`, `u16` or `f32` has
/// converted the input. Measured floats, such as a master dark frame, are taken to be in the input's units.
std::pair<double, double> conversion_of(const GraphBuilder& builder, const NamedImage& image) {
  const Meaning& file = builder.settings().frame.meaning;
  const std::optional<SampleType> converted_from = builder.input_meaning().converted_from;
  const SampleType own = image.shape.format.type;
  if (!converted_from) return {1, 1};
  const double to = builder.input_meaning().white_level(builder.format_of(builder.source()).type);
  const double input_white = file.white_level(*converted_from);
  if (input_white == to) return {1, 1};
  // Plain 16 bits beside 12 are counts too.
  const bool has_no_white = is_integer(own) ? own == converted_from && !image.facts.meaning.white
                                            : image.facts.meaning.kind == Meaning::Kind::measurement;
  if (has_no_white)
    return {to == white_of(SampleType::u8) ? file.white.value_or(input_white) : input_white, to};
  // As for the input, `u8` alone takes a white that the file only declares to the new white.
  const Meaning& meaning = image.facts.meaning;
  return {to == white_of(SampleType::u8) ? meaning.white.value_or(white_of(own)) : meaning.white_level(own),
          to};
}

bool is_same_space(const ColorSpace& one, const ColorSpace& other) {
  return are_alike(one.primaries, other.primaries) && one.is_linear == other.is_linear &&
         (one.is_linear || (one.transfer == other.transfer && one.curve == other.curve));
}

/// Brings a second picture to the colour space in which the expression reads the input. One that is grey or
/// in sRGB may be a mask, so it is never refused. Returns whether the picture has become linear light, in
/// floats.
bool match_color_space(GraphBuilder& builder, const NamedImage& image) {
  const Meaning& input = builder.input_meaning();
  if (image.facts.meaning.kind != Meaning::Kind::picture) return false;
  const bool is_linearized =
      input.color_space.is_linear && !builder.settings().frame.meaning.color_space.is_linear;
  ColorSpace own = image.facts.meaning.color_space;
  const bool may_be_mask = image.shape.format.color.model != Color::Model::rgb || own.is_srgb();
  own.is_linear = own.is_linear || is_linearized;
  if (!may_be_mask && input.kind == Meaning::Kind::picture && !is_same_space(own, input.color_space)) {
    if (!input.color_space.is_srgb())
      throw RunError("it is in another colour space than {}; put the filter to-srgb first", image.label);
    if (Recoloring to_srgb = image.facts.to_srgb(builder.format()))
      builder.add(Recolor{std::move(to_srgb)}, builder.format());
  }
  if (is_linearized)
    builder.add_inner_filter(
        {{}, lower_linear_light, {Fidelity::computed, kNoUnit, kUsesWhite | kSetsWhite}});
  return is_linearized;
}

}  // namespace

Calibrations calibrations_when_read(const GraphBuilder& builder, const NamedImage& image) {
  const std::pair<double, double> whites = conversion_of(builder, image);
  return image.facts.meaning.calibrations.changed([&](Calibration& channel) {
    channel.scale = channel.scale * whites.first / whites.second;
    if (builder.input_meaning().is_unscaled) channel = {.unit = channel.unit};
  });
}

Value add_image_on_grid(GraphBuilder& builder, const NamedImage& image, Size size, std::string_view reader) {
  if (image.shape.size() != size) {
    throw RunError("it is {}x{} where {} reads it, and {} is {}x{}; they must be of one size", size.width,
                   size.height, reader, image.label, image.shape.width, image.shape.height);
  }
  const Placement& placement = builder.input_meaning().placement;
  MapGrid grid = builder.input_meaning().grid;
  grid.transform = grid.transform && !placement.has_perspective
                       ? std::optional(grid.transform->of_part(placement))
                       : std::nullopt;
  check_same_grid(grid, fmt::format("the image that {} filters", reader), image.facts.meaning.grid,
                  image.label, size);
  return builder.add_source(image.id, image.shape, image.facts);
}

Value add_named_image(GraphBuilder& builder, const NamedImage& image, const Shape& input, int colors) {
  const Shape& own = image.shape;
  add_image_on_grid(builder, image, input.size(), "the expression");
  if (own.format.color_channels() != 1 && own.format.color_channels() != colors &&
      own.format.color != input.format.color) {
    throw RunError(
        "it is {} where the expression reads it, and {} is {}; that must have the same channels, or one",
        name_of(input.format.color), image.label, name_of(own.format.color));
  }
  if (match_color_space(builder, image)) return builder.result();
  if (builder.input_meaning().is_unscaled) {
    builder.add_inner_filter({{}, lower_unscale, {Fidelity::computed, kLevel}});
    return builder.result();
  }
  // It is rounded to the levels that the input has had, even if the expression then computes in floats.
  if (const auto [from, to] = conversion_of(builder, image); from != to)
    builder.add_rescaling(from, to,
                          to == 1                          ? SampleType::f32
                          : to == white_of(SampleType::u8) ? SampleType::u8
                                                           : SampleType::u16);
  if (input.format.type == SampleType::f32 && builder.input_meaning().full_scale)
    builder.add_rescaling(1, 1, SampleType::f32);
  return builder.result();
}

}  // namespace imgfilt
