#include <fmt/args.h>

#include "cli/commands/commands.h"
#include "cli/terminal/console.h"
#include "core/formats/series.h"
#include "core/graph/schedule.h"
#include "core/plan/slice_plan.h"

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
  if (!node.pending.empty() && std::holds_alternative<Convolve>(node.operation))
    return node.pending[0].kind == PendingStatistic::Kind::maximum
               ? "scale the largest colour sample to white"
               : "map two levels to 0 and white";
  const Description words = std::visit([](const auto& op) { return op.describe(); }, node.operation);
  fmt::dynamic_format_arg_store<fmt::format_context> numbers;
  for (const double number : words.numbers) numbers.push_back(number);
  std::string text;
  for (const char letter : fmt::vformat(words.pattern, numbers))
    text += letter == '\n' ? kIndent : std::string_view(&letter, 1);
  return text + describe_matrix(words.weights, words.weight_rows);
}

std::string describe_node(const Node& node, const std::string& algorithm) {
  if (node.is_source()) return "  step " + describe_operation(node) + "\n";
  std::string text = "  step " + describe_operation(node);
  for (const PendingStatistic& statistic : node.pending)
    text += fmt::format(
        "{}after a pass of {}{}", kIndent, describe_pending(statistic),
        std::array{"", " of all inputs", " of all slices"}.at(static_cast<std::size_t>(statistic.scope)));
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

/// Without a file, the image is taken to be a slice of a volume.
Graph graph_to_explain(const Options& options, Engine& engine) {
  const auto graph_for = [&](const Header& header, int depth) {
    FrameFacts facts = facts_of(header, options.file);
    facts.depth = depth;
    return options.recipe.graph_for(header.shape, facts).without_shortcuts(false);
  };
  if (options.inputs.empty()) return graph_for({shape_without_file(options)}, 2);
  try {
    const Document document(options.inputs[0], options.file.page);
    Header header;
    int depth = 1;
    engine.with_memory([&](MemoryLease& memory) {
      depth = Volumes(list_series(document, memory)[0]).depth;
      header = Picture(document, document.pages()[0], memory).header();
    });
    return graph_for(header, depth);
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
  const Graph graph = graph_to_explain(options, engine);
  const SlicePlan plan(graph, options.side_files.size());
  std::vector<Graph> parts;
  for (const Graph& part : plan.parts())
    std::ranges::move(split_at_barriers(part, plan.first_id + graph.nodes.size() + 1),
                      std::back_inserter(parts));
  std::vector<Graph> runnable = parts;
  for (Graph& part : runnable) std::ranges::for_each(part.nodes, &Node::settle_provisionally);
  const BackendChoice choice =
      options.backends.empty()
          ? engine.registry.choose(runnable[0])
          : BackendChoice{engine.registry.get(options.backends[0]), "named by --backend"};
  std::unique_ptr<PreparedGraph> prepared;
  std::vector<std::string> steps(filters.size());
  Halo halo;
  for (auto part = parts.begin(); const Graph& settled : runnable) {
    prepared = choice.backend.prepare(settled);
    const std::vector<std::string> algorithms = prepared->algorithms();
    for (auto algorithm = algorithms.begin(); const Node& node : part++->nodes)
      steps[node.filter] += describe_node(node, *algorithm++);
    const Halo own = Schedule(settled).halo();
    halo = {std::max(halo.x, own.x), std::max(halo.y, own.y)};
  }

  for (const Node& node : graph.nodes) {
    if (node.is<Project>() || node.is<Recolor>())
      steps[node.filter] = "  step " + describe_operation(node) + ", on the host\n";
  }

  const bool is_assumed = options.inputs.empty() && !options.noise;
  std::string text = fmt::format("image    {}{}\n", describe_shape(graph.input),
                                 is_assumed ? " (assumed; name a file or give --size)" : "");
  text += fmt::format("result   {}\nhalo     {}x{}\n", describe_shape(graph.output()), halo.x, halo.y);
  text +=
      fmt::format("backend  {} ({}): {}\n", choice.backend.name(), choice.backend.device(), choice.reason);
  text += fmt::format("split    {}\n", describe_split(prepared->split({0, graph.output().height})));
  for (auto own = steps.begin(); const Filter& filter : filters) {
    text += "\n" + highlighted(printable(filter.text)) + "\n" + (own->empty() ? "  changes nothing\n" : *own);
    ++own;
  }
  print_result(text);
  return ExitCode::done;
}

}  // namespace imgfilt
