#include <fmt/args.h>

#include "cli/commands/commands.h"
#include "cli/terminal/console.h"
#include "core/graph/schedule.h"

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

std::string describe_operation(const Node& node) {
  if (node.awaited_maximum != Scope::none) {
    return fmt::format("scale the largest colour sample{} to white, after a pass of the max-reduction",
                       node.awaited_maximum == Scope::batch ? " of all inputs" : "");
  }
  const Description words = std::visit([](const auto& op) { return op.describe(); }, node.operation);
  fmt::dynamic_format_arg_store<fmt::format_context> numbers;
  for (const double number : words.numbers) numbers.push_back(number);
  return fmt::vformat(words.pattern, numbers) + describe_matrix(words.weights, words.weight_rows);
}

std::string describe_node(const Node& node, const std::string& algorithm) {
  std::string text = "  step " + describe_operation(node);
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

Shape shape_to_explain(const Options& options, Engine& engine) {
  if (options.inputs.empty()) return options.noise.value_or(kUsualShape);
  try {
    const Document document(options.inputs[0], options.file.page);
    MemoryLease memory(engine.budget);
    return Picture(document, document.pages()[0], memory).shape();
  } catch (const RunError& error) {
    throw RunError(about(options.inputs[0], describe_exception(error)));
  }
}

}  // namespace

ExitCode run_explain(const Options& options) {
  Engine engine(engine_settings(options));
  engine.check_backend();
  const std::vector<Filter>& filters = options.recipe.filters;
  const Graph graph = build_graph(filters, options.recipe.settings, shape_to_explain(options, engine));
  // A scaling's algorithm can depend on the maximum; that of an image already at white stands in.
  Graph runnable = graph;
  for (Node& node : runnable.nodes) {
    if (node.awaited_maximum != Scope::none) node.stretch_from(white_of(node.input.type));
  }
  const std::vector<Graph> parts = split_at_barriers(runnable);
  const BackendChoice choice =
      options.backends.empty()
          ? engine.registry.choose(parts[0])
          : BackendChoice{engine.registry.get(options.backends[0]), "named by --backend"};
  std::unique_ptr<PreparedGraph> prepared;
  std::vector<std::string> algorithms;
  Halo halo;
  for (const Graph& part : parts) {
    prepared = choice.backend.prepare(part);
    std::ranges::copy(prepared->algorithms(), std::back_inserter(algorithms));
    const Halo own = Schedule(part).halo();
    halo = {std::max(halo.x, own.x), std::max(halo.y, own.y)};
  }

  const bool is_assumed = options.inputs.empty() && !options.noise;
  std::string text = fmt::format("image    {}{}\n", describe_shape(graph.input),
                                 is_assumed ? " (assumed; name a file or give --size)" : "");
  text += fmt::format("result   {}\nhalo     {}x{}\n", describe_shape(graph.output()), halo.x, halo.y);
  text +=
      fmt::format("backend  {} ({}): {}\n", choice.backend.name(), choice.backend.device(), choice.reason);
  text += fmt::format("split    {}\n", describe_split(prepared->split({0, graph.output().height})));
  for (std::size_t filter = 0, node = 0; filter < filters.size(); ++filter) {
    text += "\n" + highlighted(printable(filters[filter].text)) + "\n";
    if (node == graph.nodes.size() || graph.nodes[node].filter != filter) text += "  changes nothing\n";
    for (; node < graph.nodes.size() && graph.nodes[node].filter == filter; ++node)
      text += describe_node(graph.nodes[node], algorithms.at(node));
  }
  print_result(text);
  return ExitCode::done;
}

}  // namespace imgfilt
