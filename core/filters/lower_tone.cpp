// Tone curves and thresholds that adapt to the image.

#include "core/filters/channels.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

using Scope = PendingStatistic::Scope;

Scope default_scope(GraphBuilder& builder) {
  return builder.meaning().is_volume() ? Scope::stack : Scope::image;
}

/// Applies CLAHE to the builder's result, which must have one channel. The levels are spread over all of u16
/// for that, unless they fill an integer type already. If `with_alpha` is given, the pixels that are
/// transparent there are not counted.
void add_equalize(GraphBuilder& builder, int tiles, double limit, Bounds levels,
                  std::optional<Value> with_alpha = {}) {
  const Shape image = builder.shape();
  const bool is_spread =
      !is_integer(image.format.type) || levels.least != 0 || levels.greatest != white_of(image.format.type);
  const double range = levels.greatest - levels.least;
  if (is_spread)
    builder.add(
        Convolve{.weights = {65535}, .scaling = {.offset = 0 - 65535 * levels.least, .divisor = range}},
        SampleType::u16);
  const Value spread = builder.mark_voids(true);
  std::optional<Value> counted;
  if (with_alpha) {
    Assembler code(builder);
    const int alpha = code.load(*with_alpha, builder.format_of(*with_alpha).channels() - 1);
    counted = code.finish({code.load(spread, 0), code.step(Opcode::less, {code.number(0), alpha})},
                          {builder.type(), Color::gray_alpha}, spread, false);
    builder.resume_from(spread);
  }
  // As in OpenCV: unless the tiles divide both sides, each side grows to the next multiple above it.
  const int extra = image.width % tiles == 0 && image.height % tiles == 0 ? 0 : 1;
  builder.add(Equalize{{tiles, {image.width / tiles + extra, image.height / tiles + extra}}, limit},
              builder.type(), counted);
  builder.await({.kind = PendingStatistic::Kind::tile_histograms, .input = counted ? 1U : 0U});
  if (is_spread)
    builder.add(Convolve{.weights = {range}, .scaling = {.offset = 65535 * levels.least, .divisor = 65535}},
                image.format.type);
}

}  // namespace

void add_color_formula(GraphBuilder& builder, std::string_view formula, SampleType output) {
  const Value source = builder.result();
  std::optional<Value> converted;
  if (builder.format().has_alpha()) {
    add_conversion(builder, output);
    converted = builder.result();
    builder.resume_from(source);
  }
  add_expression(builder, formula, output);
  if (converted) builder.add(KeepAlpha{}, output, converted);
}

void lower_normalize(GraphBuilder& builder, std::optional<Scope> scope) {
  builder.choose_pointwise_alpha();
  builder.add_stretch(builder.type(),
                      {PendingStatistic::Kind::maximum, scope.value_or(default_scope(builder))});
}

void lower_stretch(GraphBuilder& builder, double low, double high, std::optional<Scope> scope) {
  if (low >= high) throw UsageError("low is {}, and must be below high, which is {}", low, high);
  builder.choose_pointwise_alpha();
  builder.add_stretch(
      builder.type(),
      {PendingStatistic::Kind::percentiles, scope.value_or(default_scope(builder)), {low, high}});
}

void lower_levels(GraphBuilder& builder, Tone low, Tone high) {
  // Beside a level above 1, a 1 is a level too, and not white.
  const auto level_of = [&](Tone tone, Tone other) {
    return tone.value == 1 && other.value > 1 ? 1 / builder.divided_by()
                                              : builder.fraction_of(tone) * white_of(builder.type());
  };
  const double black = level_of(low, high);
  const double range = level_of(high, low) - black;
  if (low.value >= high.value)
    throw UsageError("low is {}, and must be below high, which is {}", low.value, high.value);
  if (range <= 0)
    throw RunError("levels takes {} for a fraction of white, which is above the level {}", low.value,
                   high.value);
  const double white = white_of(builder.type());
  builder.choose_pointwise_alpha();
  builder.add(Convolve{.weights = {white}, .scaling = {.offset = 0 - black * white, .divisor = range}},
              builder.type());
}

void lower_gamma(GraphBuilder& builder, double gamma) {
  if (gamma == 1) return;
  builder.choose_pointwise_alpha();
  // The curve is one of light, and CMYK counts the ink that takes light away.
  const bool is_ink = builder.format().color == Color::cmyk;
  if (is_ink) lower_invert(builder);
  builder.add(Gamma{static_cast<float>(1 / gamma)}, builder.type());
  if (is_ink) lower_invert(builder);
}

void lower_invert(GraphBuilder& builder) {
  builder.choose_pointwise_alpha();
  builder.add(Convolve{.weights = {-1}, .scaling = {.offset = white_of(builder.type())}}, builder.type());
}

void lower_otsu(GraphBuilder& builder, bool by_slice) {
  const PendingStatistic levels{PendingStatistic::Kind::otsu_levels,
                                by_slice ? Scope::image : default_scope(builder)};
  builder.choose_pointwise_alpha();
  const Value source = builder.result();
  const auto threshold = [&](Assembler& code, int channel, int level) {
    const int is_above = code.step(Opcode::less, {level, code.load(source, channel)});
    return code.step(Opcode::select,
                     {is_above, code.number(static_cast<float>(white_of(builder.type()))), code.number(0)});
  };
  add_by_channel(builder, levels, source, builder.type(), threshold);
}

void lower_clahe(GraphBuilder& builder, int tiles, double limit, bool is_auto) {
  const PixelFormat format = builder.format();
  const Value source = builder.result();
  if (format.channels() == 1)
    return add_equalize(builder, tiles, limit, black_and_white_of(builder, is_auto));
  if (format.has_extra_band())
    return for_model_and_each_band(builder, [&] { lower_clahe(builder, tiles, limit, is_auto); });
  const Bounds levels = black_and_white_of(builder, is_auto);
  const bool skips_transparent = builder.hides_transparent_color();
  add_luma(builder);
  if (builder.format().channels() > 1) add_expression(builder, "c0", format.type);
  const Value luma = builder.result();
  add_equalize(builder, tiles, limit, levels, skips_transparent ? std::optional(source) : std::nullopt);
  const Value equalized = builder.result();
  // Colour keeps its distance from grey, or as much of it as stays between black and white.
  std::string formula =
      format.color.model == Color::Model::gray ? "now"
      : format.color == Color::cmyk
          ? "more = (was - now) * white / max(white - c3, white / 255); c0 + more, c1 + more, c2 + more"
          : "over = max(r, g, b) - was; under = was - min(r, g, b);"
            "kept = min(over > top - now ? (top - now) / over : 1, under > now - black ? (now - black) / "
            "under : 1);"
            "now + (r - was) * kept, now + (g - was) * kept, now + (b - was) * kept";
  if (format.channels() % 2 == 0) formula += fmt::format(", c{}", format.channels() - 1);
  builder.resume_from(source);
  add_expression(builder,
                 fmt::format("black = {}; top = {}; {}", static_cast<float>(levels.least),
                             static_cast<float>(levels.greatest), formula),
                 format.type, {{"was", luma}, {"now", equalized}});
}

}  // namespace imgfilt
