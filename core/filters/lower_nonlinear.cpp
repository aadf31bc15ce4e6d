// Rank filters and pointwise filters.

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/filters/channels.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"
#include "core/filters/valid_samples.h"

namespace imgfilt {
namespace {

/// The level with which to compare samples: a sample is above the fraction of white exactly if it is above
/// this level.
double level_for(SampleType type, double fraction) {
  // 0.2 of 255 must give 51, even if the floating-point product is a little below it.
  constexpr double kProductError = 1e-9;
  return is_integer(type) ? std::floor(std::clamp(fraction, -1.0, 2.0) * white_of(type) + kProductError)
                          : fraction;
}

Value add_flat_extremum(GraphBuilder& builder, const Window& window, bool greatest) {
  const SampleType type = builder.type();
  const auto [rx, ry] = window.halo();
  if (!window.is_rectangle())
    return builder.add(Fold(window, greatest ? Fold::Kind::greatest : Fold::Kind::least), type);
  if (rx == 1 && ry == 1) return builder.add(Extremum{3, 3, greatest}, type);
  if (ry > 0) builder.add(Extremum{1, 2 * ry + 1, greatest}, type);
  if (rx > 0) builder.add(Extremum{2 * rx + 1, 1, greatest}, type);
  return builder.result();
}

/// Adds an operation that picks one sample of the window, and leaves out those that equal the nodata value
/// that it is given.
void add_choice_among_valid(GraphBuilder& builder, const Window3d& window,
                            const std::function<OperationOrDirective(std::optional<float> nodata)>& make) {
  builder.choose_alpha(AlphaMode::keep);
  const SampleType type = builder.type();
  const bool skips_transparent = builder.skip_transparent();
  const std::optional<Value> voids = builder.voids();
  if (skips_transparent) {
    builder.hold_as(SampleType::f32);
    builder.add(MarkVoids{NAN, NAN}, SampleType::f32, voids);
  }
  const std::optional<float> nodata = skips_transparent ? NAN : voids ? builder.nodata() : std::nullopt;
  if (nodata == 0 && builder.settings().border == Border::zero) builder.forbid_shortcut();
  std::vector<Value> slices;
  for (int dz = -window.radius(); dz <= window.radius(); ++dz)
    slices.push_back(builder.slice_of(builder.result(), dz));
  builder.add_node(make(nodata), builder.format(), slices);
  builder.hold_as(type);
  declare_valid_window(builder, voids, window);
}

void add_gray(GraphBuilder& builder) {
  const Color color = builder.format().color;
  const Color gray{color.channels - color.model_channels() + 1, Color::Model::gray, color.has_alpha};
  if (!builder.format().has_many_channels()) return void(builder.add(Gray{}, {builder.type(), gray}));
  const Value source = builder.result();
  add_channels(builder, {{source, 0}, {source, 1}, {source, 2}}, Color::rgb);
  std::vector<Channel> channels{{builder.add(Gray{}, {builder.type(), Color::gray})}};
  for (int c = 3; c < color.channels; ++c) channels.push_back({source, c});
  add_channels(builder, channels, gray);
}

}  // namespace

// A rank filter picks a sample and has no sum to weight, so `weight` filters alpha as `plain` does.

void lower_percentile(GraphBuilder& builder, const Window3d& window, double percent) {
  constexpr int kMostCells = limits::kMedianSide * limits::kMedianSide;
  if (window.area() > kMostCells)
    throw UsageError("the window has {} cells; the limit is {}", window.area(), kMostCells);
  const auto cells = static_cast<int>(window.area());
  const int rank = RankAcross::rank_among(cells, percent);
  if (rank == 0 || rank == cells - 1) return lower_extremum(builder, window, rank > 0);
  add_choice_among_valid(builder, window, [&](std::optional<float> nodata) -> OperationOrDirective {
    if (!nodata && window.radius() == 0) return Rank{window.layers[0], rank};
    return RankAcross{window.layers, percent, nodata};
  });
}

void lower_majority(GraphBuilder& builder, const Window3d& window) {
  constexpr int kMostCells = limits::kMajoritySide * limits::kMajoritySide;
  if (window.area() > kMostCells)
    throw UsageError("the window has {} cells; the limit is {}", window.area(), kMostCells);
  builder.meaning().grid.has_picked_overviews = true;  // a mean of classes would be no class
  add_choice_among_valid(builder, window, [&](std::optional<float> nodata) {
    return Majority{window.layers, nodata};
  });
}

void lower_outliers(GraphBuilder& builder, const Window3d& window, Tone given) {
  if (lower_bands_apart(builder, given)) return;
  const double threshold = tone_from_noise(builder, given, 5);
  const SampleType type = builder.type();
  lower_percentile(builder, window, 50);
  const auto level =
      static_cast<float>(level_for(type, is_integer(type) ? std::min(threshold, 1.0) : threshold));
  add_expression(builder, fmt::format("abs(v - was) > {} ? v : was", std::isnormal(level) ? level : 0), type,
                 {{"was", builder.source()}});
}

void lower_extremum(GraphBuilder& builder, const Window3d& window, bool greatest) {
  if (window.area() == 1 && window.has_centre()) return;
  const SampleType type = builder.type();
  const Across::Kind kind = greatest ? Across::Kind::greatest : Across::Kind::least;
  builder.choose_alpha(AlphaMode::keep);
  builder.skip_transparent();
  // Voids are filled with a value that can never be the extremum.
  const std::optional<Value> voids = builder.voids();
  builder.fill_voids(is_integer(type) ? static_cast<float>(greatest ? 0 : white_of(type))
                     : greatest       ? -INFINITY
                                      : NAN);
  std::vector<Value> parts;
  for (const auto& [flat, slices] : layers_of(builder, window)) {
    builder.add_across(kind, slices, type);
    parts.push_back(add_flat_extremum(builder, flat, greatest));
  }
  builder.add_across(kind, parts, type);
  declare_valid_window(builder, voids, window);
}

void lower_gray(GraphBuilder& builder) {
  // The kernel's own formula for inks knows neither a profile nor any white but that of the type.
  const Meaning& meaning = builder.meaning();
  if (meaning.color_space.source == ColorSpace::Source::profile || meaning.full_scale)
    apply_color_tables(builder);
  add_luma(builder);
}

void add_luma(GraphBuilder& builder) {
  const Color color = builder.format().color;
  if (color.model == Color::Model::gray) return;
  std::optional<Value> voids = builder.voids();
  add_gray(builder);
  if (!voids) return;
  const Value gray = builder.result();
  std::vector<Channel> channels{{add_void_pixels(builder, *voids, color.model_channels())}};
  for (int c = color.model_channels(); c < color.channels; ++c) channels.push_back({*voids, c});
  voids = add_channels(builder, channels, builder.format().color);
  builder.resume_from(gray);
  builder.declare_voids(voids);
}

void lower_threshold(GraphBuilder& builder, Tone tone) {
  if (lower_bands_apart(builder, tone)) return;
  const double fraction = tones_from_range(builder, {tone}, true)[0];
  builder.choose_pointwise_alpha();
  Assembler code(builder);
  const int level = code.number(static_cast<float>(level_for(builder.type(), fraction)));
  const int is_above =
      code.step(Opcode::less, {level, code.load(builder.result(), Instruction::kOwnChannel)});
  const int white = code.number(static_cast<float>(white_of(builder.type())));
  code.finish({code.step(Opcode::select, {is_above, white, code.number(0)})}, builder.format(),
              builder.result(), false);
}

void lower_type(GraphBuilder& builder, SampleType type) {
  Meaning& meaning = builder.meaning();
  meaning.needs_floats = false;
  if (!meaning.converted_from) meaning.converted_from = builder.type();
  // Eight bits have none to spare for levels above a declared white.
  const double white =
      type == SampleType::u8 ? meaning.white.value_or(white_of(builder.type())) : white_of(builder.type());
  meaning.rescale(white, white_of(type));
  if (white == white_of(builder.type())) return add_conversion(builder, type);
  builder.add(Convolve{.weights = {white_of(type)}, .scaling = {.divisor = white}}, type);
}

void lower_unscale(GraphBuilder& builder) {
  Meaning& meaning = builder.meaning();
  const PixelFormat format = builder.format();
  const Value source = builder.result();
  Assembler code(builder);
  std::vector<int> results;
  const bool are_channels_alike = meaning.calibrations.size() == 1 && !format.has_alpha();
  for (int c = 0; c < (are_channels_alike ? 1 : format.channels()); ++c) {
    const auto& [scale, offset, unit, weight] = meaning.calibrations[c];
    if (!weight && builder.settings().frame.meaning.calibrations != Calibrations())
      throw RunError("an earlier filter has changed its units, so put unscale first");
    const bool is_alpha = c == format.color_channels();
    const int sample = code.load(source, are_channels_alike ? Instruction::kOwnChannel : c);
    const int scaled =
        code.step(Opcode::multiply,
                  {sample, code.number(static_cast<float>(is_alpha ? 1 / white_of(format.type) : scale))});
    results.push_back(code.step(
        Opcode::add, {scaled, code.number(static_cast<float>(is_alpha ? 0 : weight.value_or(0) * offset))}));
  }
  code.finish(results, {SampleType::f32, format.color}, source, false);
  builder.choose_nodata(NAN);
  meaning.calibrations = meaning.calibrations.changed([](Calibration& channel) {
    channel = {1, 0, channel.unit, channel.weight};
  });
  meaning.white = meaning.full_scale = std::nullopt;
  meaning.converted_from.reset();
  meaning.is_unscaled = true;
}

void add_conversion(GraphBuilder& builder, SampleType type) {
  if (type == builder.type()) return;
  const double from = white_of(builder.type());
  const double to = white_of(type);
  // 1, 255 and 65535 each divide the next, so the weight or the divisor is a whole number.
  builder.add(
      Convolve{.weights = {std::max(to / from, 1.0)}, .scaling = {.divisor = std::max(from / to, 1.0)}},
      type);
}

}  // namespace imgfilt
