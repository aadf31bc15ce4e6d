#include "core/plan/recipe.h"

#include "core/global/measure.h"
#include "core/plan/ranked.h"

namespace imgfilt {
namespace {

std::size_t numbers_for(const PendingStatistic& statistic) {
  return statistic.kind == PendingStatistic::Kind::maximum ? 1 : 4;
}

Estimate measure_estimate(Estimate::Request request, const Feed& all, AlphaMode alpha, MemoryLease& memory) {
  const Feed visible = alpha == AlphaMode::plain ? all : only_visible(all);
  switch (request.kind) {
    case Estimate::Kind::noise: return {.high = noise_of_residual(visible, memory)};
    case Estimate::Kind::skew: return {.high = slope_of_lines(all, request.limit.value(), memory)};
    case Estimate::Kind::margins: return {.content = within_margins(all, request.limit, memory)};
    case Estimate::Kind::range: break;
  }
  const auto [low, high, greatest] = usual_range(visible, memory);
  return {low, high, greatest};
}

}  // namespace

void BatchQuestion::add_answer(const Statistic& all, BatchStatistics& known) const {
  if (statistic.kind == PendingStatistic::Kind::maximum) return known.push_back(all.of_color().value_or(0));
  // For integers the first round is exact already, so it also gives the second round's numbers.
  for (int rounds = buckets.empty() && !all.histogram.has_buckets ? 2 : 1; rounds > 0; --rounds) {
    for (const double percent : statistic.percents) known.push_back(all.histogram.percentile(percent));
  }
}

Graph Recipe::graph_for(const Shape& shape, const FrameFacts& facts,
                        std::optional<Estimate::Request>* missing) const {
  FilterSettings for_frame = settings;
  for_frame.frame = facts;
  const std::optional<WideNumbers>& wide = facts.meaning.wide;
  Graph graph = build_graph(filters, for_frame,
                            wide ? shape.with({SampleType::f32, shape.format.color}) : shape, missing);
  if (wide || effect().has(kMakesLabels) || facts.meaning.kind == Meaning::Kind::labels) widen(graph);
  std::span<const double> known = batch;
  for (Node& node : graph.nodes) {
    if (node.pending.empty() || node.pending[0].scope != PendingStatistic::Scope::batch) continue;
    const std::size_t count = numbers_for(node.pending[0]);
    if (known.size() < count) break;
    const double white = white_of(node.input.type);
    const auto level = [&](double fraction) { return white > 1 ? std::round(fraction * white) : fraction; };
    node.fill_in(node.take_pending(),
                 {count == 1 ? std::vector{known[0] / (white_of(SampleType::u16) / white)}
                             : std::vector{level(known[2]), level(known[3])}});
    known = known.subspan(count);
  }
  return graph;
}

Graph Recipe::measured_graph_for(const Shape& shape, FrameFacts& facts, MemoryLease& memory,
                                 const std::function<void(const Graph&, FrameSink&)>& run) const {
  for (;;) {
    std::optional<Estimate::Request> missing;
    Graph graph = graph_for(shape, facts, &missing);
    if (!missing) return graph;
    const Feed all = [&](FrameSink& sink) { run(graph, sink); };
    facts.estimates.push_back(measure_estimate(*missing, all, settings.alpha, memory));
  }
}

Effect Recipe::effect() const {
  Effect all{Fidelity::identical, kNoUnit};
  for (const Filter& filter : filters) {
    all.fidelity = std::max(all.fidelity, filter.effect.fidelity);
    all.traits |= filter.effect.traits;
  }
  return all;
}

bool Recipe::only_selects() const {
  return std::ranges::all_of(filters, [](const Filter& filter) {
    return filter.effect.fidelity <= Fidelity::picked || filter.effect.has(kSelects);
  });
}

bool Recipe::treats_channels_alike() const {
  return std::ranges::all_of(filters, [](const Filter& filter) {
    return filter.effect.has(kHomogeneous | kSymmetric) && !filter.effect.has(kMixesChannels);
  });
}

std::optional<BatchQuestion> Recipe::batch_question() const {
  std::span<const double> known = batch;
  for (std::size_t index = 0; index < filters.size(); ++index) {
    const std::optional<PendingStatistic>& statistic = filters[index].of_batch;
    if (!statistic) continue;
    if (known.size() < numbers_for(*statistic))
      return BatchQuestion{index, *statistic, {known.begin(), known.end()}};
    known = known.subspan(numbers_for(*statistic));
  }
  return std::nullopt;
}

Recipe Recipe::before(std::size_t filter) const {
  Recipe shorter = *this;
  shorter.filters.resize(filter);
  return shorter;
}

}  // namespace imgfilt
