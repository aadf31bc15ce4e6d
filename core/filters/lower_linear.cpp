// Kernels, box, Gaussian, unsharp and gradients.

#include <algorithm>
#include <cmath>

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

void keep_alpha_if(GraphBuilder& builder, bool keep) {
  if (keep && builder.format().has_alpha()) builder.add(KeepAlpha{}, builder.type());
}

/// Colour weighted by alpha, from sums that are exact wherever the weights are whole.
void add_weighted_passes(GraphBuilder& builder, const Passes& passes) {
  const SampleType type = builder.type();
  const int centre = type == SampleType::u16 ? 32768 : 0;
  builder.add(Premultiply{centre}, type == SampleType::u8    ? SampleType::u16
                                   : type == SampleType::u16 ? SampleType::i32
                                                             : SampleType::f64);
  add_passes(builder, passes, {}, SampleType::f64);
  builder.add(Unpremultiply{centre, passes.back().divisor}, type);
}

double mid_gray(SampleType type) { return is_integer(type) ? (white_of(type) + 1) / 2 : 0.5; }

/// What holds magnitudes, unrounded and unclipped, until their maximum is known.
SampleType unclipped(SampleType type) { return is_integer(type) ? SampleType::f64 : SampleType::f32; }

void add_scaling(GraphBuilder& builder, const Scaling& scaling, SampleType output) {
  builder.add(Convolve{.weights = {1}, .scaling = scaling}, output);
}

/// With few remainders, ties are frequent enough to bias the mean by 0.05 levels if they all go up.
bool ties_go_to_even(const Kernel& kernel, SampleType type) {
  constexpr double kLargestBiasedDivisor = 10;
  return kernel.has_decimals && is_integer(type) && kernel.is_whole() &&
         kernel.divisor <= kLargestBiasedDivisor && std::fmod(kernel.divisor, 2) == 0;
}

void add_ranged_kernel(GraphBuilder& builder, const Kernel& kernel) {
  const SampleType type = builder.type();
  const RangeMode range = builder.settings().range;
  const Passes passes = passes_for(kernel);
  Scaling scaling = kernel.as_convolve().scaling;
  scaling.magnitude = range == RangeMode::abs || range == RangeMode::fit;
  if (range == RangeMode::shift) scaling.offset += mid_gray(type) * scaling.divisor;

  if (range == RangeMode::fit) {
    if (is_integer(type)) scaling.divisor = 1;  // whole magnitudes keep the stretch exact
    add_passes(builder, passes, scaling, unclipped(type));
    builder.add(Stretch{}, type);
  } else if (ties_go_to_even(kernel, type)) {
    for (const Kernel& pass : passes) builder.add_sums(pass.as_convolve());
    scaling.ties_to_even = true;
    add_scaling(builder, scaling, type);
  } else {
    add_passes(builder, passes, scaling, type);
  }
}

/// The offset and the range are for colour, and leave the filtered alpha as it is.
void add_weighted_kernel(GraphBuilder& builder, Kernel kernel) {
  const SampleType type = builder.type();
  const RangeMode range = builder.settings().range;
  const double offset = kernel.offset / kernel.divisor + (range == RangeMode::shift ? mid_gray(type) : 0);
  const bool never_negative = is_integer(type) && std::ranges::min(kernel.weights) >= 0;
  const bool magnitude =
      (range == RangeMode::abs || range == RangeMode::fit) && !(never_negative && offset >= 0);
  const bool adjusts = offset != 0 || magnitude || range == RangeMode::fit;
  const bool ties_to_even = ties_go_to_even(kernel, type);
  // Integers are rounded and clamped as they leave the weighting, which is too early for these.
  const bool commutes = never_negative && offset == std::floor(offset) && range != RangeMode::fit;
  const bool through_floats = is_integer(type) && (ties_to_even || (adjusts && !commutes));
  // A mean written with too few digits must still leave opaque pixels opaque.
  if (kernel.is_average()) kernel.divisor = kernel.sum();

  if (through_floats) {
    add_scaling(builder, {}, SampleType::f32);
    builder.take_as_original();
  }
  add_weighted_passes(builder, passes_for(kernel));
  if (adjusts) {
    builder.take_as_original();
    if (offset != 0 || magnitude)
      add_scaling(builder, {.offset = offset, .magnitude = magnitude}, builder.type());
    if (range == RangeMode::fit) {
      builder.add(Stretch{}, builder.type());
      if (through_floats) builder.add(Convolve{.weights = {white_of(type)}}, builder.type());
    }
    keep_alpha_if(builder, true);
  }
  if (through_floats) add_scaling(builder, {.ties_to_even = ties_to_even}, type);
}

/// Long decimals make large weights, which only slow lanes hold.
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

/// Leaves u8 levels, or u16 samples in the finer units.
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
    builder.add(Premultiply{}, SampleType::f32);
    // Where the result stays in floats, no rounding to levels hides a flat area's small errors.
    add_smooth(builder, from_centre, !is_integer(type), SampleType::f32);
    builder.add(Unpremultiply{}, type);
    return;
  }
  // Only f64 holds the product of two floats, and so gives a flat colour back exactly.
  add_weighted_passes(builder, symmetric_passes(mirrored(from_centre), 1));
}

