// A watermark. It is resized, brought to the picture's colours, laid on a transparent image of the picture's
// size, and blended.

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/filters/channels.h"
#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

/// Adds the watermark as sRGB with straight alpha, in floats from 0 to 1.
void add_as_srgb(GraphBuilder& builder, const NamedImage& image) {
  const Meaning& meaning = image.facts.meaning;
  builder.add_source(image.id, image.shape, {.meaning = meaning});
  if (Recoloring to_srgb = image.facts.to_srgb ? image.facts.to_srgb(builder.format()) : nullptr)
    builder.add(
        Recolor{std::move(to_srgb)},
        {builder.type(), builder.format().color == Color::cmyk ? Color::rgb : builder.format().color});
  const PixelFormat format = builder.format();
  // An array cannot say that its last channel is alpha, and a watermark has no other use for one.
  const bool has_alpha = color_with_channels(format.channels()).has_alpha;
  const double white = meaning.white.value_or(meaning.white_level(format.type));
  const std::string alpha = has_alpha ? fmt::format("c{}", format.channels() - 1) : fmt::to_string(white);
  std::string formula;
  for (int c = 0; c < 3; ++c)
    formula +=
        fmt::format("c{} / {}, ", format.channels() > 2 ? c : 0,
                    meaning.is_premultiplied ? fmt::format("max({}, 1e-9)", alpha) : fmt::to_string(white));
  const Value floats =
      add_expression(builder, fmt::format("{}{} / {}", formula, alpha, white), SampleType::f32);
  if (builder.format().color != Color::rgba)
    add_channels(builder, {{floats, 0}, {floats, 1}, {floats, 2}, {floats, 3}}, Color::rgba);
}

/// Takes such floats to the levels of a picture's colour channels, with the alpha after them.
Recoloring recoloring_to(const Meaning& meaning, PixelFormat picture, double opacity) {
  return [levels_of = levels_of_srgb(meaning, picture), colors = picture.color.model_channels(), opacity](
             ConstBand source, Band target) {
    with_file_sample_type(target.shape.format.type, [&]<class Sample>(Sample) {
      const auto share = [](float part) { return part > 0 ? std::min<double>(part, 1) : 0; };
      for (int y = target.rows.begin; y < target.rows.end; ++y) {
        const auto* from = source.row<float>(y);
        auto* to = target.row<Sample>(y);
        for (int x = 0; x < target.shape.width; ++x, from += 4) {
          const std::array<double, 4> levels = levels_of({share(from[0]), share(from[1]), share(from[2])});
          to = std::transform(levels.begin(), levels.begin() + colors, to, to_sample<Sample, double>);
          *to++ = to_sample<Sample>(share(from[3]) * opacity * kWhite<Sample>);
        }
      }
    });
  };
}

void add_blend(GraphBuilder& builder, Value picture, Value mark) {
  using enum Opcode;
  const PixelFormat format = builder.format_of(picture);
  const int colors = format.color.model_channels();
  Assembler code(builder);
  const int white = code.number(static_cast<float>(white_of(format.type)));
  const int cover = code.step(divide, {code.load(mark, colors), white});
  const auto over = [&](int top, int channel, int share) {
    const int under = code.load(picture, channel);
    const int between =
        code.step(add, {under, code.step(multiply, {share, code.step(subtract, {top, under})})});
    return code.step(
        select, {cover, code.step(select, {code.step(less, {share, code.number(1)}), between, top}), under});
  };
  std::vector<int> results(static_cast<std::size_t>(format.channels()));
  int share = cover;
  if (format.has_alpha()) {
    const int opaque = code.number(static_cast<float>(builder.meaning().white_level(format.type)));
    results.back() = over(opaque, format.channels() - 1, cover);
    if (!builder.meaning().is_premultiplied)
      share = code.step(divide, {code.step(multiply, {cover, opaque}), results.back()});
  }
  for (int c = 0; c < format.color_channels(); ++c)
    results.begin()[c] = c < colors ? over(code.load(mark, c), c, share) : code.load(picture, c);
  code.finish(results, format, picture, true);
}

}  // namespace

Region region_of(const GraphBuilder& builder, const Watermark& mark) {
  const Size picture = builder.shape().size();
  const auto pixels = [&](Length length) {
    return static_cast<int>(
        std::min<double>(std::round(length.is_percent ? length.value / 100 * picture.width : length.value),
                         limits::kImageSide));
  };
  // It shrinks further if it would not fit, and on a very flat picture so does its margin.
  const int margin = std::min(pixels(mark.margin), std::min(picture.width, picture.height) / 4);
  const Size size = resized(mark.image.shape.size(),
                            {std::clamp(pixels(mark.width), 1, picture.width), picture.height}, false);
  return anchored(builder, size, picture, mark.anchor.value_or(Anchor::southeast), margin);
}

void lower_overlay(GraphBuilder& builder, const Watermark& mark) {
  if (builder.meaning().kind >= Meaning::Kind::classes)
    throw RunError("keeps its samples as classes, on which no picture can be laid",
                   Hint::caused_by_keeping_indices);
  if (mark.image.shape.format.has_many_channels())
    throw RunError("{} has {}, and a watermark must be a picture", mark.image.label,
                   name_of(mark.image.shape.format.color));
  const Value picture = builder.result();
  const Shape shape = builder.shape();
  const Region region = region_of(builder, mark);
  add_as_srgb(builder, mark.image);
  add_resizing(builder, region.size(), ResizeKernel::lanczos, true);
  const auto is_bottom_up = [](const Meaning& meaning) {
    return meaning.grid.row_order == RowOrder::bottom_up;
  };
  if (is_bottom_up(builder.meaning()) != is_bottom_up(mark.image.facts.meaning))
    builder.add(Turn{{.reverses_rows = true}, region.size()}, builder.type());
  const PixelFormat format{shape.format.type, {shape.format.color.model_channels() + 1}};
  builder.add(
      Recolor{recoloring_to(builder.meaning(), shape.format, mark.opacity), "the colours to the picture's"},
      format);
  add_blend(builder, picture,
            builder.add(Pad{shape.size(), region, std::vector<std::byte>(format.pixel_bytes())}, format));
}

}  // namespace imgfilt
