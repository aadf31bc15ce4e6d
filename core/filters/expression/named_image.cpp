// How a second image is brought to the input's grid and units.

#include <cmath>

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
  if (!is_integer(own) && image.facts.meaning.kind == Meaning::Kind::measurement) return {input_white, to};
  return {image.facts.meaning.white_level(own), to};
}

/// Throws if the files say that a pixel of the image is not where the same pixel of the input is.
void check_same_grid(const Meaning& input, const NamedImage& image) {
  const MapGrid& own = image.facts.meaning.grid;
  if (own.row_order != input.grid.row_order && own.row_order != RowOrder::array &&
      input.grid.row_order != RowOrder::array)
    throw RunError("its rows and those of {} run in opposite directions; convert the picture to FITS first",
                   image.label);
  if (own.system != 0 && input.grid.system != 0 && own.system != input.grid.system)
    throw RunError("it is in EPSG:{}, and {} is in EPSG:{}; warp one to the other's grid first",
                   input.grid.system, image.label, own.system);
  if (!own.transform || !input.grid.transform) return;
  const MapTransform cells = input.grid.transform->of_part(input.placement.origin, input.placement.scale);
  // Programs round the numbers of one grid in different ways.
  const double tolerance = 0.05 * std::sqrt(std::fabs(cells.determinant()));
  for (const auto& [x, y] :
       {std::pair(0, 0), std::pair(image.shape.width, 0), std::pair(0, image.shape.height)}) {
    const MapVector here = cells.at(x, y);
    const MapVector there = own.transform->at(x, y);
    if (std::hypot(here[0] - there[0], here[1] - there[1]) <= tolerance) continue;
    throw RunError(
        "it has a corner at ({:.10g}, {:.10g}) where the expression reads it, and {} has it at ({:.10g}, "
        "{:.10g}); warp one to the other's grid first",
        here[0], here[1], image.label, there[0], there[1]);
  }
}

}  // namespace

Calibrations calibrations_when_read(const GraphBuilder& builder, const NamedImage& image) {
  const std::pair<double, double> whites = conversion_of(builder, image);
  return image.facts.meaning.calibrations.changed([&](Calibration& channel) {
    channel.scale = channel.scale * whites.first / whites.second;
    if (builder.input_meaning().is_unscaled) channel = {.unit = channel.unit};
  });
}

Value add_named_image(GraphBuilder& builder, const NamedImage& image, const Shape& input, int colors) {
  const Shape& own = image.shape;
  if (own.width != input.width || own.height != input.height) {
    throw RunError("it is {}x{} where the expression reads it, and {} is {}x{}; they must be of one size",
                   input.width, input.height, image.label, own.width, own.height);
  }
  if (own.format.color_channels() != 1 && own.format.color_channels() != colors &&
      own.format.color != input.format.color) {
    throw RunError(
        "it is {} where the expression reads it, and {} is {}; that must have the same channels, or one",
        name_of(input.format.color), image.label, name_of(own.format.color));
  }
  check_same_grid(builder.input_meaning(), image);
  builder.add_source(image.id, own, image.facts);
  if (builder.input_meaning().is_unscaled) {
    builder.add_inner_filter({{}, lower_unscale, {Fidelity::computed, kLevel}});
  } else if (const auto [from, to] = conversion_of(builder, image); from != to) {
    builder.add_rescaling(from, to, input.format.type);
  } else if (input.format.type == SampleType::f32 && builder.input_meaning().full_scale) {
    builder.add_rescaling(1, 1, SampleType::f32);
  }
  return builder.result();
}

}  // namespace imgfilt
