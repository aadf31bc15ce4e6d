// The filters that adapt to what a window holds: its variance, or how alike its pixels are.

#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"
#include "core/filters/valid_samples.h"

namespace imgfilt {
namespace {

/// Makes the window's sums the result, and returns the sums of its squares.
Value add_moments(GraphBuilder& builder, const Window3d& window, SampleType sums = SampleType::f64) {
  const SampleType type = builder.type();
  const std::optional<Value> voids = builder.voids();
  const Value samples = builder.fill_voids(0);
  builder.add(Square{}, type == SampleType::u8    ? SampleType::u16
                        : type == SampleType::u16 ? SampleType::i32
                                                  : SampleType::f64);
  if (type == SampleType::u16) builder.declare_bounds({-0x1p30, 0});
  const Value squares = add_valid_sums(builder, voids, window, 1, sums);
  builder.resume_from(samples);
  add_valid_sums(builder, voids, window, 1, sums);
  return squares;
}

Moments moments_for(SampleType type, const Window3d& window) {
  return {window.area(), type == SampleType::u16 ? Square::kCentre<std::uint16_t> : 0.0};
}

/// Decides which channels a denoiser filters. It has weights of its own, so the mode `weight` acts as `auto`
/// does: alpha is kept, and transparent pixels are skipped.
SimilarityMean choose_channels(GraphBuilder& builder, int radius) {
  const PixelFormat format = builder.format();
  const bool is_weighted = builder.settings().alpha == AlphaMode::weight;
  if (!format.has_alpha() || builder.settings().alpha == AlphaMode::plain) return {radius, format.channels()};
  return {radius, format.color_channels(),
          builder.hides_transparent_color() || (is_weighted && !builder.meaning().is_premultiplied)};
}

/// Adds `op`, or where possible the faster form that `add_picture` adds, which cannot handle many channels.
void add_similarity_mean(GraphBuilder& builder, const BandMean& op,
                         const std::function<void(const SimilarityMean&)>& add_picture) {
  const PixelFormat format = builder.format();
  const Value input = builder.result();
  const std::optional<Value> voids = builder.voids();
  const auto add_general = [&] {
    builder.add(op, SampleType::f32);
    builder.hold_as(format.type);
  };
  const auto add_plain = [&] {
    if (!format.has_many_channels()) return add_picture(op);
    builder.hold_as(SampleType::f32);
    add_general();
  };
  if (!voids) return add_plain();
  // The faster form knows a void by its value, so it would take the valid zeros of a border for voids.
  const bool has_void_border = builder.nodata() == 0 && builder.settings().border == Border::zero;
  if (!format.has_many_channels() && !op.skips_transparent && !has_void_border) {
    add_picture({op.radius, op.channels, false, true, builder.nodata().value()});
    return builder.declare_voids(voids);
  }
  builder.add(ReplaceVoids{builder.nodata().value(), NAN}, SampleType::f32);
  add_general();
  builder.declare_voids(voids);
  if (format.has_many_channels()) return;
  const Value valid = builder.result();
  builder.resume_from(add_void_pixels(builder, *voids, op.channels));
  builder.declare_voids(std::nullopt);
  lower_extremum(builder, Window::centred(2 * op.halo().x + 1, 2 * op.halo().y + 1), true);
  const Value near = builder.result();
  builder.resume_from(valid);
  add_plain_elsewhere(builder, near, input, add_plain);
}

void undo_scale(GraphBuilder& builder, double scale) {
  if (scale != 1) builder.add_scaling({.divisor = scale}, builder.type());
}

}  // namespace

void lower_deviation(GraphBuilder& builder, const Window3d& window) {
  const SampleType type = builder.type();
  builder.choose_alpha(AlphaMode::keep);
  builder.skip_transparent();
  const Value squares = add_moments(builder, window);
  builder.add(Deviation{moments_for(type, window)}, type, squares);
}

void lower_sauvola(GraphBuilder& builder, Sides sides, double k, bool is_auto) {
  if (lower_bands_apart(builder, {.is_auto = is_auto})) return;
  const Window window = Window::centred(sides.width, sides.height);
  const SampleType type = builder.type();
  builder.choose_alpha(AlphaMode::keep);
  const double cells = window.area();
  const auto [black, white] = black_and_white_of(builder, is_auto);
  builder.skip_transparent();
  const double slope = 2 * k / (white - black);
  // For u8, f32 holds the variance closely enough wherever the threshold is near a sample.
  const bool is_narrow =
      type == SampleType::u8 && cells * 255 * 255 <= std::numeric_limits<std::int32_t>::max();
  const Value squares = add_moments(builder, window, is_narrow ? SampleType::i32 : SampleType::f64);
  std::vector<NamedValue> values{{"sum", builder.result()}, {"squares", squares}};
  std::string deviation =
      fmt::format("sqrt(abs({} * squares - sum * sum)) * {}", cells, static_cast<float>(slope / cells));
  if (!is_narrow) {
    values[1] = {"deviation", builder.add(Deviation{moments_for(type, window)}, SampleType::f32, squares)};
    builder.resume_from(values[0].value);
    values[0].value = builder.hold_as(SampleType::f32);
    deviation = fmt::format("deviation * {}", static_cast<float>(slope));
  }
  builder.resume_from(builder.source());
  add_expression(
      builder,
      black == 0
          ? fmt::format("v * {} > sum * ({} + {}) ? white : 0", cells, static_cast<float>(1 - k), deviation)
          : fmt::format("black = {3}; (v - black) * {0} > (sum - black * {0}) * ({1} + {2}) ? white : 0",
                        cells, static_cast<float>(1 - k), deviation, static_cast<float>(black)),
      type, values);
}

void lower_guided(GraphBuilder& builder, Sides sides, Tone given) {
  if (lower_bands_apart(builder, given)) return;
  const double tone = tone_from_noise(builder, given, 2.6);
  const Window window = Window::centred(sides.width, sides.height);
  const SampleType type = builder.type();
  const SimilarityMean treatment = choose_channels(builder, 0);
  if (treatment.skips_transparent) builder.add(HideColor{}, type);
  const Value squares = add_moments(builder, window);
  const Value sums = builder.result();

  // For integers the fits are in fixed point, so that their means cost the same at every size.
  const auto add_mean_fit = [&](bool is_offset) {
    const double largest = type == SampleType::u8 ? 65535 : 0x1p24;
    const double unit = !is_integer(type) ? 1 : is_offset ? 256 : largest;
    builder.resume_from(sums);
    builder.add(GuidedFit{moments_for(type, window), std::pow(tone * white_of(type), 2),
                          treatment.skips_transparent, is_offset, unit},
                type == SampleType::u8    ? SampleType::u16
                : type == SampleType::u16 ? SampleType::i32
                                          : type,
                squares);
    if (is_integer(type)) builder.declare_bounds({0, largest});
    // Every window that holds a valid sample has a fit.
    add_window_sums(builder, window, unit * window.area(), SampleType::f32);
    builder.declare_voids(std::nullopt);
    return builder.result();
  };
  const Value gain = add_mean_fit(false);
  const Value offset = add_mean_fit(true);
  builder.resume_from(builder.source());
  add_expression(builder, "v * gain + offset", type, {{"gain", gain}, {"offset", offset}});
  if (treatment.channels < builder.format().channels()) builder.add(KeepAlpha{}, type, builder.source());
}

void lower_bilateral(GraphBuilder& builder, double sigma, Tone given) {
  // The differences of all colour channels are added up.
  double tone = tone_from_noise(builder, given, 2.6 * builder.format().color_channels());
  const double scale = bring_to_usual_scale(builder, tone);
  tone *= scale;
  const auto per_square = [](double deviation) {
    return static_cast<float>(std::max(-SimilarityWeight::kNaturalUnit / (2 * deviation * deviation), -1e30));
  };
  const BandMean op{choose_channels(builder, static_cast<int>(std::ceil(2 * sigma))), true, 0,
                    per_square(sigma), per_square(tone * white_of(builder.type()))};
  add_similarity_mean(builder, op, [&](const SimilarityMean& mean) {
    if (builder.type() != SampleType::u8 || mean.radius > FixedBilateral::kLargestRadius ||
        tone > FixedBilateral::kLargestTone)
      return void(builder.add(Bilateral{mean, op.spatial, op.tonal}, builder.type()));
    constexpr float kToFixed = -(1 << FixedBilateral::kFractionBits) / SimilarityWeight::kUnit;
    const double tonal = std::min(0x1p24 * std::sqrt(op.tonal * kToFixed), 0x1p32 - 1);
    builder.add(FixedBilateral{mean, op.spatial * kToFixed, static_cast<std::uint32_t>(tonal)},
                SampleType::u8);
  });
  undo_scale(builder, scale);
}

void lower_nlmeans(GraphBuilder& builder, Tone given, int patch, int search) {
  double strength = tone_from_noise(builder, given, 1.2);
  const double scale = bring_to_usual_scale(builder, strength);
  strength *= scale;
  NlMeans op{choose_channels(builder, search / 2), patch / 2};
  const double per_square = -SimilarityWeight::kNaturalUnit /
                            (std::pow(strength * white_of(builder.type()) * patch, 2) * op.channels);
  const BandMean general{op, false, op.patch_radius, 0,
                         static_cast<float>(std::max(per_square * patch * patch, -1e30))};
  op.per_term = static_cast<float>(per_square);
  if (builder.type() != SampleType::u8) {
    op.largest_term =
        static_cast<float>(std::bit_floor(0x7FFFFFFFU / static_cast<unsigned>(patch * patch) / 2));
    op.per_term = SimilarityWeight::kCutoff / op.largest_term;
    op.term_scale = static_cast<float>(per_square / op.per_term);
  }
  add_similarity_mean(builder, general, [&](const SimilarityMean& mean) {
    static_cast<SimilarityMean&>(op) = mean;
    builder.add(op, builder.type());
  });
  undo_scale(builder, scale);
}

}  // namespace imgfilt
