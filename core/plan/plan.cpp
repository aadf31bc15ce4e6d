#include "core/plan/plan.h"

#include <set>

#include "core/io/store.h"
#include "core/plan/division.h"

namespace imgfilt {
namespace {

/// The input of the node's filter.
Value start_of_filter(const Graph& graph, const Node& node) {
  return static_cast<Value>(std::ranges::find(graph.nodes, node.filter, &Node::filter) - graph.nodes.begin());
}

/// The first of the marked values that a node after `place` reads.
Value first_read_after(const Graph& graph, Value place, const std::vector<bool>& is_marked) {
  Value first = place;
  for (const Node& node : std::span(graph.nodes).subspan(place)) {
    for (const Value input : node.inputs) first = input < first && is_marked[input] ? input : first;
  }
  return first;
}

/// The last value on the way to `measured` that later nodes need too, and that ends a long chain of nodes.
/// Unless it is kept, each further statistic computes that chain again.
std::optional<Value> worth_keeping(const Graph& graph, Value measured) {
  constexpr int kLongChain = 8;
  std::vector<int> chain_length{0};
  for (const Node& node : std::span(graph.nodes).first(measured)) {
    int length = 0;
    for (const Value input : node.inputs) length = std::max(length, chain_length[input] + 1);
    chain_length.push_back(length);
  }
  std::vector<bool> is_on_way(graph.nodes.size() + 1);
  std::vector<bool> is_needed_later(is_on_way.size());
  is_on_way[measured] = true;
  for (Value value = graph.nodes.size(); value > 0; --value) {
    if (is_on_way[value] && is_needed_later[value] && chain_length[value] > kLongChain) return value;
    const Node& node = graph.nodes[value - 1];
    const auto* expression = std::get_if<Expression>(&node.operation);
    for (const Value input :
         std::span(node.inputs).first(expression ? expression->inputs.size() : node.inputs.size()))
      (is_on_way[value] ? is_on_way : is_needed_later)[input] = true;
  }
  return std::nullopt;
}

/// The first value at which a stream must end: that of a directive, one that its node asks to be kept, or one
/// between a node that wraps and one that does not, since a Schedule cannot hold both kinds.
std::optional<Value> first_barrier(const Graph& graph) {
  std::optional<bool> wraps;
  Value last_to_care = 0;
  std::vector<bool> depends_on_wrapping{false};
  for (const Node& node : graph.nodes) {
    const Value value = depends_on_wrapping.size();
    const std::optional<bool> own = node.wraps();
    if (own && wraps && own != wraps) {
      // Cut between two filters where that is enough.
      const Value start = start_of_filter(graph, node);
      return first_read_after(graph, last_to_care <= start ? start : value - 1, depends_on_wrapping);
    }
    if (node.is_kept || node.is_view() || node.global() != nullptr) return value;
    if (own) std::tie(wraps, last_to_care) = std::tuple(own, value);
    depends_on_wrapping.push_back(own || std::ranges::any_of(node.inputs, [&](Value input) -> bool {
                                    return depends_on_wrapping[input];
                                  }));
  }
  return std::nullopt;
}

Step::Kind kind_of_step_for(const Graph& graph, const Node& node) {
  if (node.global() != nullptr) return Step::Kind::global;
  if (!node.is_view()) return Step::Kind::stream;
  const auto* turn = std::get_if<Turn>(&node.operation);
  if (turn == nullptr) return node.is<Warp>() ? Step::Kind::tiled : Step::Kind::view;
  // A source gives each row once, so a view must be its only reader.
  const auto reads_same = [&](const Node& other) {
    return std::ranges::count(other.inputs, node.inputs[0]) > 0;
  };
  return turn->orientation.keeps_rows() && std::ranges::count_if(graph.nodes, reads_same) == 1
             ? Step::Kind::view
             : Step::Kind::tiled;
}

bool needs_stack_statistic(const Node& node) {
  return !node.pending.empty() && node.pending[0].scope == PendingStatistic::Scope::stack;
}

/// For each value, how many of its slices must be kept at a time. It is 0 for a value that no Slice reads.
std::vector<int> ring_sizes_of(const Graph& graph) {
  std::vector<int> sizes(graph.nodes.size() + 1);
  for (const Node& node : graph.nodes) {
    if (node.is<Slice>()) sizes[node.inputs[0]] = 1;
  }
  // While slice z of the result is made, a value's slices z + lead.begin to z + lead.end are read.
  std::vector<std::optional<Span>> leads(sizes.size());
  for (Value value = leads.size(); value-- > 0;) {
    Span lead = leads[value].value_or(Span{});
    // A ring holds all those slices, so only the newest one is computed from the value's own inputs.
    if (sizes[value] > 0) sizes[value] = lead.size() + 1, lead.begin = lead.end;
    if (value == 0) break;
    const Node& node = graph.nodes[value - 1];
    // The lead grows both ways, because a border that reflects reads slices on the other side.
    if (const auto* slice = std::get_if<Slice>(&node.operation)) lead = lead.grown(std::abs(slice->dz));
    for (const Value input : node.inputs) leads[input] = lead.hull(leads[input].value_or(lead));
  }
  return sizes;
}

class Planner {
 public:
  Planner(Plan& plan, std::uint64_t spare_memory)
      : plan_(plan), spare_memory_(spare_memory), next_id_(plan.side_images.size() + 1) {}

