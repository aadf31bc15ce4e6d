// Kernels, box, Gaussian, unsharp and gradients.

#include "core/filters/lowering.h"
#include "core/filters/quantize.h"

namespace imgfilt {
namespace {

/// A kernel as one pass, or as a column and then a row. The last pass has the divisor and the offset.
using Passes = std::vector<Kernel>;

Passes passes_for(const Kernel& kernel) {
  const auto taps = std::ranges::count_if(kernel.weights, [](double weight) { return weight != 0; });
  if (taps >= 2 * (std::ptrdiff_t{kernel.width} + kernel.height)) {
    if (const auto factors = separate(kernel)) return {factors->first, factors->second};
  }
  return {kernel};
}

void add_passes(GraphBuilder& builder, const Passes& passes, const Scaling& scaling, SampleType output) {
  if (passes.size() == 2) builder.add_sums(passes.front().as_convolve());
  Convolve last = passes.back().as_convolve();
  last.scaling = scaling;
  builder.add(std::move(last), output);
}

/// Colour weighted by alpha, from sums that are exact wherever the weights are whole.
void add_weighted_passes(GraphBuilder& builder, const Passes& passes) {
  const SampleType type = builder.type();
  const Value straight = builder.result();
  const int centre = type == SampleType::u16 ? 32768 : 0;
  builder.add(Premultiply{centre}, type == SampleType::u8    ? SampleType::u16
                                   : type == SampleType::u16 ? SampleType::i32
                                                             : SampleType::f64);
  add_passes(builder, passes, {}, SampleType::f64);
  builder.add(Unpremultiply{centre, passes.back().divisor}, type, straight);
}

/// With a small even divisor, ties are so frequent that rounding all up would bias the mean by 0.05 levels.
bool ties_go_to_even(const Kernel& kernel, SampleType type) {
  constexpr double kLargestBiasedDivisor = 10;
  return kernel.has_decimals && is_integer(type) && kernel.is_whole() &&
         kernel.divisor <= kLargestBiasedDivisor && std::fmod(kernel.divisor, 2) == 0;
}

void add_ranged_kernel(GraphBuilder& builder, const Kernel& kernel) {
  const SampleType type = builder.type();
  const bool fits = builder.settings().range == RangeMode::fit;
  const Passes passes = passes_for(kernel);
  Scaling scaling = builder.with_range(kernel.as_convolve().scaling);
  if (fits && is_integer(type)) scaling.divisor = 1;  // whole magnitudes keep the stretch exact
  scaling.ties_to_even = !fits && ties_go_to_even(kernel, type);
  if (scaling.ties_to_even) {
    for (const Kernel& pass : passes) builder.add_sums(pass.as_convolve());
    builder.add_scaling(scaling, type);
  } else {
    add_passes(builder, passes, scaling, builder.ranged_type());
  }
  builder.finish_range();
}

/// The offset and the range are for colour, and leave the filtered alpha as it is.
void add_weighted_kernel(GraphBuilder& builder, Kernel kernel) {
  const SampleType type = builder.type();
  const bool fits = builder.settings().range == RangeMode::fit;
  const bool never_negative = is_integer(type) && std::ranges::min(kernel.weights) >= 0;
  Scaling scaling = builder.with_range({.offset = kernel.offset / kernel.divisor});
  if (never_negative && scaling.offset >= 0) scaling.magnitude = false;
  const bool scales = scaling.offset != 0 || scaling.magnitude;
  const bool ties_to_even = ties_go_to_even(kernel, type);
  // Weighting rounds and clamps integers. Unless the later steps give the same result anyway, use floats.
  const bool commutes = never_negative && scaling.offset == std::floor(scaling.offset) && !fits;
  const bool through_floats = is_integer(type) && (ties_to_even || ((scales || fits) && !commutes));
  // A mean written with too few digits must still leave opaque pixels opaque.
  if (kernel.is_average()) kernel.divisor = kernel.sum();

  if (through_floats) builder.add_scaling({}, SampleType::f32);
  add_weighted_passes(builder, passes_for(kernel));
  const Value weighted = builder.result();
  if (scales) builder.add_scaling(scaling, builder.type());
  if (fits) builder.add_stretch(Scope::image, builder.type());
  if (fits && through_floats) builder.add(Convolve{.weights = {white_of(type)}}, builder.type());
  if (scales || fits) builder.add(KeepAlpha{}, builder.type(), weighted);
  if (through_floats) builder.add_scaling({.ties_to_even = ties_to_even}, type);
}

/// Long decimals make weights too large for the fast 16-bit lanes, so round them where accuracy allows.
Kernel with_short_weights(const Kernel& kernel, SampleType type) {
  const auto [least, greatest] = std::ranges::minmax(kernel.weights);
  const bool is_short = kernel.is_whole() && std::max(-least, greatest) <= 32767;
  if (!kernel.has_decimals || !is_integer(type) || is_short) return kernel;
  return fixed_point_kernel(kernel, white_of(type)).value_or(kernel);
}

std::vector<double> gaussian_for(SampleType type, double sigma) {
  return gaussian_weights(sigma, static_cast<int>(std::ceil((type == SampleType::u8 ? 3 : 4) * sigma)));
}

Passes symmetric_passes(const std::vector<double>& taps, double divisor) {
  const auto size = static_cast<int>(taps.size());
  return {Kernel::centred(1, size, taps), Kernel::centred(size, 1, taps, divisor)};
}

void add_smooth(GraphBuilder& builder, const std::vector<double>& from_centre, bool centred,
                SampleType output) {
  std::vector<float> weights(from_centre.begin(), from_centre.end());
  // A weight of 0 would turn a neighbouring infinity into NaN.
  while (weights.back() == 0) weights.pop_back();
  builder.add(Smooth{Axis::y, weights, centred}, SampleType::f32);
  builder.add(Smooth{Axis::x, weights, centred}, output);
}

/// Its output is u8 levels, or u16 in the Gaussian's finer units.
void add_fixed_gaussian(GraphBuilder& builder, const FixedGaussian& fixed, SampleType output) {
  // The row goes first: its loads are the unaligned ones, and there are half as many of u8 as of u16.
  const auto size = static_cast<int>(fixed.taps.size());
  const double last_divisor = fixed.sum * (output == SampleType::u8 ? fixed.fine_level : 1);
  builder.add(Kernel::centred(size, 1, fixed.taps, fixed.sum / fixed.fine_level).as_convolve(),
              SampleType::u16);
  builder.add(Kernel::centred(1, size, fixed.taps, last_divisor).as_convolve(), output);
}

void add_weighted_gaussian(GraphBuilder& builder, const std::vector<double>& from_centre, bool holds_levels) {
  const SampleType type = builder.type();
  if (holds_levels) {
    const Value straight = builder.result();
    builder.add(Premultiply{}, SampleType::f32);
    // Where the result stays in floats, no rounding to levels hides a flat area's small errors.
    add_smooth(builder, from_centre, !is_integer(type), SampleType::f32);
    builder.add(Unpremultiply{}, type, straight);
    return;
  }
  // Only f64 holds the product of two floats, and so gives a flat colour back exactly.
  add_weighted_passes(builder, symmetric_passes(mirrored(from_centre), 1));
}

/// Integers go through f32, so that the blur keeps its fraction of a level.
void add_visible_unsharp(GraphBuilder& builder, const std::vector<double>& from_centre,
                         const Unsharp& unsharp) {
  const SampleType type = builder.type();
  const Value sharp = is_integer(type) ? builder.add_scaling({}, SampleType::f32) : builder.result();
  add_weighted_gaussian(builder, from_centre, is_integer(type));
  builder.add(unsharp, SampleType::f32, sharp);
  if (is_integer(type)) builder.add_scaling({}, type);
}

}  // namespace

void lower_kernel(GraphBuilder& builder, const Kernel& written) {
  const Kernel kernel = builder.settings().flip ? written.flipped() : written;
  const AlphaMode alpha = builder.choose_alpha(kernel.is_average() ? AlphaMode::weight : AlphaMode::keep);
  // Weighting divides by the filtered alpha, which a kernel without a positive sum makes 0 or less.
  if (alpha == AlphaMode::weight && kernel.sum() > 0) return add_weighted_kernel(builder, kernel);
  // `fit` can magnify the error of rounded weights without bound.
  const bool fits = builder.settings().range == RangeMode::fit;
  add_ranged_kernel(builder, fits ? kernel : with_short_weights(kernel, builder.type()));
}

void lower_sharpen(GraphBuilder& builder) {
  if (!builder.hides_transparent_color())
    return lower_kernel(builder, Kernel::centred(3, 3, SharpenVisible::describe().weights));
  const SampleType type = builder.type();
  const RangeMode range = builder.settings().range;
  if (range == RangeMode::clip) return void(builder.add(SharpenVisible{}, type));
  builder.choose_alpha(AlphaMode::keep);
  // The other ranges need the sums unclipped, and f32 holds those of integers exactly.
  if (is_integer(type)) builder.add_scaling({}, SampleType::f32);
  builder.add(SharpenVisible{}, SampleType::f32);
  builder.add_scaling(builder.with_range({}), range == RangeMode::fit ? SampleType::f32 : type);
  builder.finish_range();
}

void lower_box(GraphBuilder& builder, int size) {
  if (size == 1) return;
  const double area = static_cast<double>(size) * size;
  const Passes passes = size == 3
                            ? Passes{Kernel::centred(3, 3, std::vector<double>(9, 1), area)}
                            : symmetric_passes(std::vector<double>(static_cast<std::size_t>(size), 1), area);
  if (builder.choose_alpha(AlphaMode::weight) == AlphaMode::weight)
    return add_weighted_passes(builder, passes);
  add_passes(builder, passes, {.divisor = area}, builder.type());
}

void lower_gaussian(GraphBuilder& builder, double sigma) {
  const SampleType type = builder.type();
  const std::vector<double> weights = gaussian_for(type, sigma);
  if (builder.choose_alpha(AlphaMode::weight) == AlphaMode::weight)
    return add_weighted_gaussian(builder, weights, is_integer(type));
  if (type != SampleType::u8) {
    add_smooth(builder, weights, !is_integer(type), type);
  } else if (const std::vector<std::int16_t> fixed = fixed_smooth_weights(weights); !fixed.empty()) {
    builder.add(FixedSmooth{Axis::x, fixed}, SampleType::u16);
    builder.add(FixedSmooth{Axis::y, fixed}, type);
  } else {
    add_fixed_gaussian(builder, fixed_point_gaussian(weights), type);
  }
}

void lower_unsharp(GraphBuilder& builder, double sigma, double amount, double threshold) {
  const SampleType type = builder.type();
  const std::vector<double> weights = gaussian_for(type, sigma);
  const AlphaMode alpha = builder.choose_alpha(AlphaMode::keep);
  Unsharp unsharp{static_cast<float>(amount), static_cast<float>(threshold * white_of(type))};
  if (builder.hides_transparent_color()) return add_visible_unsharp(builder, weights, unsharp);
  // The blur keeps its fraction of a level, which a large amount would turn into bands. Such an amount would
  // also show the roundings of a FixedSmooth, on flat areas too.
  if (alpha == AlphaMode::weight) {
    add_weighted_gaussian(builder, weights, is_integer(type));
  } else if (type == SampleType::u8) {
    const FixedGaussian fixed = fixed_point_gaussian(weights);
    add_fixed_gaussian(builder, fixed, SampleType::u16);
    unsharp.blur_scale = static_cast<float>(1 / fixed.fine_level);
  } else {
    add_smooth(builder, weights, true, SampleType::f32);
  }
  builder.add(unsharp, type, builder.source());
}

void lower_gradient(GraphBuilder& builder, Gradient gradient, std::optional<Axis> axis) {
  const auto side = static_cast<double>(gradient.side);
  const auto middle = static_cast<double>(gradient.middle);
  if (axis == Axis::x)
    return lower_kernel(builder, Kernel::centred(3, 3, {-side, 0, side, -middle, 0, middle, -side, 0, side}));
  if (axis == Axis::y)
    return lower_kernel(builder, Kernel::centred(3, 3, {-side, -middle, -side, 0, 0, 0, side, middle, side}));
  builder.choose_alpha(AlphaMode::keep);
  builder.add(gradient, builder.ranged_type());
  // A magnitude is never negative, so only `shift` changes it.
  if (const Scaling scaling = builder.with_range({}); scaling.offset != 0)
    builder.add_scaling(scaling, builder.type());
  builder.finish_range();
}

}  // namespace imgfilt
