// Kernels, box and gradients.

#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"
#include "core/filters/quantize.h"
#include "core/filters/valid_samples.h"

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

/// Adds a mean that is weighted by alpha. `add_sums(divisor, type)` sums the premultiplied samples, with
/// weights that add up to `total`. `are_counts` says that those weights are whole numbers, and that none is
/// negative.
void add_weighted(GraphBuilder& builder, double total, bool are_counts,
                  const std::function<void(double, SampleType)>& add_sums) {
  const SampleType type = builder.type();
  const Value straight = builder.result();
  // Only a source of floats is summed in f32. An integer source gets exact sums, even if it is held in floats
  // here.
  if (builder.format_of(builder.source()).type == SampleType::f32) {
    builder.add(Premultiply{}, type);
    add_sums(total, type);
    return void(builder.add(Unpremultiply{}, type, straight));
  }
  const int centre = type == SampleType::u16 ? 32768 : 0;
  const bool fits = type == SampleType::u8 && are_counts && total == std::floor(total) &&
                    total <= Unpremultiply::kLargestWholeDivisor;
  builder.add(Premultiply{centre}, type == SampleType::u8    ? SampleType::u16
                                   : type == SampleType::u16 ? SampleType::i32
                                                             : SampleType::f64);
  add_sums(1, fits ? SampleType::i32 : SampleType::f64);
  builder.add(Unpremultiply{centre, total}, type, straight);
}

Kernel ones_in(const Window& window) {
  const auto [rx, ry] = window.halo();
  Kernel kernel = Kernel::centred(2 * rx + 1, 2 * ry + 1, {});
  kernel.weights.resize(static_cast<std::size_t>(kernel.width) * static_cast<std::size_t>(kernel.height));
  for (const auto [dx, dy] : window.cells()) kernel.weights.begin()[(dy + ry) * kernel.width + dx + rx] = 1;
  return kernel;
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
  const bool are_counts =
      never_negative && kernel.is_whole() && kernel.sum() <= Unpremultiply::kLargestWholeDivisor;
  add_weighted(builder, kernel.divisor, are_counts, [&](double divisor, SampleType sums) {
    add_passes(builder, passes_for(kernel), {.divisor = divisor}, sums);
  });
  const Value weighted = builder.result();
  if (scales) builder.add_scaling(scaling, builder.type());
  if (fits) {
    // The maximum leaves out what the filtered alpha hides.
    builder.add(KeepAlpha{}, builder.type(), weighted);
    builder.begin_step();
    builder.add_stretch(builder.type());
  }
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

Value add_flat_sums(GraphBuilder& builder, const Window& window, double divisor, SampleType output) {
  // Up to so many cells, adding each in narrow lanes is faster than sharing sums in wide ones.
  const int most_taps = builder.type() == SampleType::u8 ? 200 : 40;
  const auto [rx, ry] = window.halo();
  // A BlockSum's blocks start at fixed places in the image, so it cannot be used with a border that wraps.
  if (window.is_rectangle() && rx + ry > 4 && !builder.bounds() && !is_integer(builder.type()) &&
      !is_integer(output) && builder.settings().border != Border::wrap) {
    const auto [left, top] = builder.settings().origin;
    builder.add(BlockSum{Axis::y, ry, 1, static_cast<int>(top % (2 * ry + 1))}, SampleType::f64);
    builder.add(BlockSum{Axis::x, rx, divisor, static_cast<int>(left % (2 * rx + 1))}, output);
  } else if (window.is_rectangle() && rx > 0 && rx + ry > 2) {
    add_passes(builder, {ones_in(Window::centred(1, 2 * ry + 1)), ones_in(Window::centred(2 * rx + 1, 1))},
               {.divisor = divisor}, output);
  } else if (window.is_rectangle() || window.area() <= most_taps) {
    add_passes(builder, {ones_in(window)}, {.divisor = divisor}, output);
  } else {
    const std::optional<Bounds> each = builder.bounds();
    const bool fits = each && each->magnitude() * window.area() <= std::numeric_limits<std::int32_t>::max();
    builder.hold_as(fits ? SampleType::i32 : SampleType::f64);
    builder.add(Fold(window, Fold::Kind::sum), builder.type());
    if (each) builder.declare_bounds({each->least * window.area(), each->greatest * window.area()});
    if (divisor != 1 || output != builder.type()) builder.add_scaling({.divisor = divisor}, output);
  }
  return builder.result();
}

}  // namespace

void add_kernel_passes(GraphBuilder& builder, const Kernel& kernel, bool magnitude) {
  add_passes(builder, passes_for(kernel), {kernel.offset, kernel.divisor, magnitude}, builder.type());
}