/// Integers go through f32, so that the blur keeps its fraction of a level.
void add_visible_unsharp(GraphBuilder& builder, const std::vector<double>& from_centre,
                         const Unsharp& unsharp) {
  const SampleType type = builder.type();
  if (is_integer(type)) {
    add_scaling(builder, {}, SampleType::f32);
    builder.take_as_original();
  }
  add_weighted_gaussian(builder, from_centre, is_integer(type));
  builder.add(unsharp, SampleType::f32);
  keep_alpha_if(builder, true);
  if (is_integer(type)) add_scaling(builder, {}, type);
}

}  // namespace

void lower_kernel(GraphBuilder& builder, const Kernel& written) {
  const Kernel kernel = builder.settings().flip ? written.flipped() : written;
  const AlphaMode alpha = builder.alpha_mode(kernel.is_average() ? AlphaMode::weight : AlphaMode::keep);
  // Weighting divides by the filtered alpha, which a kernel without a positive sum makes 0 or less.
  if (alpha == AlphaMode::weight && kernel.sum() > 0) return add_weighted_kernel(builder, kernel);
  // `fit` can magnify the error of rounded weights without bound.
  const bool fits = builder.settings().range == RangeMode::fit;
  add_ranged_kernel(builder, fits ? kernel : with_short_weights(kernel, builder.type()));
  keep_alpha_if(builder, alpha == AlphaMode::keep);
}

void lower_sharpen(GraphBuilder& builder) {
  if (!builder.hides_transparent_color())
    return lower_kernel(builder, Kernel::centred(3, 3, {0, -1, 0, -1, 5, -1, 0, -1, 0}));
  const SampleType type = builder.type();
  const RangeMode range = builder.settings().range;
  if (range == RangeMode::clip) return builder.add(SharpenVisible{}, type);
  // The other ranges need the sums unclipped, and f32 holds those of integers exactly.
  if (is_integer(type)) add_scaling(builder, {}, SampleType::f32);
  builder.add(SharpenVisible{}, SampleType::f32);
  const bool shifts = range == RangeMode::shift;
  add_scaling(builder, {.offset = shifts ? mid_gray(type) : 0, .magnitude = !shifts},
              range == RangeMode::fit ? SampleType::f32 : type);
  if (range == RangeMode::fit) builder.add(Stretch{}, type);
  keep_alpha_if(builder, true);
}

void lower_box(GraphBuilder& builder, int size) {
  if (size == 1) return;
  const double area = static_cast<double>(size) * size;
  const Passes passes = size == 3
                            ? Passes{Kernel::centred(3, 3, std::vector<double>(9, 1), area)}
                            : symmetric_passes(std::vector<double>(static_cast<std::size_t>(size), 1), area);
  const AlphaMode alpha = builder.alpha_mode(AlphaMode::weight);
  if (alpha == AlphaMode::weight) return add_weighted_passes(builder, passes);
  add_passes(builder, passes, {.divisor = area}, builder.type());
  keep_alpha_if(builder, alpha == AlphaMode::keep);
}

void lower_gaussian(GraphBuilder& builder, double sigma) {
  const SampleType type = builder.type();
  const std::vector<double> weights = gaussian_for(type, sigma);
  const AlphaMode alpha = builder.alpha_mode(AlphaMode::weight);
  if (alpha == AlphaMode::weight) return add_weighted_gaussian(builder, weights, is_integer(type));
  if (type != SampleType::u8) {
    add_smooth(builder, weights, !is_integer(type), type);
  } else if (const std::vector<std::int16_t> fixed = fixed_smooth_weights(weights); !fixed.empty()) {
    builder.add(FixedSmooth{Axis::x, fixed}, SampleType::u16);
    builder.add(FixedSmooth{Axis::y, fixed}, type);
  } else {
    add_fixed_gaussian(builder, fixed_point_gaussian(weights), type);
  }
  keep_alpha_if(builder, alpha == AlphaMode::keep);
}

void lower_unsharp(GraphBuilder& builder, double sigma, double amount, double threshold) {
  const SampleType type = builder.type();
  const std::vector<double> weights = gaussian_for(type, sigma);
  const AlphaMode alpha = builder.alpha_mode(AlphaMode::keep);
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
  builder.add(unsharp, type);
  keep_alpha_if(builder, alpha == AlphaMode::keep);
}

void lower_gradient(GraphBuilder& builder, Gradient gradient, std::optional<Axis> axis) {
  const SampleType type = builder.type();
  const RangeMode range = builder.settings().range;
  const auto side = static_cast<double>(gradient.side);
  const auto middle = static_cast<double>(gradient.middle);
  if (axis == Axis::x) {
    return lower_kernel(builder, Kernel::centred(3, 3, {-side, 0, side, -middle, 0, middle, -side, 0, side}));
  }
  if (axis == Axis::y) {
    return lower_kernel(builder, Kernel::centred(3, 3, {-side, -middle, -side, 0, 0, 0, side, middle, side}));
  }
  builder.add(gradient, range == RangeMode::fit ? unclipped(type) : type);
  if (range == RangeMode::fit) builder.add(Stretch{}, type);
  if (range == RangeMode::shift) add_scaling(builder, {.offset = mid_gray(type)}, type);
  keep_alpha_if(builder, builder.alpha_mode(AlphaMode::keep) == AlphaMode::keep);
}

}  // namespace imgfilt
