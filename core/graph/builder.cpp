#include "core/graph/builder.h"

namespace imgfilt {
namespace {

std::optional<Bounds> bounds_of_type(SampleType type) {
  if (type != SampleType::u8 && type != SampleType::u16) return std::nullopt;
  return Bounds{0, white_of(type)};
}

std::optional<Bounds> output_bounds(const Node& node) {
  const std::optional<Bounds> of_type = bounds_of_type(node.output.type);
  if (node.output.type == SampleType::f32) return std::nullopt;
  if (const auto* premultiply = std::get_if<Premultiply>(&node.operation); premultiply && node.input_bounds) {
    const double white = white_of(node.input.type);
    return Bounds{-premultiply->centre * white, (white - premultiply->centre) * white};
  }
  const std::optional<Bounds> sum = node.sum_bounds();
  if (!sum || !node.awaited.empty()) return of_type;
  const Scaling& scaling = std::get<Convolve>(node.operation).scaling;
  if (of_type) {
    const double greatest = (sum->magnitude() + std::fabs(scaling.offset)) / scaling.divisor;
    return Bounds{0, std::min(of_type->greatest, std::ceil(greatest))};
  }
  return scaling.divisor == 1 && scaling.offset == 0 && !scaling.magnitude ? sum : std::nullopt;
}

}  // namespace

Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input) {
  GraphBuilder builder(settings, input);
  for (const Filter& filter : filters) builder.add_filter(filter);
  return builder.finish();
}

FilterSettings Filter::settings_within(FilterSettings chain) const {
  chain.border = own_border.value_or(chain.border.value_or(default_border));
  chain.range = own_range.value_or(chain.range);
  if (chain.alpha_is != AlphaMeaning::validity) chain.alpha = own_alpha.value_or(chain.alpha);
  return chain;
}

void GraphBuilder::add_filter(const Filter& filter) {
  add_inner_filter(filter);
  ++filters_added_;
}

void GraphBuilder::add_inner_filter(const Filter& filter) {
  const auto state = [this] {
    return std::tie(settings_, source_, source_type_, traces_edges_, restores_alpha_);
  };
  const std::tuple<FilterSettings, Value, SampleType, bool, bool> outer = state();
  settings_ = filter.settings_within(chain_);
  restores_alpha_ = settings_.alpha_is == AlphaMeaning::validity;
  traces_edges_ = false;
  begin_step();
  filter.lower(*this);
  // The edges of alpha are of no use, whatever the mode.
  if (traces_edges_ && format().has_alpha()) restores_alpha_ = true;
  if (restores_alpha_ && result_ != source_) add(KeepAlpha{}, type(), source_);
  if (traces_edges_) graph_.nodes.back().is_kept = graph_.nodes.back().is_traced = true;
  state() = outer;
}

void GraphBuilder::begin_step() {
  source_ = result_;
  source_type_ = type();
}

AlphaMode GraphBuilder::choose_alpha(AlphaMode usual) {
  if (!format().has_alpha()) return AlphaMode::plain;
  const AlphaMode mode = settings_.alpha == AlphaMode::automatic ? usual : settings_.alpha;
  restores_alpha_ = restores_alpha_ || mode == AlphaMode::keep;
  return mode == AlphaMode::weight && settings_.alpha_is == AlphaMeaning::premultiplied ? AlphaMode::plain
                                                                                        : mode;
}

void GraphBuilder::choose_pointwise_alpha() {
  if (choose_alpha(AlphaMode::keep) == AlphaMode::weight) restores_alpha_ = true;
}

bool GraphBuilder::hides_transparent_color() const {
  return format().has_alpha() && settings_.alpha == AlphaMode::automatic &&
         settings_.alpha_is == AlphaMeaning::straight;
}

Scaling GraphBuilder::with_range(Scaling scaling) const {
  const double mid_gray = is_integer(source_type_) ? (white_of(source_type_) + 1) / 2 : 0.5;
  scaling.magnitude = settings_.range == RangeMode::abs || settings_.range == RangeMode::fit;
  if (settings_.range == RangeMode::shift) scaling.offset += mid_gray * scaling.divisor;
  return scaling;
}

SampleType GraphBuilder::ranged_type() const {
  return settings_.range == RangeMode::fit && is_integer(source_type_) ? SampleType::f64 : source_type_;
}

void GraphBuilder::finish_range() {
  if (settings_.range == RangeMode::fit) add_stretch(source_type_);
}

void GraphBuilder::add_stretch(SampleType output, const Awaited& statistic) {
  add_scaling({}, output);
  await(statistic);
}

std::optional<Bounds> GraphBuilder::bounds() const {
  // Forgetting what earlier filters proved makes a filter lower the same way in a chain as alone.
  if (result_ == source_) return bounds_of_type(type());
  return declared_bounds_.contains(result_) ? declared_bounds_.at(result_)
                                            : output_bounds(graph_.nodes[result_ - 1]);
}

Node GraphBuilder::next_node(Operation operation, PixelFormat output) const {
  return {std::move(operation),
          {result_},
          settings_.border.value_or(Border::replicate),
          format(),
          output,
          bounds(),
          filters_added_};
}

Value GraphBuilder::add_node(Operation operation, PixelFormat output, std::vector<Value> inputs) {
  if (!inputs.empty()) result_ = inputs[0];
  Node node = next_node(std::move(operation), output);
  node.inputs = std::move(inputs);
  for (std::size_t place = 0; Value & input : node.inputs) {
    const Halo halo = node.halo(place++);
    if (halo.x + halo.y == 0 || borders_.try_emplace(input, node.border).first->second == node.border)
      continue;
    // A value has one border, so a window with another one reads a copy.
    resume_from(input);
    input = add_scaling({}, type());
  }
  graph_.nodes.push_back(std::move(node));
  return result_ = graph_.nodes.size();
}

Value GraphBuilder::add(Operation operation, PixelFormat output, std::optional<Value> second) {
  return add_node(std::move(operation), output,
                  second ? std::vector{result_, *second} : std::vector{result_});
}

void GraphBuilder::add_sums(Convolve convolve) {
  convolve.scaling = {};
  SampleType holder = SampleType::f64;
  if (const std::optional<Bounds> sum = next_node(convolve, format()).sum_bounds()) {
    if (sum->magnitude() <= std::numeric_limits<std::int32_t>::max()) holder = SampleType::i32;
    if (sum->least == 0 && sum->greatest <= white_of(SampleType::u16)) holder = SampleType::u16;
  }
  add(std::move(convolve), holder);
}

}  // namespace imgfilt
