// Resampling along one axis at a time.

#include <numbers>

#include "core/base/memory_budget.h"
#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

/// How far each kernel reaches, in pixels of the coarser of the two images.
double support_of(ResizeKernel kernel) {
  return kernel == ResizeKernel::lanczos  ? 3
         : kernel == ResizeKernel::cubic  ? 2
         : kernel == ResizeKernel::linear ? 1
                                          : 0.5;
}

/// Chroma follows the scale of its luma, which differs from its own if a side is odd, and keeps its siting.
Spacing spacing_of(const GraphBuilder& builder, Axis axis, int from, int to) {
  const FrameFacts& frame = builder.settings().frame;
  const std::size_t index = axis == Axis::x ? 0 : 1;
  if (frame.subsampling[index] == 1) return {static_cast<double>(from) / to, 0, false};
  const Size before = builder.full_size();
  const Size after = builder.next_full_size();
  const double scale =
      axis == Axis::x ? 1.0 * before.width / after.width : 1.0 * before.height / after.height;
  return {scale, (frame.siting[index] - 0.5) * (scale - 1), true};
}

/// The kernel is widened when shrinking, cut off at the image's edges, and scaled to sum 1.
Resample::Taps taps_for(ResizeKernel kernel, int from, int to, Spacing spacing, MemoryLease* memory) {
  const auto take = [&](std::size_t bytes_each) {
    if (memory != nullptr)
      memory->take(bytes_each * static_cast<std::size_t>(to),
                   "resize has weights for each row and column, and");
  };
  const auto centre_of = [&](double index) {
    const double centre = (index + 0.5) * spacing.scale;
    return spacing.is_chroma ? std::clamp(centre + spacing.shift, 0.5, from - 0.5) : centre;
  };
  const double widening = std::max(spacing.scale, 1.0);
  const double reach = support_of(kernel) * widening;
  const bool is_nearest = kernel == ResizeKernel::nearest;
  Resample::Taps taps;
  take(sizeof(Span));
  taps.spans.reserve(static_cast<std::size_t>(to));
  for (int index = 0; index < to; ++index) {
    const double centre = centre_of(index);
    const double nearest = spacing.is_chroma ? centre : (index + 0.5) * from / to;
    const Span span = is_nearest ? Span{0, 1}.moved(static_cast<int>(nearest))
                                 : Span{static_cast<int>(std::floor(centre - reach + 0.5)),
                                        static_cast<int>(std::floor(centre + reach + 0.5))};
    taps.longest = std::max(taps.longest, taps.spans.emplace_back(span.within({0, from})).size());
  }
  take(sizeof(float) * static_cast<std::size_t>(taps.longest));
  if (memory != nullptr && memory->is_rehearsal()) return taps;
  taps.weights.reserve(taps.spans.size() * static_cast<std::size_t>(taps.longest));
  std::vector<double> weights;
  for (double index = 0; const Span span : taps.spans) {
    const double centre = centre_of(index++);
    weights.assign(static_cast<std::size_t>(taps.longest), 0);
    double sum = 0;
    for (int at = span.begin; at < span.end; ++at)
      sum += weights.begin()[at - span.begin] =
          span.size() == 1 ? 1 : weight_at(kernel, (at + 0.5 - centre) / widening);
    for (const double weight : weights) taps.weights.push_back(static_cast<float>(weight / sum));
  }
  return taps;
}

/// Rounds the weights to 16-bit whole numbers, if that changes u8 by at most a tenth of a level. Returns the
/// real weight that a whole weight of 1 stands for, or 0 if they were not rounded.
float make_whole(Resample::Taps& taps) {
  constexpr double kLargestSum = 1 << 22;  // times white, and with the negative lobes, it fits an i32
  if (taps.weights.empty()) return 1;      // a rehearsal, which assumes the kernel that needs more memory
  const double largest = std::ranges::max(taps.weights);
  const double sum = std::min(std::exp2(std::floor(std::log2(32000 / largest))), kLargestSum);
  if (taps.longest * white_of(SampleType::u8) / 2 > sum / 10) return 0;
  for (auto weight = taps.weights.begin(); const Span span : taps.spans) {
    // Rounding the running total keeps the sum exact.
    double total = 0;
    for (float& one : std::span(weight, weight + span.size())) {
      const double before = std::round(total);
      total += one * sum;
      one = static_cast<float>(std::round(total) - before);
    }
    weight += taps.longest;
  }
  return static_cast<float>(1 / sum);
}

/// Taps that count against the memory limit for as long as a graph has them.
struct CountedTaps {
  std::optional<MemoryLease> memory;
  Resample::Taps taps;
};

