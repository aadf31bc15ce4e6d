// The filters that change the size.

#include <numbers>

#include "core/base/memory_budget.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// How far each kernel reaches, in pixels of the coarser of the two images.
double support_of(ResizeKernel kernel) {
  return kernel == ResizeKernel::lanczos  ? 3
         : kernel == ResizeKernel::cubic  ? 2
         : kernel == ResizeKernel::linear ? 1
                                          : 0.5;
}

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

/// Where the samples of a resized row or column lie in the original.
struct Spacing {
  double scale;  // the original's samples for each new one
  double shift;  // how much further on they lie than if each sample were in the middle of its cell
  bool is_chroma;
};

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

void add_resample(GraphBuilder& builder, Axis axis, int length, ResizeKernel kernel, bool centred) {
  const Shape image = builder.shape();
  const int from = axis == Axis::x ? image.width : image.height;
  if (from == length) return;
  if (axis == Axis::x && is_integer(builder.type())) add_expression(builder, "v", SampleType::f32);
  struct CountedTaps {
    std::optional<MemoryLease> memory;
    Resample::Taps taps;
  };
  const auto counted = std::make_shared<CountedTaps>();
  MemoryLease* const memory = builder.settings().frame.memory;
  const Spacing spacing = spacing_of(builder, axis, from, length);
  Resample::Taps& taps = counted->taps =
      taps_for(kernel, from, length, spacing, memory != nullptr ? &counted->memory.emplace(memory) : nullptr);
  const float unit = builder.type() == SampleType::u8 && taps.longest > 1 ? make_whole(taps) : 0;
  centred = centred && taps.longest > 1;
  builder.add(Resample{axis,
                       axis == Axis::x ? Size{length, image.height} : Size{image.width, length},
                       std::max(spacing.scale, static_cast<double>(from) / length),
                       {counted, &taps},
                       unit,
                       centred},
              SampleType::f32);
}

/// Divides premultiplied colour by its alpha.
std::string straightening_formula(PixelFormat format) {
  std::string formula;
  for (int c = 0; c < format.color_channels(); ++c) formula += fmt::format("a <= 0 ? 0 : c{} / a, ", c);
  return formula + "a";
}

Size resized(Size image, ResizeBox target, bool is_exact, bool only_shrinks) {
  double across = target.width > 0 ? 1.0 * target.width / image.width : HUGE_VAL;
  double down = target.height > 0 ? 1.0 * target.height / image.height : HUGE_VAL;
  if (target.percent > 0) across = down = target.percent / 100;
  if (!is_exact || std::isinf(across) || std::isinf(down)) across = down = std::min(across, down);
  const auto side = [&](int length, double factor) {
    constexpr double kProductError = 1e-9;  // a tie rounds up, even if the product is a little below it
    return std::max(
        std::floor(length * (only_shrinks ? std::min(factor, 1.0) : factor) + 0.5 + kProductError), 1.0);
  };
  const double width = side(image.width, across);
  const double height = side(image.height, down);
  if (std::max(width, height) > limits::kImageSide)
    throw RunError("resize would make it {}x{}; the limit is {} pixels a side", width, height,
                   limits::kImageSide);
  return {static_cast<int>(width), static_cast<int>(height)};
}

}  // namespace

void lower_crop(GraphBuilder& builder, Region kept) {
  const Size image = builder.full_size();
  if (kept.columns.end > image.width || kept.rows.end > image.height) {
    throw RunError("crop {}x{}+{}+{} leaves the image, which is {}x{}", kept.columns.size(), kept.rows.size(),
                   kept.columns.begin, kept.rows.begin, image.width, image.height);
  }
  const auto [across, down] = builder.settings().frame.subsampling;
  if (kept.columns.begin % across != 0 || kept.rows.begin % down != 0)
    throw RunError(
        "its colour is stored for blocks of {}x{} pixels, so a crop must start at the corner of one", across,
        down);
  const Size size = builder.change_full_size({kept.columns.size(), kept.rows.size()});
  builder.add(Crop{{Span{0, size.width}.moved(kept.columns.begin / across),
                    Span{0, size.height}.moved(kept.rows.begin / down)}},
              builder.type());
  builder.begin_step();
  Placement& placement = builder.meaning().placement;
  placement.origin[0] += kept.columns.begin * placement.scale[0];
  placement.origin[1] += kept.rows.begin * placement.scale[1];
}