  /// Goes through the values in order. Once a value has a stage, the graph reads it through a Link instead.
  void plan_stages() {
    Graph graph = plan_.graph;
    const std::vector<int> ring_sizes = ring_sizes_of(graph);
    std::map<Value, std::size_t> rings;  // the step that fills each
    int depth = plan_.depth;
    for (Value value = 0; value <= graph.nodes.size(); ++value) {
      if (value > 0 && depth > 1) {
        Node& node = graph.nodes[value - 1];
        if (const auto* slice = std::get_if<Slice>(&node.operation)) {
          graph.read_instead(value, link({rings.at(node.inputs[0]), slice->dz, node.border}),
                             fmt::format("the slice at {:+}", slice->dz));
        } else if (node.spans_slices()) {
          add_stage(Step::Kind::global, graph.up_to(node.inputs[0]), node).slices = depth;
          if (node.global()->joins_slices) depth = 1;
          graph.read_instead(value, link({last_step()}), "the result of all slices");
        } else if (needs_stack_statistic(node)) {
          node.planned.push_back(node.take_pending());
          add_stage(Step::Kind::measure, graph.up_to(node.inputs[0]), node).slices = depth;
          node.planned.back().step = last_step();
        }
      }
      if (ring_sizes[value] == 0) continue;
      add_stage(Step::Kind::stream, graph.up_to(value)).ring_size = ring_sizes[value];
      graph.read_instead(value, link({rings[value] = last_step()}), "this slice");
    }
    add_stage(Step::Kind::stream, graph.up_to(graph.nodes.size()));
  }

 private:
  std::size_t last_step() const { return plan_.steps.size() - 1; }

  std::size_t link(const Link& to) { return plan_.links.emplace(next_id_++, to).first->first; }

  Step& add_step(Step::Kind kind, Graph graph, Node node = {}) {
    const Span rows{0, graph.output().height};
    return plan_.steps.emplace_back(Step{kind, std::move(graph), rows, false, std::move(node), next_id_++});
  }

  /// Adds the steps that give the graph's result for one slice, and returns the last.
  Step& add_stage(Step::Kind kind, Graph graph, const Node& node = {}) {
    const std::size_t first = plan_.steps.size();
    for (bool has_measured = false; cut_off_step(graph, has_measured);) {
    }
    add_step(kind, std::move(graph), node).first_of_stage = first;
    std::set<std::size_t> read_later;
    for (std::size_t index = plan_.steps.size(); index-- > first;) {
      Step& step = plan_.steps[index];
      for (const std::size_t id : step.graph.source_ids()) {
        if (read_later.insert(id).second) step.last_reads.push_back(id);
      }
    }
    return plan_.steps.back();
  }