/// The pass that takes an axis of `image` to this length.
Resample pass_for(GraphBuilder& builder, const Shape& image, Axis axis, int length, ResizeKernel kernel,
                  Spacing spacing, bool centred) {
  const int from = axis == Axis::x ? image.width : image.height;
  const auto counted = std::make_shared<CountedTaps>();
  MemoryLease* const memory = builder.settings().frame.memory;
  Resample::Taps& taps = counted->taps =
      taps_for(kernel, from, length, spacing, memory != nullptr ? &counted->memory.emplace(memory) : nullptr);
  const float unit =
      axis == Axis::y && image.format.type == SampleType::u8 && taps.longest > 1 ? make_whole(taps) : 0;
  return {axis,
          axis == Axis::x ? Size{length, image.height} : Size{image.width, length},
          std::max(spacing.scale, static_cast<double>(from) / length),
          {counted, &taps},
          unit,
          centred && taps.longest > 1};
}

void add_pass(GraphBuilder& builder, Resample pass) {
  if (pass.axis == Axis::x && pass.unit == 0 && is_integer(builder.type()))
    add_expression(builder, "v", SampleType::f32);
  builder.add(std::move(pass), SampleType::f32);
}

/// The pass that gives the same sums before a turn as this one does after it. `length` is that of its input.
Resample before_turn(Resample pass, Orientation turn, int length) {
  if (turn.transposes) pass.axis = pass.axis == Axis::x ? Axis::y : Axis::x;
  pass.size = turn.turned(pass.size);
  if (!(pass.axis == Axis::x ? turn.reverses_columns : turn.reverses_rows)) return pass;
  // The copy holds on to the original, and so to its memory's lease.
  const auto both = std::make_shared<std::pair<std::shared_ptr<const Resample::Taps>, Resample::Taps>>(
      pass.taps, *pass.taps);
  Resample::Taps& taps = both->second;
  std::ranges::reverse(taps.spans);
  std::ranges::reverse(taps.weights);
  pass.backwards = pass.unit == 0;  // the order of whole weights makes no difference
  for (auto weights = taps.weights.begin(); Span & span : taps.spans) {
    span = {length - span.end, length - span.begin};
    if (taps.weights.empty()) continue;  // a rehearsal
    std::reverse(weights, weights + taps.longest);
    if (!pass.backwards) std::reverse(weights, weights + span.size());
    weights += taps.longest;
  }
  pass.taps = {both, &taps};
  return pass;
}

/// If the builder's result has just been turned, this shrinks the image first and turns it then, which spares
/// holding it whole. That gives the same bits where the first pass has whole weights. Returns whether it did.
bool shrink_before_turn(GraphBuilder& builder, Size size, ResizeKernel kernel) {
  const Shape image = builder.shape();
  if (builder.result() == 0 || !builder.node_of(builder.result()).is<Turn>() ||
      image.format.has_many_channels() || size.width >= image.width || size.height >= image.height ||
      builder.settings().frame.subsampling != std::array{1, 1})
    return false;
  const Node turned = builder.node_of(builder.result());
  const Orientation turn = std::get<Turn>(turned.operation).orientation;
  const Resample first =
      pass_for(builder, image, Axis::y, size.height, kernel, {1.0 * image.height / size.height}, false);
  if (turn.keeps_rows() || first.unit == 0) return false;
  const Resample second = pass_for(builder, image.with(first.size), Axis::x, size.width, kernel,
                                   {1.0 * image.width / size.width}, false);
  builder.resume_from(turned.inputs[0]);
  add_pass(builder, before_turn(first, turn, image.height));
  add_pass(builder, before_turn(second, turn, image.width));
  add_expression(builder, "v", image.format.type);
  builder.add(Turn{turn, size}, image.format.type);
  return true;
}

/// A pass with one weight for all its taps. With `is_up`, each output takes the one input that is its block;
/// otherwise each sums a block, or averages it if the samples are `centred`.
Resample pass_of_blocks(const Shape& image, Axis axis, int pixels, int side, bool is_up, bool centred) {
  const int length = is_up ? pixels : divide_up(pixels, side);
  const auto taps = std::make_shared<Resample::Taps>();
  taps->longest = is_up ? 1 : std::min(side, pixels);
  for (int index = 0; index < length; ++index) {
    const Span span =
        is_up ? Span{0, 1}.moved(index / side) : Span{0, side}.moved(index * side).within({0, pixels});
    taps->spans.push_back(span);
    taps->weights.resize(taps->weights.size() + static_cast<std::size_t>(span.size()),
                         centred ? 1.0F / static_cast<float>(span.size()) : 1);
    taps->weights.resize(taps->spans.size() * static_cast<std::size_t>(taps->longest));
  }
  const bool is_whole = axis == Axis::y && image.format.type == SampleType::u8 && !centred;
  return {axis,
          axis == Axis::x ? Size{length, image.height} : Size{image.width, length},
          is_up ? 1.0 / side : taps->longest,
          taps,
          is_whole ? 1.0F : 0.0F,
          centred && !is_up};
}

}  // namespace

double weight_at(ResizeKernel kernel, double offset) {
  const double x = std::fabs(offset);
  if (kernel == ResizeKernel::box) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  if (x >= support_of(kernel)) return 0;
  if (kernel == ResizeKernel::linear) return 1 - x;
  if (kernel == ResizeKernel::cubic)  // Keys' with a = -1/2
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2;
  // With s = sin(t), sin(3t) is s * (3 - 4s²).
  const double third = std::numbers::pi * x / 3;
  const double sine = std::sin(third);
  return x == 0 ? 1 : sine * sine * (3 - 4 * sine * sine) / (3 * third * third);
}

