
#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/job/engine.h"
#include "cli/terminal/console.h"
#include "core/error.h"
#include "core/formats/document.h"
#include "core/overloaded.h"
#include "core/run/reduction.h"

namespace imgfilt {
namespace {

constexpr std::string_view kIndent = "\n       ";

/// The top left corner of a large matrix.
std::string describe_matrix(const std::vector<double>& weights, int width) {
  constexpr int kMostShown = 31;
  const int height = static_cast<int>(weights.size()) / width;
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

std::string describe_convolve(const Convolve& op) {
  const Scaling& scaling = op.scaling;
  const bool is_column = op.width == 1 && op.height > 1;
  std::string text =
      fmt::format("kernel {}x{}, anchor ({}, {})", op.width, op.height, op.anchor_x, op.anchor_y);
  if (scaling.offset != 0) text += fmt::format(", offset {}", scaling.offset);
  if (scaling.magnitude) text += ", magnitude";
  if (scaling.divisor != 1) text += fmt::format(", divisor {}", scaling.divisor);
  text += is_column ? ", weights from the top down:" : ", weights:";
  return text + describe_matrix(op.weights, is_column ? op.height : op.width);
}

std::string describe_smooth(Axis axis, const std::vector<double>& weights) {
  return fmt::format("blur along {}, anchor at the centre, weights from there outwards:{}",
                     axis == Axis::x ? "x" : "y", describe_matrix(weights, static_cast<int>(weights.size())));
}

std::vector<double> as_fractions(const FixedSmooth& op) {
  std::vector<double> weights(op.weights.begin(), op.weights.end());
  for (double& weight : weights) weight /= 65536;
  weights[0] *= 2;  // the centre is paired with itself
  return weights;
}

std::string describe(const Operation& operation) {
  using Text = std::string;
  return std::visit(
      Overloaded{
          [](const Convolve& op) { return describe_convolve(op); },
          [](const Smooth& op) {
            return describe_smooth(op.axis, {op.weights.begin(), op.weights.end()});
          },
          [](const FixedSmooth& op) { return describe_smooth(op.axis, as_fractions(op)); },
          [](const Gradient& op) {
            return fmt::format("gradient magnitude 3x3, anchor (1, 1), weights {0} {1} {0}", op.side,
                               op.middle);
          },
          [](const SharpenVisible&) {
            return "kernel 3x3, anchor (1, 1), with the centre in place of transparent neighbours, weights:" +
                   describe_matrix({0, -1, 0, -1, 5, -1, 0, -1, 0}, 3);
          },
          [](const Median& op) { return fmt::format("median of {0}x{0}, anchor at the centre", op.size); },
          [](const Extremum& op) {
            return fmt::format("{} of {}x{}, anchor at the centre", op.greatest ? "maximum" : "minimum",
                               op.width, op.height);
          },
          [](const Gray&) { return Text("Rec. 601 luma"); },
          [](const Threshold& op) { return fmt::format("white above {}, else 0", op.level); },
          [](const Premultiply&) { return Text("weight colour by alpha"); },
          [](const Unpremultiply&) { return Text("divide colour by the filtered alpha"); },
          [](const KeepAlpha&) { return Text("put the original alpha back"); },
          [](const Unsharp& op) {
            return fmt::format("add {} times the difference from the blur, where that is {} or more",
                               op.amount, op.threshold);
          },
          [](const Stretch& op) {
            return fmt::format(
                "scale the largest colour sample{} to white, after a pass of the max-reduction",
                op.across_batch ? " of all inputs" : "");
          },
      },
      operation);
}

std::string describe_step(const Node& step, const std::string& algorithm) {
  std::string text = "  step " + describe(step.operation);
  text += fmt::format("{}samples {} to {}", kIndent, name_of(step.input.type), name_of(step.output.type));
  if (const Halo halo = step.halo(); halo.x + halo.y > 0) {
    text +=
        fmt::format(", border {}, halo {}x{}", kBorderNames[static_cast<int>(step.border)], halo.x, halo.y);
  }
  return fmt::format("{}{}algorithm: {}\n", text, kIndent, algorithm);
}

std::string describe_split(const std::vector<Span>& parts) {
  constexpr std::size_t kMostShown = 32;
  std::string text = counted(parts.size(), "part") + " of rows:";
  for (const Span part : std::span(parts).first(std::min(parts.size(), kMostShown))) {
    text += fmt::format(" [{}, {})", part.begin, part.end);
  }
  return parts.size() > kMostShown ? text + " ..." : text;
}

Shape shape_to_explain(Engine& engine) {
  const Options& options = engine.options();
  if (options.inputs.empty()) return options.noise.value_or(kUsualShape);
  try {
    const Document document(options.inputs[0], options.page);
    MemoryLease memory(engine.budget());
    return Picture(document, document.pages()[0], memory).shape();
  } catch (const RunError& error) {
    throw RunError(about(options.inputs[0], describe_exception(error)));
  }
}

ExitCode explain(Engine& engine) {
  const Options& options = engine.options();
  engine.check_backend();
  const Graph chain = build_graph(options.filters, options.chain, shape_to_explain(engine));
  const BackendChoice choice = engine.choose_backend(chain);
  // A scaling's algorithm can depend on the maximum; that of an image already at white stands in.
  const Graph runnable = resolve_stretches(chain, [](const Graph& prefix, const Stretch&) {
    return std::optional(white_of(prefix.output().format.type));
  });
  const std::vector<std::string> algorithms = choice.backend.prepare(runnable)->algorithms();

  const bool is_assumed = options.inputs.empty() && !options.noise;
  std::string text = fmt::format("image    {}{}\n", describe_shape(chain.input),
                                 is_assumed ? " (assumed; name a file or give --size)" : "");
  text += fmt::format("result   {}\nhalo     {}x{}\n", describe_shape(chain.output()), chain.halo().x,
                      chain.halo().y);
  text +=
      fmt::format("backend  {} ({}): {}\n", choice.backend.name(), choice.backend.device(), choice.reason);
  text += fmt::format("split    {}\n", describe_split(choice.backend.partition({0, chain.input.height})));
  std::size_t step = 0;
  for (std::size_t filter = 0; filter < options.filters.size(); ++filter) {
    text += "\n" + highlighted(printable(options.filters[filter].text)) + "\n";
    if (step == chain.steps.size() || chain.steps[step].filter != filter) text += "  changes nothing\n";
    for (; step < chain.steps.size() && chain.steps[step].filter == filter; ++step) {
      text += describe_step(chain.steps[step], algorithms.at(step));
    }
  }
  print_result(text);
  return ExitCode::done;
}

}  // namespace

ExitCode run_explain(const Options& options) {
  Engine engine(options);
  return engine.run([&] { return explain(engine); });
}

}  // namespace imgfilt