  /// Plans the first step that must come before the graph can run in strips. Returns false if there is none.
  bool cut_off_step(Graph& graph, bool& has_measured) {
    const auto waiting =
        std::ranges::find_if(graph.nodes, [](const Node& node) { return !node.pending.empty(); });
    const std::optional<Value> barrier = first_barrier(graph);
    if (barrier && *barrier <= static_cast<Value>(waiting - graph.nodes.begin()))
      return cut_at(graph, *barrier);
    if (waiting == graph.nodes.end()) return false;
    // Keeping the filter's input spares later passes the work of the filters before it. But a large image is
    // not kept for the first statistic, since redoing that work once costs neither memory nor disk.
    const Value start = start_of_filter(graph, *waiting);
    const bool follows_work = start > 0 && !graph.nodes[start - 1].is_source();
    if (follows_work && (has_measured || is_small(graph.shape_of(start), spare_memory_)))
      return cut_at(graph, start);
    const Value measured = waiting->inputs[waiting->pending.back().input];
    if (const auto shared = worth_keeping(graph, measured); shared && has_measured)
      return cut_at(graph, *shared);
    measure(graph, *waiting, measured);
    return has_measured = true;
  }

  /// Adds the step that makes a value, which the rest of the graph then reads as a Source.
  bool cut_at(Graph& graph, Value value) {
    const Node& node = graph.nodes[value - 1];
    const Step::Kind kind = kind_of_step_for(graph, node);
    Graph before = graph.up_to(kind == Step::Kind::stream ? value : node.inputs[0]);
    // Only the rows of a source can be changed as they are read, so any work before a view is kept first.
    if (kind == Step::Kind::view && !before.nodes.empty()) return cut_at(graph, node.inputs[0]);
    graph.read_instead(value, add_step(kind, std::move(before), node).result, "an earlier result");
    graph = graph.up_to(graph.nodes.size());
    return true;
  }

  void measure(Graph& graph, Node& node, Value measured) {
    const auto plan_last = [step = plan_.steps.size()](Node& one) {
      one.planned.emplace_back(one.take_pending()).step = step;
    };
    const PendingStatistic::Kind kind = node.pending.back().kind;
    plan_last(node);
    add_step(Step::Kind::measure, graph.up_to(measured), node);
    // One step serves all the nodes of an expression that use the same statistic.
    for (Node& other : graph.nodes) {
      const auto same = std::ranges::find_if(other.pending, [&](const PendingStatistic& one) {
        return node.is<Expression>() && other.is<Expression>() && one.kind == kind &&
               kind <= PendingStatistic::Kind::mean && other.inputs[one.input] == measured;
      });
      if (same == other.pending.end()) continue;
      std::iter_swap(same, other.pending.end() - 1);
      plan_last(other);
    }
    graph = graph.up_to(graph.nodes.size());
  }

  Plan& plan_;
  std::uint64_t spare_memory_;
  std::size_t next_id_;
};

}  // namespace

Plan::Plan(Graph whole, const Recipe& recipe, std::uint64_t spare_memory, std::optional<Span> rows,
           const Peers* peers)
    : graph(std::move(whole)), depth(graph.meaning_of(0).depth), side_images(recipe.side_images) {
  Planner(*this, spare_memory).plan_stages();
  if (rows) steps.back().rows = rows->within(steps.back().rows);
  if (peers != nullptr && peers->count > 1) divide_among(*peers, recipe, *this);
  if (rows) narrow_earlier_steps(*this);
}

bool reads_other_slices(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.is<Slice>() || node.spans_slices() || needs_stack_statistic(node);
  });
}

}  // namespace imgfilt