std::vector<Layers> layers_of(GraphBuilder& builder, const Window3d& window) {
  std::vector<Layers> all;
  for (int dz = -window.radius(); const Window& layer : window.layers) {
    auto same = std::ranges::find(all, layer, &Layers::window);
    if (same == all.end()) same = all.insert(same, {layer});
    same->slices.push_back(builder.slice_of(builder.result(), dz++));
  }
  return all;
}

Value add_window_sums(GraphBuilder& builder, const Window3d& window, double divisor, SampleType output) {
  if (window.layers.size() == 1) return add_flat_sums(builder, window.layers[0], divisor, output);
  const std::optional<Bounds> each = builder.bounds();
  const auto holder_for = [&](double cells) {
    const bool fits = each && is_integer(builder.type()) &&
                      each->magnitude() * cells <= std::numeric_limits<std::int32_t>::max();
    return fits ? SampleType::i32 : SampleType::f64;
  };
  const SampleType of_slices = holder_for(static_cast<double>(window.layers.size()));
  const SampleType of_all = holder_for(window.area());
  const std::vector<Layers> layers = layers_of(builder, window);
  std::vector<Value> parts;
  for (const auto& [flat, slices] : layers) {
    builder.add_across(Across::Kind::sum, slices, of_slices);
    if (layers.size() == 1) return add_flat_sums(builder, flat, divisor, output);
    parts.push_back(add_flat_sums(builder, flat, 1, of_all));
  }
  builder.add_across(Across::Kind::sum, parts, of_all);
  return builder.add_scaling({.divisor = divisor}, output);
}

void fill_transparent(GraphBuilder& builder, Halo reach) {
  if (reach.x + reach.y == 0 || !builder.skip_transparent()) return;
  const Value image = builder.result();
  const std::optional<Value> transparent = builder.voids();
  const Window window = Window::centred(2 * reach.x + 1, 2 * reach.y + 1);
  builder.fill_voids(0);
  add_valid_sums(builder, transparent, window, window.area(), builder.type());
  add_expression(builder, "transparent ? (v == v ? v : 0) : own", builder.type(),
                 {{"transparent", transparent.value()}, {"own", image}});
  builder.declare_voids(std::nullopt);
}

void lower_kernel(GraphBuilder& builder, const Kernel& written) {
  const Kernel kernel = builder.settings().flip ? written.flipped() : written;
  const AlphaMode alpha = builder.choose_alpha(kernel.is_average() ? AlphaMode::weight : AlphaMode::keep);
  // Weighting divides by the filtered alpha, which a kernel without a positive sum makes 0 or less.
  if (alpha == AlphaMode::weight && kernel.sum() > 0) return add_weighted_kernel(builder, kernel);
  if (alpha == AlphaMode::keep) fill_transparent(builder, kernel.as_convolve().halo());
  // `fit` can magnify the error of rounded weights without bound.
  const bool fits = builder.settings().range == RangeMode::fit;
  const auto add_plain = [&] {
    add_ranged_kernel(builder, fits ? kernel : with_short_weights(kernel, builder.type()));
  };
  const Value input = builder.result();
  if (!kernel.is_average() || kernel.offset != 0 || builder.settings().range != RangeMode::clip ||
      !builder.voids())
    return add_plain();
  const auto blur = [&] {
    add_passes(builder, passes_for(kernel), {.divisor = kernel.sum()}, SampleType::f32);
    return builder.result();
  };
  add_plain_elsewhere(builder, add_valid_mean(builder, blur, builder.type()), input, add_plain);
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

void lower_box(GraphBuilder& builder, const Window3d& window) {
  if (window.area() == 1 && window.has_centre()) return;
  if (builder.choose_alpha(AlphaMode::weight) == AlphaMode::weight)
    return add_weighted(builder, window.area(), true, [&](double divisor, SampleType sums) {
      add_window_sums(builder, window, divisor, sums);
    });
  const std::optional<Value> voids = builder.voids();
  builder.fill_voids(0);
  add_valid_sums(builder, voids, window, window.area(), builder.type());
}

void lower_gradient(GraphBuilder& builder, Gradient gradient, std::optional<Axis> axis) {
  const auto side = static_cast<double>(gradient.side);
  const auto middle = static_cast<double>(gradient.middle);
  if (axis == Axis::x)
    return lower_kernel(builder, Kernel::centred(3, 3, {-side, 0, side, -middle, 0, middle, -side, 0, side}));
  if (axis == Axis::y)
    return lower_kernel(builder, Kernel::centred(3, 3, {-side, -middle, -side, 0, 0, 0, side, middle, side}));
  builder.choose_alpha(AlphaMode::keep);
  fill_transparent(builder, {1, 1});
  builder.add(gradient, builder.ranged_type());
  // A magnitude is never negative, so only `shift` changes it.
  if (const Scaling scaling = builder.with_range({}); scaling.offset != 0)
    builder.add_scaling(scaling, builder.type());
  builder.finish_range();
}

}  // namespace imgfilt
