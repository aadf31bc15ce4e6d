#include "core/graph/graph.h"

namespace imgfilt {
namespace {

Graph resolve_shortcuts(const Graph& graph, bool takes_them, bool only_with_regions) {
  const auto resolved = [&](Value value) {
    for (; value > 0; value = graph.nodes[value - 1].inputs[takes_them ? 1 : 0]) {
      const auto* shortcut = std::get_if<Shortcut>(&graph.nodes[value - 1].operation);
      if (shortcut == nullptr || (only_with_regions && shortcut->regions.empty())) break;
    }
    return value;
  };
  Graph all = graph;
  for (Node& node : all.nodes) std::ranges::transform(node.inputs, node.inputs.begin(), resolved);
  return all.up_to(resolved(graph.nodes.size()));
}

}  // namespace

Halo Node::halo(std::size_t place) const {
  return std::visit(
      [place]<class Op>(const Op& op) {
        if constexpr (Pointwise<Op> || !IsOperation<Op>)
          return Halo{};
        else if constexpr (std::is_same_v<Op, Expression>)
          return place < op.inputs.size() ? op.inputs[place].halo : Halo{};
        else if constexpr (kIsAnyOf<Op, RankAcross, Majority>)
          return op.halo(place);
        else
          return place == 0 ? op.halo() : Halo{};
      },
      operation);
}

std::optional<bool> Node::wraps() const {
  for (std::size_t place = 0; place < inputs.size(); ++place) {
    if (const Halo own = halo(place); own.x + own.y > 0) return border == Border::wrap;
  }
  const bool needs_position = std::visit([]<class Op>(const Op&) { return NeedsPosition<Op>; }, operation);
  return needs_position || (size() && !is_source() && !is_view() && global() == nullptr)
             ? std::optional(false)
             : std::nullopt;
}

std::optional<Size> Node::size() const {
  return std::visit(
      []<class Op>(const Op& op) -> std::optional<Size> {
        if constexpr (HasOwnSize<Op>) return op.size;
        return std::nullopt;
      },
      operation);
}

const Global* Node::global() const {
  return std::visit(
      []<class Op>(const Op& op) -> const Global* {
        if constexpr (std::is_base_of_v<Global, Op>) return &op;
        return nullptr;
      },
      operation);
}

bool Node::keeps_voids() const {
  return std::visit([]<class Op>(const Op&) { return KeepsVoids<Op>; }, operation);
}

Description Node::describe() const {
  return std::visit([](const auto& op) { return op.describe(); }, operation);
}

Region Node::window(std::size_t place) const {
  return std::visit(
      [own = halo(place)]<class Op>(const Op& op) -> Region {
        if constexpr (IsOperation<Op> && HasOwnSize<Op>) return op.window();
        return {Span{}.grown(own.x), Span{}.grown(own.y)};
      },
      operation);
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

PendingStatistic Node::take_pending() {
  const PendingStatistic last = pending.back();
  pending.pop_back();
  if (const auto* expression = std::get_if<Expression>(&operation); expression && pending.empty())
    inputs.resize(expression->inputs.size());
  if (is<Equalize>()) inputs.resize(1);
  return last;
}

void Node::fill_in(const PendingStatistic& statistic, const Measured& measured) {
  const std::vector<double>& numbers = measured.numbers;
  if (auto* equalize = std::get_if<Equalize>(&operation)) equalize->tables = measured.tables;
  if (auto* expression = std::get_if<Expression>(&operation)) {
    for (auto step = expression->instructions.begin() + statistic.instruction; const double number : numbers)
      step++->number = static_cast<float>(number);
  }
  if (auto* scaling = std::get_if<Convolve>(&operation)) {
    // The last number becomes white. The first becomes black if there are two, and else 0 stays black.
    const double low = numbers.size() > 1 ? numbers[0] : 0;
    const double range = numbers.back() - low;
    const double white = white_of(output.type);
    *scaling = range > 0 && std::isfinite(range)
                   ? Convolve{.weights = {white}, .scaling = {.offset = 0 - low * white, .divisor = range}}
                   : Convolve{.weights = {1}};
  }
}

void Node::fill_in_provisionally() {
  for (const auto& statistics : {pending, planned}) {
    for (const PendingStatistic& statistic : statistics) fill_in(statistic, {{white_of(input.type)}});
  }
  if (auto* equalize = std::get_if<Equalize>(&operation)) {
    const auto tiles = static_cast<std::size_t>(equalize->grid.tiles);
    equalize->tables = std::make_shared<std::vector<std::uint16_t>>(tiles * tiles << 8 * size_of(input.type));
  }
}

Shape Graph::shape_of(Value value) const {
  const PixelFormat format = value == 0 ? input.format : nodes[value - 1].output;
  for (; value > 0; value = nodes[value - 1].inputs[0]) {
    if (const std::optional<Size> size = nodes[value - 1].size()) return {size->width, size->height, format};
  }
  return input.with(format);
}

const Meaning& Graph::meaning_of(Value value) const {
  static const Meaning picture;
  const std::shared_ptr<const Meaning>& stated = value == 0 ? input_meaning : nodes[value - 1].meaning;
  return stated ? *stated : picture;
}

std::vector<std::size_t> Graph::source_ids() const {
  std::vector<std::size_t> ids{input_id};
  for (const Node& node : nodes) {
    if (node.is_source()) ids.push_back(std::get<Source>(node.operation).id);
  }
  return ids;
}

Graph Graph::up_to(Value last) const {
  std::vector<bool> is_needed(last + 1);
  is_needed[last] = true;
  for (Value value = last; value > 0; --value) {
    for (const Value read : nodes[value - 1].inputs) is_needed[read] = is_needed[read] || is_needed[value];
  }
  const auto first = static_cast<Value>(std::ranges::find(is_needed, true) - is_needed.begin());
  Graph part{shape_of(first),
             {},
             first == 0 ? input_id : std::get<Source>(nodes[first - 1].operation).id,
             nodata_of(first),
             first == 0 ? input_meaning : nodes[first - 1].meaning};
  std::vector<Value> renamed(last + 1);
  for (Value value = first + 1; value <= last; ++value) {
    if (!is_needed[value]) continue;
    for (Value& read : part.nodes.emplace_back(nodes[value - 1]).inputs) read = renamed[read];
    renamed[value] = part.nodes.size();
  }
  return part;
}

void Graph::read_instead(Value value, std::size_t id, std::string what) {
  if (value == 0) return void(input_id = id);
  const Shape shape = shape_of(value);
  Node& node = nodes[value - 1];
  node = {.operation = Source{id, {shape.width, shape.height}, std::move(what)},
          .input = shape.format,
          .output = shape.format,
          .filter = node.filter,
          .nodata = node.nodata,
          .meaning = node.meaning};
}

Graph Graph::without_shortcuts(bool takes_them) const { return resolve_shortcuts(*this, takes_them, false); }

Graph Graph::without_regions(bool takes_shortcuts) const {
  return resolve_shortcuts(*this, takes_shortcuts, true);
}

}  // namespace imgfilt
