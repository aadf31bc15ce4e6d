// The Gaussian, and the filters that are made with it.

#include "core/base/limits.h"
#include "core/filters/channels.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"
#include "core/filters/quantize.h"
#include "core/filters/valid_samples.h"
#include "core/filters/wide_gaussian.h"

namespace imgfilt {
namespace {

/// The weights along each axis, from the centre outwards.
struct Blur {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> z{1};
  Sigmas sigmas{};  // 0 unless the weights are those of a Gaussian

  bool is_flat() const { return z.size() == 1; }
  bool suits_fixed_point() const { return x == y || is_wide_gaussian(x) || is_wide_gaussian(y); }
};

Blur gaussian_for(SampleType type, Sigmas sigmas) {
  const auto along = [&](double sigma) {
    if (sigma == 0) return std::vector<double>{1};
    return gaussian_weights(sigma, static_cast<int>(std::ceil((type == SampleType::u8 ? 3 : 4) * sigma)));
  };
  return {along(sigmas[0]), along(sigmas[1]), along(sigmas[2]), sigmas};
}

Value add_smooth(GraphBuilder& builder, const Blur& blur, bool centred, SampleType output) {
  const auto along = [&](Axis axis, const std::vector<double>& from_centre) {
    std::vector<float> weights(from_centre.begin(), from_centre.end());
    // A weight of 0 would turn a neighbouring infinity into NaN.
    while (weights.back() == 0) weights.pop_back();
    return Smooth{axis, weights, centred};
  };
  if (blur.z != std::vector<double>{1}) {
    // Slices go first, so that those which the runner keeps have the input's narrow type.
    const Smooth smooth = along(Axis::x, blur.z);
    std::vector<Value> slices;
    for (int dz = -smooth.radius(); dz <= smooth.radius(); ++dz)
      slices.push_back(builder.slice_of(builder.result(), dz));
    builder.add_node(Across{Across::Kind::smooth, static_cast<int>(slices.size()), smooth},
                     {SampleType::f32, builder.format().color}, slices);
  }
  if (const auto wide = wide_gaussian(Axis::y, blur.sigmas[1], blur.y, centred)) {
    builder.add(*wide, SampleType::f32);
  } else {
    if (builder.type() == SampleType::u8) builder.hold_as(SampleType::f32);
    builder.add(along(Axis::y, blur.y), SampleType::f32);
  }
  if (const auto wide = wide_gaussian(Axis::x, blur.sigmas[0], blur.x, centred))
    return builder.add(*wide, output);
  builder.add(along(Axis::x, blur.x), output == SampleType::u8 ? SampleType::f32 : output);
  return builder.hold_as(output);
}

/// Like `add_smooth`, for weights that sum to 1. Voids are left out of the mean.
Value add_mean(GraphBuilder& builder, const Blur& blur, bool centred, SampleType output) {
  if (!builder.voids()) return add_smooth(builder, blur, centred, output);
  add_valid_mean(
      builder, [&] { return add_smooth(builder, blur, centred, SampleType::f32); }, output);
  return builder.result();
}

/// Blurs u8 that has voids in floats, since the fixed-point blur cannot leave them out. Returns the mask of
/// the samples that are near a void.
Value add_mean_of_bytes(GraphBuilder& builder, const Blur& blur, SampleType output) {
  return add_valid_mean(
      builder, [&] { return add_smooth(builder, blur, false, SampleType::f32); }, output);
}

/// The output is u8 levels, or u16 in units of `1 / fixed.fine_level` of a level.
void add_fixed_gaussian(GraphBuilder& builder, const FixedGaussian& fixed, SampleType output) {
  Kernel first = Kernel::centred(static_cast<int>(fixed.across.size()), 1, fixed.across);
  Kernel second = Kernel::centred(1, static_cast<int>(fixed.down.size()), fixed.down);
  // The first pass reads u8, which takes half as many loads as u16. For a narrow Gaussian that saves most in
  // the horizontal pass, whose loads are unaligned. For a wide one it saves most in the vertical pass, whose
  // rows are not in the cache.
  if (fixed.is_wide) std::swap(first, second);
  // The divisor is large, so rounding it costs under a tenth of a fine unit, and flat areas stay flat.
  first.divisor = std::round(first.sum() / fixed.fine_level);
  second.divisor = second.sum() * (output == SampleType::u8 ? fixed.fine_level : 1);
  builder.add(first.as_convolve(), SampleType::u16);
  builder.add(second.as_convolve(), output);
}

void add_weighted_gaussian(GraphBuilder& builder, const Blur& blur) {
  const SampleType type = builder.type();
  const Value straight = builder.result();
  builder.add(Premultiply{}, SampleType::f32);
  // Floats need centred sums to keep flat areas exactly flat. For integers the final rounding does that.
  add_smooth(builder, blur, !is_integer(type), SampleType::f32);
  builder.add(Unpremultiply{}, type, straight);
}

/// How strongly to sharpen, and the least detail to sharpen, in levels.
struct Unsharp {
  float amount;
  float threshold;
};

/// Sharpens an image. The builder's result times `blur_scale` is its blur.
Value add_sharpened(GraphBuilder& builder, Value image, const Unsharp& unsharp, double blur_scale = 1) {
  const std::string sharpened = fmt::format("image + {} * detail", unsharp.amount);
  return add_expression(
      builder,
      fmt::format("detail = image - v * {}; {}", static_cast<float>(blur_scale),
                  std::isnormal(unsharp.threshold)
                      ? fmt::format("abs(detail) < {} ? image : {}", unsharp.threshold, sharpened)
                      : sharpened),
      builder.format_of(image).type, {{"image", image}});
}

/// The blur is not rounded to whole levels, because a large amount would magnify that into bands.
void add_unsharp_of_bytes(GraphBuilder& builder, const Blur& blur, const Unsharp& unsharp) {
  const Value sharp = builder.result();
  const std::vector<std::int16_t> weights = fixed_smooth_weights(blur.x);
  // The amount also magnifies the rounding of each term of a FixedSmooth. Up to this product of the two, that
  // stays under a quarter of a level.
  constexpr float kMostMagnifiedTerms = 20;
  if (blur.x != blur.y || weights.empty() ||
      std::fabs(unsharp.amount) * static_cast<float>(weights.size()) > kMostMagnifiedTerms) {
    const FixedGaussian fixed = fixed_point_gaussian(blur.x, blur.y);
    add_fixed_gaussian(builder, fixed, SampleType::u16);
    return void(add_sharpened(builder, sharp, unsharp, 1 / fixed.fine_level));
  }
  builder.add(FixedSmooth{Axis::x, weights}, SampleType::u16);
  builder.add(FixedSmooth{Axis::y, weights}, SampleType::u16);
  builder.add(
      FixedUnsharp{static_cast<std::int16_t>(std::lround(unsharp.amount * FixedUnsharp::kWholeAmount)),
                   static_cast<std::int16_t>(
                       std::ceil(std::min(unsharp.threshold, 256.0F) * FixedSmooth::kFineLevel))},
      SampleType::u8, sharp);
}

/// Integers go through f32, so that the blur keeps its fraction of a level.
void add_visible_unsharp(GraphBuilder& builder, const Blur& blur, const Unsharp& unsharp) {
  const SampleType type = builder.type();
  const Value sharp = builder.hold_as(SampleType::f32);
  add_weighted_gaussian(builder, blur);
  add_sharpened(builder, sharp, unsharp);
  builder.hold_as(type);
}

/// Blurs every channel alike, alpha included.
void add_plain_gaussian(GraphBuilder& builder, const Blur& blur) {
  const SampleType type = builder.type();
  // An axis that is left alone gets the largest weight that there is, which is a hundredth of a level short
  // of 1.
  const auto fixed_weights = [](const std::vector<double>& along) {
    return along.size() == 1 ? std::vector<std::int16_t>{INT16_MAX} : fixed_smooth_weights(along);
  };
  const std::vector<std::int16_t> across = fixed_weights(blur.x);
  const std::vector<std::int16_t> down = fixed_weights(blur.y);
  const bool has_short_weights = !across.empty() && !down.empty();
  if (type != SampleType::u8 || !blur.is_flat() || (!has_short_weights && !blur.suits_fixed_point()))
    return void(add_mean(builder, blur, !is_integer(type), type));
  const auto add_fixed = [&] {
    if (!has_short_weights) return add_fixed_gaussian(builder, fixed_point_gaussian(blur.x, blur.y), type);
    builder.add(FixedSmooth{Axis::x, across}, SampleType::u16);
    builder.add(FixedSmooth{Axis::y, down}, type);
  };
  const Value input = builder.result();
  builder.voids() ? add_plain_elsewhere(builder, add_mean_of_bytes(builder, blur, type), input, add_fixed)
                  : add_fixed();
}

/// Applies the range mode to a result in floats, and converts it to the source's type.
void add_range(GraphBuilder& builder, SampleType type) {
  const RangeMode range = builder.settings().range;
  if (is_integer(type) || range != RangeMode::clip)
    builder.add_scaling(builder.with_range({}), range == RangeMode::fit ? SampleType::f32 : type);
  builder.finish_range();
}

/// The input for several blurs, converted to floats once. A 3D blur keeps the narrow type, since the runner
/// holds several slices of it.
Value floats_for(GraphBuilder& builder, bool is_flat) {
  return is_flat ? builder.hold_as(SampleType::f32) : builder.result();
}

}  // namespace

void lower_gaussian(GraphBuilder& builder, Sigmas sigmas) {
  const Blur blur = gaussian_for(builder.type(), sigmas);
  if (builder.choose_alpha(AlphaMode::weight) == AlphaMode::weight)
    return add_weighted_gaussian(builder, blur);
  add_plain_gaussian(builder, blur);
}

void lower_unsharp(GraphBuilder& builder, Sigmas sigmas, double amount, Tone threshold) {
  const SampleType type = builder.type();
  const Value sharp = builder.result();
  const Blur blur = gaussian_for(type, sigmas);
  const AlphaMode alpha = builder.choose_alpha(AlphaMode::keep);
  const Unsharp unsharp{static_cast<float>(amount),
                        static_cast<float>(builder.fraction_of(threshold) * white_of(type))};
  if (builder.hides_transparent_color()) return add_visible_unsharp(builder, blur, unsharp);
  if (alpha == AlphaMode::weight) {
    add_weighted_gaussian(builder, blur);
    return void(add_sharpened(builder, sharp, unsharp));
  }
  if (type != SampleType::u8 || !blur.is_flat() || !blur.suits_fixed_point()) {
    add_mean(builder, blur, true, SampleType::f32);
    return void(add_sharpened(builder, sharp, unsharp));
  }
  const auto add_fixed = [&] { add_unsharp_of_bytes(builder, blur, unsharp); };
  if (!builder.voids()) return add_fixed();
  const Value near = add_mean_of_bytes(builder, blur, SampleType::f32);
  add_sharpened(builder, sharp, unsharp);
  add_plain_elsewhere(builder, near, sharp, add_fixed);
}

void lower_difference_of_gaussians(GraphBuilder& builder, Sigmas first, Sigmas second) {
  const SampleType type = builder.type();
  builder.choose_alpha(AlphaMode::keep);
  builder.skip_transparent();
  const Value input = floats_for(builder, first[2] == 0 || second[2] == 0);
  const Value other = add_mean(builder, gaussian_for(type, second), true, SampleType::f32);
  builder.resume_from(input);
  add_mean(builder, gaussian_for(type, first), true, SampleType::f32);
  add_expression(builder, "v - other", SampleType::f32, {{"other", other}});
  add_range(builder, type);
}

void lower_laplacian_of_gaussian(GraphBuilder& builder, Sigmas sigmas) {
  const SampleType type = builder.type();
  builder.choose_alpha(AlphaMode::keep);
  const auto reach = static_cast<int>(std::lround(4 * std::max(sigmas[0], sigmas[1])));
  fill_transparent(builder, {reach, reach});
  const Value input = floats_for(builder, sigmas[2] == 0);
  // SciPy rounds its radius to the nearest, and differentiates the sampled Gaussian.
  const auto bell = [](double sigma) {
    return sigma == 0 ? std::vector<double>{1}
                      : gaussian_weights(sigma, static_cast<int>(std::lround(4 * sigma)));
  };
  std::optional<Value> sum;
  for (std::size_t axis = 0; axis < sigmas.size(); ++axis) {
    if (sigmas[axis] == 0) continue;
    Blur blur{bell(sigmas[0]), bell(sigmas[1]), bell(sigmas[2])};
    std::vector<double>& curvature = axis == 0 ? blur.x : axis == 1 ? blur.y : blur.z;
    for (double x = 0; double& weight : curvature) weight *= std::pow(x++ / sigmas[axis], 2) - 1;
    builder.resume_from(input);
    add_smooth(builder, blur, false, SampleType::f32);
    sum = sum ? add_expression(builder, "sum + v", SampleType::f32, {{"sum", *sum}}) : builder.result();
  }
  add_range(builder, type);
}

void lower_flatten(GraphBuilder& builder, double sigma) {
  const SampleType type = builder.type();
  builder.choose_alpha(AlphaMode::keep);
  // Alpha is kept, so its channel is free to sum the weights of the visible pixels. But it cannot count those
  // of a zero border.
  const bool hides_color = builder.hides_transparent_color() && builder.settings().border != Border::zero;
  if (hides_color)
    builder.add(HideColor{}, type);
  else
    builder.skip_transparent();
  // Uncentred sums keep their relative accuracy in dark areas, where the quotient magnifies any error.
  Value blur = add_mean(builder, gaussian_for(type, {sigma, sigma}), false, SampleType::f32);
  if (hides_color) blur = builder.add(Unpremultiply{}, SampleType::f32, blur);
  const auto flatten = [&](Assembler& code, int channel, int mean) {
    const int light = code.load(blur, channel);
    const int ratio = code.step(Opcode::divide, {code.load(builder.source(), channel), light});
    return code.step(Opcode::select, {light, code.step(Opcode::multiply, {ratio, mean}), code.number(0)});
  };
  add_by_channel(builder, {PendingStatistic::Kind::channel_means}, builder.source(), type, flatten);
}

void lower_canny(GraphBuilder& builder, double sigma, Tone given_low, Tone given_high) {
  if (given_low.is_typed && given_high.is_typed && given_low.value > given_high.value)
    throw UsageError("low is {}, and may not be above high, which is {}", given_low.value, given_high.value);
  // `auto` for either threshold stands for both.
  given_low.is_auto = given_high.is_auto = given_low.is_auto || given_high.is_auto;
  if (builder.format().color.model == Color::Model::gray && lower_bands_apart(builder, given_high)) return;
  const std::vector<double> tones = tones_from_range(builder, {given_low, given_high});
  const double scale = bring_to_usual_scale(builder, tones[1]);
  // A threshold that was left out gives way to one that was typed.
  const double high = scale * (given_low.is_typed ? std::max(tones[0], tones[1]) : tones[1]);
  const double low = std::min(scale * tones[0], high);
  const SampleType type = builder.type();
  lower_gray(builder);
  builder.begin_step();
  if (sigma > 0 && builder.hides_transparent_color()) {
    add_weighted_gaussian(builder, gaussian_for(type, {sigma, sigma}));
  } else if (sigma > 0) {
    add_plain_gaussian(builder, gaussian_for(type, {sigma, sigma}));
  }
  if (sigma == 0) fill_transparent(builder, {2, 2});
  const auto squared = [&](double fraction) {
    const double square = std::pow(fraction * white_of(type), 2);
    return static_cast<float>(is_integer(type) ? std::floor(square) : square);
  };
  constexpr Span kEverywhere{std::numeric_limits<int>::min() / 4, std::numeric_limits<int>::max() / 4};
  const Region image = builder.settings().border == Border::wrap
                           ? Region{kEverywhere, kEverywhere}
                           : Region{{0, builder.shape().width}, {0, builder.shape().height}};
  builder.add(EdgeCandidates{squared(low), squared(high), image}, type);
  builder.fill_voids(0);
  // Edges of the alpha channel are of no use, so it is kept under every alpha mode.
  if (builder.format().has_alpha()) builder.add(KeepAlpha{}, type, builder.source());
  // An edge in a transparent area must not lead on to a visible one.
  if (builder.hides_transparent_color()) {
    builder.add(HideColor{}, type);
    builder.add(KeepAlpha{}, type, builder.source());
  }
  builder.add(Hysteresis{}, type);
}

void lower_deconvolve(GraphBuilder& builder, const Spread& spread, int iterations) {
  const auto* kernel = std::get_if<Kernel>(&spread);
  const Sigmas sigmas = kernel != nullptr ? Sigmas{} : std::get<Sigmas>(spread);
  if (kernel != nullptr && (std::ranges::min(kernel->weights) < 0 || kernel->sum() <= 0))
    throw UsageError("a point spread function needs a weight above 0, and none below");
  const Halo halo = kernel != nullptr ? kernel->as_convolve().halo()
                                      : Halo{static_cast<int>(std::ceil(4 * std::ranges::max(sigmas)))};
  if (const int radius = std::max(halo.x, halo.y); radius * iterations > limits::kIterationsTimesRadius)
    throw UsageError("{} iterations times a radius of {} are past the limit of {}", iterations, radius,
                     limits::kIterationsTimesRadius);
  const SampleType type = builder.type();
  const auto add_spread = [&](bool mirrored) {
    if (kernel == nullptr) return void(add_mean(builder, gaussian_for(type, sigmas), false, SampleType::f32));
    Convolve op = (mirrored != builder.settings().flip ? kernel->flipped() : *kernel).as_convolve();
    op.scaling = {.divisor = kernel->sum()};
    const auto blur = [&] { return builder.add(op, SampleType::f32); };
    builder.voids() ? add_valid_mean(builder, blur, SampleType::f32) : blur();
  };
  builder.choose_alpha(AlphaMode::keep);
  fill_transparent(builder, {halo.x, std::max(halo.x, halo.y)});
  const Value observed = builder.hold_as(SampleType::f32);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const Value estimate = builder.result();
    add_spread(false);
    add_expression(builder, "v == 0 ? 0 : observed / v", SampleType::f32, {{"observed", observed}});
    add_spread(true);
    add_expression(builder, "v * estimate", SampleType::f32, {{"estimate", estimate}});
  }
  builder.hold_as(type);
}

}  // namespace imgfilt
