#include <fmt/args.h>

#include "cli/commands/commands.h"
#include "cli/terminal/console.h"
#include "core/graph/schedule.h"
#include "core/jobs/file_job.h"

namespace imgfilt {
namespace {

constexpr std::string_view kIndent = "\n       ";

/// The top left corner of a large matrix.
std::string describe_matrix(const std::vector<double>& weights, int height) {
  constexpr int kMostShown = 31;
  const int width = static_cast<int>(weights.size()) / height;
  std::vector<std::string> cells;
  std::size_t widest = 0;
  for (int y = 0; y < std::min(height, kMostShown); ++y) {
    for (int x = 0; x < std::min(width, kMostShown); ++x) {
      cells.push_back(fmt::format("{:.7g}", weights[y * width + x]));
      widest = std::max(widest, cells.back().size());
    }
  }
  std::string text;
  const auto columns = static_cast<std::size_t>(std::min(width, kMostShown));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    text += fmt::format("{}{:>{}}", i % columns == 0 ? kIndent : " ", cells[i], widest);
    if (width > kMostShown && i % columns == columns - 1) text += " ...";
  }
  return height > kMostShown ? fmt::format("{}{}...", text, kIndent) : text;
}

std::string describe_pending(const PendingStatistic& statistic) {
  using enum PendingStatistic::Kind;
  switch (statistic.kind) {
    case maximum: return "the max-reduction";
    case minimum: return "the min-reduction";
    case mean: return "the mean";
    case channel_means: return "each channel's mean";
    case percentiles: return fmt::format("the percentiles {}", fmt::join(statistic.percents, " and "));
    case otsu_levels: return "each channel's histogram";
    case tile_histograms: break;
  }
  return "each tile's histogram";
}

std::string describe_operation(const Node& node) {
  if (!node.planned.empty() && node.is<Convolve>())
    return node.planned[0].kind == PendingStatistic::Kind::maximum
               ? "scale the largest colour sample to white"
               : "map two levels to 0 and white";
  const Description words = node.describe();
  fmt::dynamic_format_arg_store<fmt::format_context> numbers;
  for (const double number : words.numbers) numbers.push_back(number);
  std::string text;
  for (const char letter : fmt::vformat(words.pattern, numbers))
    text += letter == '\n' ? kIndent : std::string_view(&letter, 1);
  return text + describe_matrix(words.weights, words.weight_rows);
}

std::string describe_node(const Node& node, const std::string& algorithm) {
  std::string text = "  node " + describe_operation(node);
  if (node.is_source()) return text + "\n";
  for (const PendingStatistic& statistic : node.planned)
    text += fmt::format("{}with {} from step {}", kIndent, describe_pending(statistic), statistic.step + 1);
  text += fmt::format("{}samples {} to {}", kIndent, name_of(node.input.type), name_of(node.output.type));
  if (const Halo halo = node.halo(); halo.x + halo.y > 0)
    text +=
        fmt::format(", border {}, halo {}x{}", kBorderNames[static_cast<int>(node.border)], halo.x, halo.y);
  return fmt::format("{}{}algorithm: {}\n", text, kIndent, algorithm);
}

std::string describe_split(const std::vector<Span>& parts) {
  constexpr std::size_t kMostShown = 32;
  std::string text = counted(parts.size(), "part") + " of rows:";
  for (const Span part : std::span(parts).first(std::min(parts.size(), kMostShown)))
    text += fmt::format(" [{}, {})", part.begin, part.end);
  return parts.size() > kMostShown ? text + " ..." : text;
}

std::string describe_step(const Step& step, bool is_last) {
  const std::string_view slices = step.slices > 0 ? " of all slices" : "";
  switch (step.kind) {
    case Step::Kind::measure: {
      const PendingStatistic& statistic = step.node.planned.back();
      return fmt::format("measure {}{}", describe_pending(statistic),
                         statistic.scope == PendingStatistic::Scope::batch ? " of all inputs" : slices);
    }
    case Step::Kind::global: return fmt::format("absorb the rows{} on the host, and solve", slices);
    case Step::Kind::view: return "change the rows on the host, as later steps read them";
    case Step::Kind::tiled:
      return "keep the rows in a store, and make tiles of them as later steps need those";
    case Step::Kind::stream: break;
  }
  return fmt::format("stream rows [{}, {}) to {}", step.rows.begin, step.rows.end,
                     is_last              ? "the output"
                     : step.ring_size > 0 ? "a ring of " + counted(step.ring_size, "slice")
                                          : "a store");
}

/// The graph as a backend would get it near voids, with typical numbers in place of the statistics.
Graph runnable(const Step& step) {
  Graph graph = step.graph.without_shortcuts(false);
  std::ranges::for_each(graph.nodes, &Node::fill_in_provisionally);
  return graph;
}

/// Without a file, the image is taken to be a slice of a volume.
Plan plan_to_explain(const Options& options, Engine& engine) {
  const Recipe& recipe = options.recipe;
  if (options.inputs.empty()) {
    const Header header{shape_without_file(options)};
    FrameFacts facts = facts_of(header, options.file);
    facts.meaning.depth = 2;
    return {recipe.graph_for(header.shape, facts), recipe, engine.budget.memory};
  }
  try {
    const Document document(options.inputs[0], options.file.page);
    Graph graph;
    engine.with_memory([&](MemoryLease& memory) {
      graph =
          FileJob(engine.context(memory), recipe, options.file, document, [](const Loss&) {}).first_graph();
    });
    return {std::move(graph), recipe, engine.budget.memory};
  } catch (const RunError& error) {
    throw RunError(about(options.inputs[0], describe_exception(error)));
  }
}

}  // namespace