std::string straightening_formula(PixelFormat format) {
  std::string formula;
  for (int c = 0; c < format.color_channels(); ++c) formula += fmt::format("a <= 0 ? 0 : c{} / a, ", c);
  return formula + "a";
}

void add_resample(GraphBuilder& builder, Axis axis, int length, ResizeKernel kernel, Spacing spacing) {
  add_pass(builder, pass_for(builder, builder.shape(), axis, length, kernel, spacing, false));
}

bool weighs_alpha(GraphBuilder& builder) {
  return builder.format().has_alpha() && builder.settings().alpha <= AlphaMode::weight &&
         !builder.meaning().is_premultiplied;
}

void add_resizing(GraphBuilder& builder, Size size, ResizeKernel kernel, bool is_weighted) {
  const Shape image = builder.shape();
  if (size == image.size()) return;
  is_weighted = is_weighted && kernel != ResizeKernel::nearest;
  // Resampling the columns is the cheaper pass, so it gets the larger image. But if one output row is made of
  // too many of the input's to hold, the rows are narrowed first, and that small image is kept.
  constexpr double kMostWindowBytes = 16 << 20;
  const double shrinkage = static_cast<double>(image.height) / size.height;
  const double window_bytes = 2 * support_of(kernel) * shrinkage * static_cast<double>(image.row_bytes());
  const bool narrows_first =
      window_bytes > kMostWindowBytes && size.width < image.width / 4 && kernel != ResizeKernel::nearest;
  if (!is_weighted && !narrows_first && !builder.nodata() && shrink_before_turn(builder, size, kernel))
    return;
  if (is_weighted) builder.add(Premultiply{}, SampleType::f32);

  const auto resample_along = [&](Axis axis) {
    const int from = axis == Axis::x ? builder.shape().width : builder.shape().height;
    const int to = axis == Axis::x ? size.width : size.height;
    if (from != to)
      add_pass(builder, pass_for(builder, builder.shape(), axis, to, kernel,
                                 spacing_of(builder, axis, from, to), !is_integer(image.format.type)));
  };
  const auto resample = [&] {
    if (shrinkage < 1 || narrows_first) resample_along(Axis::x);
    if (narrows_first) builder.keep_result();
    resample_along(Axis::y);
    resample_along(Axis::x);
    return builder.result();
  };

  std::string formula = "v";
  std::vector<NamedValue> values;
  std::optional<Value> voids = builder.voids();
  const Value filled = builder.fill_voids(0);
  if (voids) {
    // A new sample is a void if voids have most of its weight.
    builder.resume_from(*voids);
    values.push_back({"voids", resample()});
    voids = add_expression(builder, "v > 0.5", SampleType::u8);
    formula = "v / (1 - voids)";
    builder.resume_from(filled);
  }
  resample();
  if (is_weighted) formula = straightening_formula(image.format);
  add_expression(builder, formula, image.format.type, values);
  builder.declare_voids(voids);
  // After much shrinking, the input for one block of an encoder's rows would be most of the image. So the
  // small result is kept whole instead.
  if (shrinkage <= 4 || narrows_first) return;
  builder.mark_voids(true);
  builder.keep_result();
}

void lower_pixelate(GraphBuilder& builder, int side) {
  if (side == 1) return;
  const Shape image = builder.shape();
  const SampleType type = image.format.type;
  const bool centred = !is_integer(type);
  const auto add_both = [&](bool is_up) {
    for (const Axis axis : is_up ? std::array{Axis::x, Axis::y} : std::array{Axis::y, Axis::x})
      add_pass(builder, pass_of_blocks(builder.shape(), axis, axis == Axis::x ? image.width : image.height,
                                       side, is_up, centred));
    return builder.result();
  };
  builder.forbid_shortcut();
  const bool is_weighted = builder.choose_alpha(AlphaMode::weight) == AlphaMode::weight;
  // Integers are summed exactly and then divided, so that a tie rounds up.
  std::string count = centred ? "1"
                              : fmt::format("min({0}, {1} - x * {0}) * min({0}, {2} - y * {0})", side,
                                            image.width, image.height);
  std::vector<NamedValue> values;
  const std::optional<Value> voids = builder.voids();
  const Value filled = builder.fill_voids(0);
  if (voids) {
    builder.resume_from(*voids);
    values.push_back({"voids", add_both(false)});
    count += " - voids";
    builder.resume_from(filled);
  }
  if (is_weighted) builder.add(Premultiply{}, SampleType::f32);
  add_both(false);
  add_expression(builder,
                 fmt::format("{} / ({})", is_weighted ? straightening_formula(image.format) : "v", count),
                 SampleType::f32, values);
  add_both(true);
  add_expression(builder, "v", type);
  builder.declare_voids(voids);
}

}  // namespace imgfilt
