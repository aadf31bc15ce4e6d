// The Gaussian, and the filters that are made with it.

#include "core/filters/channels.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"
#include "core/filters/quantize.h"
#include "core/filters/valid_samples.h"

namespace imgfilt {
namespace {

/// The weights along each axis, from the centre outwards.
struct Blur {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> z{1};

  bool is_flat() const { return z.size() == 1; }
  bool suits_fixed_point() const { return x == y || is_wide_gaussian(x) || is_wide_gaussian(y); }
};

Blur gaussian_for(SampleType type, Sigmas sigmas) {
  const auto along = [&](double sigma) {
    if (sigma == 0) return std::vector<double>{1};
    return gaussian_weights(sigma, static_cast<int>(std::ceil((type == SampleType::u8 ? 3 : 4) * sigma)));
  };
  return {along(sigmas[0]), along(sigmas[1]), along(sigmas[2])};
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
  if (builder.type() == SampleType::u8) builder.hold_as(SampleType::f32);
  builder.add(along(Axis::y, blur.y), SampleType::f32);
  builder.add(along(Axis::x, blur.x), output == SampleType::u8 ? SampleType::f32 : output);
  return builder.hold_as(output);
}

/// The same for weights that make a mean, which then leaves out voids.
Value add_mean(GraphBuilder& builder, const Blur& blur, bool centred, SampleType output) {
  if (!builder.voids()) return add_smooth(builder, blur, centred, output);
  add_valid_mean(
      builder, [&] { return add_smooth(builder, blur, centred, SampleType::f32); }, output);
  return builder.result();
}

/// For u8 with voids, whose plain form is in fixed point. Returns the mask of where they are near.
Value add_mean_of_bytes(GraphBuilder& builder, const Blur& blur, SampleType output) {
  return add_valid_mean(
      builder, [&] { return add_smooth(builder, blur, false, SampleType::f32); }, output);
}

/// Its output is u8 levels, or u16 in the Gaussian's finer units.
void add_fixed_gaussian(GraphBuilder& builder, const FixedGaussian& fixed, SampleType output) {
  Kernel first = Kernel::centred(static_cast<int>(fixed.across.size()), 1, fixed.across);
  Kernel second = Kernel::centred(1, static_cast<int>(fixed.down.size()), fixed.down);
  // There are half as many loads of u8 as of u16. A narrow row gains most by that, since its loads are the
  // unaligned ones. But a tall column does, since its rows are not in the cache.
  if (fixed.is_wide) std::swap(first, second);
  // So large a divisor loses under a tenth of a fine unit by rounding, so flat areas stay flat.
  first.divisor = std::round(first.sum() / fixed.fine_level);
  second.divisor = second.sum() * (output == SampleType::u8 ? fixed.fine_level : 1);
  builder.add(first.as_convolve(), SampleType::u16);
  builder.add(second.as_convolve(), output);
}

void add_weighted_gaussian(GraphBuilder& builder, const Blur& blur) {
  const SampleType type = builder.type();
  const Value straight = builder.result();
  builder.add(Premultiply{}, SampleType::f32);
  // Where the result stays in floats, no rounding to levels hides a flat area's small errors.
  add_smooth(builder, blur, !is_integer(type), SampleType::f32);
  builder.add(Unpremultiply{}, type, straight);
}

/// Integers go through f32, so that the blur keeps its fraction of a level.
void add_visible_unsharp(GraphBuilder& builder, const Blur& blur, const Unsharp& unsharp) {
  const SampleType type = builder.type();
  const Value sharp = builder.hold_as(SampleType::f32);
  add_weighted_gaussian(builder, blur);
  builder.add(unsharp, SampleType::f32, sharp);
  builder.hold_as(type);
}

/// Alpha is a channel like any other.
void add_plain_gaussian(GraphBuilder& builder, const Blur& blur) {
  const SampleType type = builder.type();
  const std::vector<std::int16_t> across = fixed_smooth_weights(blur.x);
  const std::vector<std::int16_t> down = fixed_smooth_weights(blur.y);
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

/// Brings floats that were made of the source into the range.
void add_range(GraphBuilder& builder, SampleType type) {
  const RangeMode range = builder.settings().range;
  if (is_integer(type) || range != RangeMode::clip)
    builder.add_scaling(builder.with_range({}), range == RangeMode::fit ? SampleType::f32 : type);
  builder.finish_range();
}

/// What several blurs start from. Slices are kept in their own type.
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

void lower_unsharp(GraphBuilder& builder, Sigmas sigmas, double amount, double threshold) {
  const SampleType type = builder.type();
  const Value sharp = builder.result();
  const Blur blur = gaussian_for(type, sigmas);
  const AlphaMode alpha = builder.choose_alpha(AlphaMode::keep);
  const Unsharp unsharp{static_cast<float>(amount), static_cast<float>(threshold * white_of(type))};
  if (builder.hides_transparent_color()) return add_visible_unsharp(builder, blur, unsharp);
  if (alpha == AlphaMode::weight) {
    add_weighted_gaussian(builder, blur);
    return void(builder.add(unsharp, type, sharp));
  }
  if (type != SampleType::u8) {
    add_mean(builder, blur, true, SampleType::f32);
    return void(builder.add(unsharp, type, sharp));
  }
  const auto sharpen_in_floats = [&](Value blurred) {
    builder.resume_from(sharp);
    builder.add_node(unsharp, {SampleType::f32, builder.format().color},
                     {blurred, builder.hold_as(SampleType::f32)});
    builder.hold_as(type);
  };
  if (!blur.is_flat() || !blur.suits_fixed_point())
    return sharpen_in_floats(add_mean(builder, blur, true, SampleType::f32));
  // The blur keeps its fraction of a level, which a large amount would turn into bands. Such an amount would
  // also show the roundings of a FixedSmooth, on flat areas too.
  const auto add_fixed = [&] {
    const FixedGaussian fixed = fixed_point_gaussian(blur.x, blur.y);
    add_fixed_gaussian(builder, fixed, SampleType::u16);
    builder.add(Unsharp{unsharp.amount, unsharp.threshold, static_cast<float>(1 / fixed.fine_level)}, type,
                sharp);
  };
  if (!builder.voids()) return add_fixed();
  const Value near = add_mean_of_bytes(builder, blur, SampleType::f32);
  sharpen_in_floats(builder.result());
  add_plain_elsewhere(builder, near, sharp, add_fixed);
}

void lower_difference_of_gaussians(GraphBuilder& builder, Sigmas first, Sigmas second) {
  const SampleType type = builder.type();
  builder.choose_alpha(AlphaMode::keep);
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
  // Uncentred sums keep their relative accuracy in dark areas, where the quotient magnifies any error.
  const Value blur = add_mean(builder, gaussian_for(type, {sigma, sigma}), false, SampleType::f32);
  const auto flatten = [&](Assembler& code, int channel, int mean) {
    const int light = code.load(blur, channel);
    const int ratio = code.step(Opcode::divide, {code.load(builder.source(), channel), light});
    return code.step(Opcode::select, {light, code.step(Opcode::multiply, {ratio, mean}), code.number(0)});
  };
  if (builder.format().has_many_channels())
    return add_by_channel(builder, PendingStatistic::Kind::channel_means, builder.source(), type, flatten);
  builder.add(Flatten{}, type, builder.source());
  builder.await({.kind = PendingStatistic::Kind::channel_means, .input = 1});
}

void lower_canny(GraphBuilder& builder, double sigma, double low, double high) {
  const SampleType type = builder.type();
  lower_gray(builder);
  builder.begin_step();
  if (sigma > 0 && builder.hides_transparent_color()) {
    add_weighted_gaussian(builder, gaussian_for(type, {sigma, sigma}));
  } else if (sigma > 0) {
    add_plain_gaussian(builder, gaussian_for(type, {sigma, sigma}));
  }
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
  builder.add(Hysteresis{}, type);
}

void lower_deconvolve(GraphBuilder& builder, Sigmas sigmas, const Kernel* kernel, int iterations) {
  const SampleType type = builder.type();
  const auto add_spread = [&](bool mirrored) {
    if (kernel == nullptr) return void(add_mean(builder, gaussian_for(type, sigmas), false, SampleType::f32));
    Convolve spread = (mirrored != builder.settings().flip ? kernel->flipped() : *kernel).as_convolve();
    spread.scaling = {.divisor = kernel->sum()};
    const auto blur = [&] { return builder.add(spread, SampleType::f32); };
    builder.voids() ? add_valid_mean(builder, blur, SampleType::f32) : blur();
  };
  builder.choose_alpha(AlphaMode::keep);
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
