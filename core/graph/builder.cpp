#include "core/graph/builder.h"

#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/limits.h"

namespace imgfilt {
namespace {

std::optional<Bounds> bounds_of_type(SampleType type) {
  if (type != SampleType::u8 && type != SampleType::u16) return std::nullopt;
  return Bounds{0, white_of(type)};
}

std::optional<Bounds> output_bounds(const Node& step) {
  const std::optional<Bounds> of_type = bounds_of_type(step.output.type);
  if (step.output.type == SampleType::f32) return std::nullopt;
  if (const auto* premultiply = std::get_if<Premultiply>(&step.operation); premultiply && step.input_bounds) {
    const double white = white_of(step.input.type);
    return Bounds{-premultiply->centre * white, (white - premultiply->centre) * white};
  }
  const std::optional<Bounds> sum = step.sum_bounds();
  if (!sum) return of_type;
  const Scaling& scaling = std::get<Convolve>(step.operation).scaling;
  if (of_type) {
    const double greatest = (sum->magnitude() + std::fabs(scaling.offset)) / scaling.divisor;
    return Bounds{0, std::min(of_type->greatest, std::ceil(greatest))};
  }
  return scaling.divisor == 1 && scaling.offset == 0 && !scaling.magnitude ? sum : std::nullopt;
}

bool reads_original(const Operation& operation) {
  return std::holds_alternative<Unpremultiply>(operation) || std::holds_alternative<KeepAlpha>(operation) ||
         std::holds_alternative<Unsharp>(operation);
}

}  // namespace

Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input) {
  if (filters.size() > limits::kChainFilters) {
    throw UsageError("the chain has {} filters; the limit is {}", filters.size(), limits::kChainFilters);
  }
  GraphBuilder builder(settings, input);
  for (const Filter& filter : filters) builder.add_filter(filter);
  return builder.chain();
}

void GraphBuilder::add_filter(const Filter& filter) {
  border_ = settings_.border.value_or(filter.default_border);
  take_as_original();
  // Forgetting what earlier filters proved makes a filter lower the same way in a chain as alone.
  bounds_ = bounds_of_type(type());
  const std::size_t steps_before = chain_.steps.size();
  filter.lower(*this);
  if (settings_.alpha_is == AlphaMeaning::validity && chain_.steps.size() > steps_before)
    add(KeepAlpha{}, type());
  ++filters_added_;
}

AlphaMode GraphBuilder::alpha_mode(AlphaMode usual) const {
  if (!format().has_alpha()) return AlphaMode::plain;
  const AlphaMode mode = settings_.alpha == AlphaMode::automatic ? usual : settings_.alpha;
  return mode == AlphaMode::weight && settings_.alpha_is == AlphaMeaning::premultiplied ? AlphaMode::plain
                                                                                        : mode;
}

bool GraphBuilder::hides_transparent_color() const {
  return format().has_alpha() && settings_.alpha == AlphaMode::automatic &&
         settings_.alpha_is == AlphaMeaning::straight;
}

Node GraphBuilder::next_step(Operation operation, PixelFormat output) const {
  const auto original = reads_original(operation) ? std::optional{original_} : std::nullopt;
  return {std::move(operation), border_, format(), output, bounds_, original, filters_added_};
}

void GraphBuilder::add(Operation operation, PixelFormat output) {
  chain_.steps.push_back(next_step(std::move(operation), output));
  bounds_ = output_bounds(chain_.steps.back());
}

void GraphBuilder::add_sums(Convolve convolve) {
  convolve.scaling = {};
  SampleType holder = SampleType::f64;
  if (const std::optional<Bounds> sum = next_step(convolve, format()).sum_bounds()) {
    if (sum->magnitude() <= std::numeric_limits<std::int32_t>::max()) holder = SampleType::i32;
    if (sum->least == 0 && sum->greatest <= white_of(SampleType::u16)) holder = SampleType::u16;
  }
  add(std::move(convolve), holder);
}

}  // namespace imgfilt
