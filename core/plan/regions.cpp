// How a filter that has a region costs time only there.

#include "core/base/thread_pool.h"
#include "core/graph/schedule.h"
#include "core/plan/shortcuts.h"

namespace imgfilt {
namespace {

/// Computes all pixels in the cheap way, and then those that a region reaches in the full way.
class RegionGraph final : public ChoosingGraph {
 public:
  RegionGraph(Form full, Form cheap, std::vector<Region> reached, int halo_rows)
      : ChoosingGraph(std::move(full), std::move(cheap)),
        reached_(std::move(reached)),
        stripe_rows_(std::max(2 * kRowsPerHaloRow * halo_rows, kLowestStripe)) {
    std::ranges::sort(reached_, {}, [](Region region) { return region.columns.begin; });
  }

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    const Region all{{0, target.shape.width}, target.rows};
    const Sources own = full_.pick(sources);
    if (full_.prepared->can_filter_columns()) {
      cheap_.prepared->filter(cheap_.pick(sources), target);
      for_each_in_parallel(divide_up(all.rows.size(), stripe_rows_), [&](int stripe) {
        const Span rows = Span{0, stripe_rows_}.moved(all.rows.begin + stripe * stripe_rows_);
        for (const Region block : blocks_in(all.within({all.columns, rows})))
          full_.prepared->filter_columns(own, target.part(block.rows), block.columns);
      });
    } else {
      const Span rows = rows_reached(all);
      if (rows != all.rows) cheap_.prepared->filter(cheap_.pick(sources), target);
      if (!rows.empty()) full_.prepared->filter(own, target.part(rows));
    }
    return {.compute = clock.seconds()};
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    const Form& form = rows_reached({{0, target.shape.width}, target.rows}).empty() ? cheap_ : full_;
    return form.prepared->reduce(kind, form.pick(sources), target);
  }

 private:
  static constexpr int kLowestStripe = 64;

  /// Blocks that do not overlap, and that cover what the regions reach of a stripe.
  std::vector<Region> blocks_in(Region stripe) const {
    constexpr int kStep = static_cast<int>(kRowAlignment);
    std::vector<Region> blocks;
    for (const auto [columns, rows] : reached_) {
      const Region block = stripe.within({{columns.begin / kStep * kStep, columns.end}, rows});
      if (block.empty()) continue;
      if (blocks.empty() || blocks.back().columns.end < block.columns.begin) blocks.push_back(block);
      blocks.back() = blocks.back().hull(block);
    }
    return blocks;
  }

  Span rows_reached(Region all) const {
    Span rows;
    for (const Region block : blocks_in(all)) rows = rows.empty() ? block.rows : rows.hull(block.rows);
    return rows;
  }

  std::vector<Region> reached_;  // of the result, from left to right
  int stripe_rows_;
};

}  // namespace

std::unique_ptr<PreparedGraph> prepare_with_shortcuts(const Prepare& prepare, const Graph& graph,
                                                      std::uint64_t scratch_limit) {
  const auto has_regions = [](const Node& node) {
    return node.is<Shortcut>() && !std::get<Shortcut>(node.operation).regions.empty();
  };
  if (std::ranges::none_of(graph.nodes, has_regions))
    return prepare_around_voids(prepare, graph, scratch_limit);
  const Schedule schedule(graph);
  const Prepare inner = std::bind_front(prepare_around_voids, std::cref(prepare));
  if (schedule.wraps) return inner(graph.without_regions(false), scratch_limit);
  std::vector<Region> reached;
  for (Value value = 1; value <= graph.nodes.size(); ++value) {
    if (!has_regions(graph.nodes[value - 1])) continue;
    for (const Region region : std::get<Shortcut>(graph.nodes[value - 1].operation).regions) {
      if (const Region own = schedule.reached_from(value, region); !own.empty()) reached.push_back(own);
    }
  }
  return std::make_unique<RegionGraph>(Form(inner, graph, graph.without_regions(false), scratch_limit / 2),
                                       Form(inner, graph, graph.without_regions(true), scratch_limit / 2),
                                       std::move(reached), schedule.halo().y);
}

}  // namespace imgfilt
