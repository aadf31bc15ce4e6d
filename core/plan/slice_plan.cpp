#include "core/plan/slice_plan.h"

namespace imgfilt {

bool reads_other_slices(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.is<Slice>() || node.is<Project>() ||
           (!node.pending.empty() && node.pending[0].scope == PendingStatistic::Scope::stack);
  });
}

SlicePlan::SlicePlan(Graph whole, std::size_t first_id)
    : graph(std::move(whole)), first_id(first_id), ring_sizes(graph.nodes.size() + 1) {
  for (const Node& node : graph.nodes) {
    if (node.is<Slice>()) ring_sizes[node.inputs[0]] = 1;
  }
  // While one slice of the result is made, a value is read from `lead.begin` slices after it to `lead.end`.
  std::vector<std::optional<Span>> leads(ring_sizes.size());
  for (Value value = leads.size(); value-- > 0;) {
    Span lead = leads[value].value_or(Span{});
    if (ring_sizes[value] > 0) ring_sizes[value] = lead.size() + 1, lead.begin = lead.end;
    if (value == 0) break;
    const Node& node = graph.nodes[value - 1];
    // A border that reflects reads to the other side.
    if (const auto* slice = std::get_if<Slice>(&node.operation)) lead = lead.grown(std::abs(slice->dz));
    for (const Value input : node.inputs) leads[input] = lead.hull(leads[input].value_or(lead));
  }
}

Graph SlicePlan::part_for(Value value) const {
  Graph part = graph;
  for (Value other = 1; other <= value; ++other) {
    const Node& node = graph.nodes[other - 1];
    if (const auto* slice = std::get_if<Slice>(&node.operation))
      part.read_instead(other, first_id + other, slice->describe().pattern);
    else if (const auto* projection = std::get_if<Project>(&node.operation))
      part.read_instead(other, first_id + other, projection->describe().pattern);
    else if (other < value && ring_sizes[other] > 0)
      part.read_instead(other, first_id + other, "this slice");
  }
  return part.up_to(value);
}

std::optional<Value> SlicePlan::value_of(std::size_t id) const {
  if (id == 0) return 0;
  return id > first_id ? std::optional(id - first_id) : std::nullopt;
}

std::vector<Graph> SlicePlan::parts() const {
  std::vector<Graph> all;
  for (Value value = 1; value < graph.nodes.size(); ++value) {
    if (ring_sizes[value] > 0 || graph.nodes[value].is<Project>()) all.push_back(part_for(value));
  }
  all.push_back(part_for(graph.nodes.size()));
  return all;
}

}  // namespace imgfilt
