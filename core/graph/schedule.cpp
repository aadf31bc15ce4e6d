#include "core/graph/schedule.h"

namespace imgfilt {
namespace {

Region offset_by(Region region, Region reach) {
  return {{region.columns.begin + reach.columns.begin, region.columns.end + reach.columns.end},
          {region.rows.begin + reach.rows.begin, region.rows.end + reach.rows.end}};
}

}  // namespace

Schedule::Schedule(const Graph& graph, const std::vector<bool>& fused) : slots{{graph.input}} {
  for (const Node& node : graph.nodes) {
    const std::size_t index = slots.size() - 1;
    const Halo halo = node.halo();
    for (const Value input : node.inputs) slots[input].readers.push_back(index);
    Slot& read = slots[node.inputs[0]];
    if (halo.x + halo.y > 0) {
      if (read.halo.x + read.halo.y > 0 && read.border != node.border)
        throw std::logic_error("a value is read through windows with different borders");
      read.halo = {std::max(read.halo.x, halo.x), std::max(read.halo.y, halo.y)};
      read.border = node.border;
      wraps = wraps || node.border == Border::wrap;
    }
    slots.push_back({.shape = node.view() ? graph.shape_of(index + 1) : read.shape.with(node.output),
                     .inputs = node.inputs,
                     .window = node.reads({})});
  }
  const auto breaks_period = [](const Node& node) {
    return node.view() || (node.has_halo() && node.border != Border::wrap);
  };
  if (wraps && std::ranges::any_of(graph.nodes, breaks_period))
    throw std::logic_error("a graph that wraps must keep one border and one size");

  for (std::size_t index = slots.size() - 1; index-- > 0;) {
    for (bool is_first = true; const Value input : slots[index + 1].inputs) {
      const Region reach = offset_by(slots[index + 1].reach, is_first ? slots[index + 1].window : Region{});
      const bool is_new =
          slots[input].readers.back() == index && (is_first || input != slots[index + 1].inputs[0]);
      slots[input].reach = is_new ? reach : slots[input].reach.hull(reach);
      is_first = false;
    }
  }
  assign_buffers(fused);
}

void Schedule::assign_buffers(const std::vector<bool>& fused) {
  const auto is_fused = [&](std::size_t node) { return node < fused.size() && fused[node]; };
  std::vector<std::size_t> free_from;  // for each buffer, the first node that may write it
  for (Value value = 0; value < slots.size(); ++value) {
    if (value > 0 && is_fused(value - 1)) continue;
    const auto free = std::ranges::find_if(free_from, [&](std::size_t node) { return node < value; });
    const std::size_t buffer = slots[value].buffer = static_cast<std::size_t>(free - free_from.begin());
    if (free == free_from.end()) free_from.emplace_back();
    if (slots[value].readers.empty()) continue;
    const std::size_t last_reader = slots[value].readers.back();
    free_from[buffer] = last_reader + (is_fused(last_reader) ? 2 : 1);
  }
  buffers = free_from.size();
}

std::vector<Schedule::Extent> Schedule::extents(Region result) const {
  std::vector<Extent> all(slots.size());
  all.back() = {result, result};
  for (std::size_t index = slots.size() - 1; index-- > 0;) {
    for (bool is_first = true; const Value input : slots[index + 1].inputs) {
      const Region read = offset_by(all[index + 1].computed, is_first ? slots[index + 1].window : Region{});
      Extent& extent = all[input];
      extent.read = extent.read.rows.empty() ? read : extent.read.hull(read);
      extent.computed =
          wraps ? extent.read
                : extent.read.within({{0, slots[input].shape.width}, {0, slots[input].shape.height}});
      is_first = false;
    }
  }
  return all;
}

Span Schedule::rows_holding(Value value, Span rows) const {
  const Span image{0, slots[value].shape.height};
  return image.contains(rows) ? rows : image;
}

int Schedule::most_rows(Value value, int rows) const {
  const int extra = slots[value].reach.rows.size();
  return wraps && extra > 0 ? slots[value].shape.height : std::min(rows + extra, slots[value].shape.height);
}

Value Schedule::join_after(Value value) const {
  Value join = value + 1;
  for (; value < join; ++value) join = std::max(join, slots[value].readers.back() + 1);
  return join;
}

std::optional<Cut> first_cut(const Graph& graph) {
  const std::vector<Node>& nodes = graph.nodes;
  const auto node = std::ranges::find_if(nodes, &Node::awaits);
  if (node == nodes.end()) return std::nullopt;
  const auto first_of_filter = std::ranges::find(nodes, node->filter, &Node::filter);
  return Cut{static_cast<std::size_t>(node - nodes.begin()),
             static_cast<Value>(first_of_filter - nodes.begin())};
}

std::optional<Value> first_barrier(const Graph& graph) {
  std::optional<bool> wraps;
  for (Value value = 1; value <= graph.nodes.size(); ++value) {
    const Node& node = graph.nodes[value - 1];
    if (node.has_halo()) {
      if (wraps == (node.border != Border::wrap))
        return std::ranges::find(graph.nodes, node.filter, &Node::filter) - graph.nodes.begin();
      wraps = node.border == Border::wrap;
    }
    if (node.is_traced) return value;
  }
  return std::nullopt;
}

std::vector<Graph> split_at_barriers(Graph graph) {
  std::vector<Graph> parts;
  do {
    const Value end = first_barrier(graph).value_or(graph.nodes.size());
    parts.push_back(graph.between(0, end));
    graph = graph.between(end, graph.nodes.size());
  } while (!graph.nodes.empty());
  return parts;
}

}  // namespace imgfilt