Shape shape_without_file(const Options& options) {
  const Shape shape = options.noise.value_or(kUsualShape);
  try {
    build_graph(options.recipe.filters, options.recipe.settings, shape);
  } catch (const RunError& error) {
    throw UsageError("an image of {} is assumed, unless you name a file or give --size: {}",
                     describe_shape(shape), error.what());
  }
  return shape;
}

ExitCode run_explain(const Options& options) {
  Engine engine(engine_settings(options));
  engine.check_backend();
  const std::vector<Filter>& filters = options.recipe.filters;
  const Plan plan = plan_to_explain(options, engine);
  const Graph& graph = plan.graph;
  const auto first_work =
      std::ranges::find_if(plan.steps, [](const Step& step) { return !step.graph.nodes.empty(); });
  const BackendChoice choice =
      options.backends.empty()
          ? engine.registry.choose(runnable(first_work != plan.steps.end() ? *first_work : plan.steps[0]))
          : BackendChoice{engine.registry.get(options.backends[0]), "named by --backend"};

  // A hyperstack's channels are joined for an expression, and a last step of the job's own parts them again.
  const auto name_of_filter = [&](std::size_t index) {
    return index < filters.size() ? filters[index].text : "one channel";
  };
  std::unique_ptr<PreparedGraph> prepared;
  std::string steps;
  Halo halo;
  for (std::size_t number = 1; const Step& step : plan.steps) {
    steps += fmt::format("\nstep {:<4}{}\n", number, describe_step(step, number == plan.steps.size()));
    ++number;
    std::optional<std::size_t> filter;
    const auto add = [&](const Node& node, const std::string& algorithm) {
      if (std::exchange(filter, node.filter) != node.filter)
        steps += highlighted(printable(name_of_filter(node.filter))) + "\n";
      steps += describe_node(node, algorithm);
    };
    const Graph part = runnable(step);
    prepared = choice.backend.prepare(part);
    const std::vector<std::string> algorithms = prepared->algorithms();
    for (auto algorithm = algorithms.begin(); const Node& node : part.nodes) add(node, *algorithm++);
    if (step.node.is<Warp>()) {
      add(step.node, choice.backend.prepare({step.graph.output(), {step.node}})->algorithms()[0]);
    } else if (step.kind != Step::Kind::stream && step.kind != Step::Kind::measure) {
      add(step.node, "on the host");
    }
    const Halo own = Schedule(part).halo();
    halo = {std::max(halo.x, own.x), std::max(halo.y, own.y)};
  }
  for (std::size_t index = 0; index < filters.size(); ++index) {
    if (std::ranges::count(graph.nodes, index, &Node::filter) == 0)
      steps += "\n" + highlighted(printable(filters[index].text)) + "\n  changes nothing\n";
  }

  const bool is_assumed = options.inputs.empty() && !options.noise;
  std::string text = fmt::format("image    {}{}\n", describe_shape(graph.input),
                                 is_assumed ? " (assumed; name a file or give --size)" : "");
  text += fmt::format("result   {}\nhalo     {}x{}\n", describe_shape(graph.output()), halo.x, halo.y);
  text +=
      fmt::format("backend  {} ({}): {}\n", choice.backend.name(), choice.backend.device(), choice.reason);
  text += fmt::format("split    {}\n", describe_split(prepared->split({0, graph.output().height})));
  print_result(text + steps);
  return ExitCode::done;
}

}  // namespace imgfilt
