#include "core/graph/graph.h"

namespace imgfilt {

Halo Node::halo() const {
  return std::visit(
      []<class Op>(const Op& op) {
        if constexpr (Pointwise<Op>)
          return Halo{};
        else
          return op.halo();
      },
      operation);
}

bool Node::awaits() const {
  const auto* flatten = std::get_if<Flatten>(&operation);
  return awaited_maximum != Scope::none || (flatten != nullptr && flatten->awaits_means);
}

std::optional<Region> Node::view() const {
  return std::visit(
      [](const auto& op) -> std::optional<Region> {
        if constexpr (requires { op.view(); }) return op.view();
        return std::nullopt;
      },
      operation);
}

Region Node::reads(Region made) const {
  const Region origin = view().value_or(Region{});
  return {made.columns.moved(origin.columns.begin).grown(halo().x),
          made.rows.moved(origin.rows.begin).grown(halo().y)};
}

std::optional<Bounds> Node::sum_bounds() const {
  const auto* convolve = std::get_if<Convolve>(&operation);
  if (convolve == nullptr || !input_bounds) return std::nullopt;
  Bounds sum;
  for (const double weight : convolve->weights) {
    if (weight != std::floor(weight)) return std::nullopt;
    sum.least += weight * (weight < 0 ? input_bounds->greatest : input_bounds->least);
    sum.greatest += weight * (weight < 0 ? input_bounds->least : input_bounds->greatest);
  }
  return sum;
}

void Node::stretch_from(std::optional<double> maximum) {
  const bool scales = maximum && *maximum > 0 && std::isfinite(*maximum);
  operation = Convolve{.weights = {scales ? white_of(output.type) : 1},
                       .scaling = {.divisor = scales ? *maximum : 1}};
  awaited_maximum = Scope::none;
}

Shape Graph::shape_of(Value value) const {
  const PixelFormat format = value == 0 ? input.format : nodes[value - 1].output;
  for (; value > 0; value = nodes[value - 1].inputs[0]) {
    if (const std::optional<Region> view = nodes[value - 1].view())
      return {view->columns.size(), view->rows.size(), format};
  }
  return input.with(format);
}

Graph Graph::between(Value first, Value last) const {
  std::vector<bool> is_needed(last + 1);
  is_needed[last] = true;
  for (Value value = last; value > first; --value) {
    for (const Value read : nodes[value - 1].inputs) is_needed[read] = is_needed[read] || is_needed[value];
  }
  Graph part{shape_of(first)};
  std::vector<Value> renamed(last + 1);
  for (Value value = first + 1; value <= last; ++value) {
    if (!is_needed[value]) continue;
    for (Value& read : part.nodes.emplace_back(nodes[value - 1]).inputs) read = renamed[read];
    renamed[value] = part.nodes.size();
  }
  return part;
}

}  // namespace imgfilt