void lower_projection(GraphBuilder& builder, Project::Kind kind) {
  Meaning& meaning = builder.meaning();
  if (std::exchange(meaning.depth, 1) == 1) return;
  if (meaning.kind == Meaning::Kind::flags) kind = Project::Kind::all_flags;
  const SampleType type = builder.type();
  // Hidden colour must not show through another slice. A minimum is hidden wherever any slice is.
  const bool hides_color =
      kind != Project::Kind::min && !meaning.is_premultiplied && builder.hides_transparent_color();
  const Value slice = builder.result();
  if (hides_color && kind == Project::Kind::mean) {
    builder.add(Premultiply{}, SampleType::f32);
  } else if (hides_color) {
    builder.add(HideColor{}, type);
    builder.add(KeepAlpha{}, type, slice);
  }
  builder.add(Project{kind}, builder.type());
  if (hides_color && kind == Project::Kind::mean)
    add_expression(builder, straightening_formula(builder.format()), type);
  if (kind != Project::Kind::mean)
    meaning.fidelity = std::max(builder.input_meaning().fidelity, Fidelity::picked);
  if (meaning.axes.empty()) return;
  // Metadata may refer to an axis by its number, so only the slowest axis is removed altogether.
  meaning.axes[meaning.slice_axis].length = 1;
  if (meaning.slice_axis == 0) meaning.axes.erase(meaning.axes.begin());
}

void lower_resize(GraphBuilder& builder, ResizeBox box, ResizeKernel kernel, bool is_exact,
                  bool only_shrinks) {
  const Shape image = builder.shape();
  const Size size = builder.change_full_size(resized(builder.full_size(), box, is_exact, only_shrinks));
  if (size.width == image.width && size.height == image.height) return;
  Meaning& meaning = builder.meaning();
  meaning.placement.scale[0] *= static_cast<double>(image.width) / size.width;
  meaning.placement.scale[1] *= static_cast<double>(image.height) / size.height;
  // A mean of class numbers or of flags would be another class or flag.
  if (meaning.kind >= Meaning::Kind::classes) kernel = ResizeKernel::nearest;
  if (kernel == ResizeKernel::nearest)
    meaning.fidelity = std::max(builder.input_meaning().fidelity, Fidelity::picked);
  const FilterSettings& settings = builder.settings();
  const bool is_weighted = image.format.has_alpha() && settings.alpha <= AlphaMode::weight &&
                           !meaning.is_premultiplied && kernel != ResizeKernel::nearest;
  const bool centred = !is_integer(image.format.type);
  if (is_weighted) builder.add(Premultiply{}, SampleType::f32);

  // Resampling the columns is the cheaper pass, so it gets the larger image. But if one output row is made of
  // too many of the input's to hold, the rows are narrowed first, and that small image is kept.
  constexpr double kMostWindowBytes = 16 << 20;
  const double shrinkage = static_cast<double>(image.height) / size.height;
  const double window_bytes = 2 * support_of(kernel) * shrinkage * static_cast<double>(image.row_bytes());
  const bool narrows_first =
      window_bytes > kMostWindowBytes && size.width < image.width / 4 && kernel != ResizeKernel::nearest;
  const auto resample = [&] {
    if (shrinkage < 1 || narrows_first) add_resample(builder, Axis::x, size.width, kernel, centred);
    if (narrows_first) builder.keep_result();
    add_resample(builder, Axis::y, size.height, kernel, centred);
    add_resample(builder, Axis::x, size.width, kernel, centred);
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

}  // namespace imgfilt
