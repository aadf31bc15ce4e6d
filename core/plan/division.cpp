#include "core/plan/division.h"

#include "core/graph/schedule.h"

namespace imgfilt {
namespace {

/// A process has the labels of its own part only, so nothing may read them anywhere else.
void check_labels_stay_in_place(const Peers& peers, const Recipe& recipe, const Graph& graph) {
  std::vector<bool> follows_labels{false};
  for (const Node& node : graph.nodes) {
    const bool reads_labels =
        std::ranges::any_of(node.inputs, [&](Value input) -> bool { return follows_labels[input]; });
    const bool reaches =
        node.is<Slice>() || node.size() || (node.global() != nullptr && !node.is<Label>()) || [&] {
          for (std::size_t place = 0; place < node.inputs.size(); ++place) {
            if (node.halo(place).y > 0) return true;
          }
          return false;
        }();
    if (reads_labels && reaches)
      refuse_to_divide(peers, recipe.filters.at(node.filter).text, "reads the labels of other parts");
    follows_labels.push_back(reads_labels ||
                             (node.is<Label>() && (node.spans_slices() || peers.divides_rows())));
  }
}

}  // namespace

void refuse_to_divide(const Peers& peers, std::string_view filter, std::string_view cause) {
  throw RunError("{} {}, so it cannot be divided among {}; run that step apart, in one process", filter,
                 cause, peers.can_exchange() ? "ranks" : "shards");
}

void divide_among(const Peers& peers, const Recipe& recipe, Plan& plan) {
  for (Step& step : plan.steps) {
    const bool measures = step.kind == Step::Kind::measure;
    const bool has_parts = step.slices > 0 || peers.divides_rows();
    if (!measures && (step.kind != Step::Kind::global || !has_parts)) continue;
    const std::string& filter = recipe.filters.at(step.node.filter).text;
    if (!measures && !step.node.is<Label>()) refuse_to_divide(peers, filter, "needs the whole image at once");
    if (!peers.can_exchange())
      throw RunError(filter + " needs to know about all parts of the image", Hint::use_ranks);
    step.is_divided = has_parts;
    step.rows = peers.part_of(1, step.rows.end).rows;
  }
  check_labels_stay_in_place(peers, recipe, plan.graph);
}

void narrow_earlier_steps(Plan& plan) {
  std::map<std::size_t, Span> read;  // by the ids of the steps' results
  for (auto step = plan.steps.rbegin(); step != plan.steps.rend(); ++step) {
    const bool keeps_rows = step->kind == Step::Kind::stream || step->node.is<Recolor>();
    if (step != plan.steps.rbegin() && keeps_rows) step->rows = read[step->result];
    if (step->rows.empty()) continue;
    const Schedule schedule(step->graph);
    for (auto source = schedule.sources.begin(); std::size_t id : step->graph.source_ids()) {
      const Span rows = schedule.wraps ? Span{0, step->graph.shape_of(*source).height}
                                       : schedule.source_rows(step->rows, *source);
      if (plan.links.contains(id)) id = plan.steps[plan.links.at(id).step].result;
      read[id] = read[id].empty() ? rows : rows.hull(read[id]);
      ++source;
    }
  }
}

}  // namespace imgfilt
