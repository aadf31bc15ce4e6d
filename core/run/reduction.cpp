#include "core/run/reduction.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/run/strip_runner.h"

namespace imgfilt {

Graph resolve_stretches(Graph chain, const MeasureMaximum& measure) {
  for (std::size_t index = 0; index < chain.steps.size(); ++index) {
    Node& step = chain.steps[index];
    const auto* stretch = std::get_if<Stretch>(&step.operation);
    if (stretch == nullptr) continue;
    const double maximum = measure(chain.prefix(index), *stretch).value_or(0);
    const bool scales = maximum > 0 && std::isfinite(maximum);
    step.operation = Convolve{.weights = {scales ? white_of(step.output.type) : 1},
                              .scaling = {.divisor = scales ? maximum : 1}};
  }
  return chain;
}

Graph resolve_stretches(Graph chain, Backend& backend, ConstBand image) {
  constexpr std::size_t kStripBytes = std::size_t{4} << 20;
  return resolve_stretches(std::move(chain), [&](const Graph& prefix, const Stretch&) {
    MaximumSink sink(backend);
    if (prefix.steps.empty()) {
      sink.write(image);
    } else {
      MemorySource source(image);
      StripRunner(backend, prefix, source, StripPlan::for_chain(prefix, kStripBytes, 1)).run(sink);
    }
    return sink.maximum().of_color(prefix.output().format);
  });
}

bool has_stretch(const Graph& chain) {
  return std::ranges::any_of(
      chain.steps, [](const Node& step) { return std::holds_alternative<Stretch>(step.operation); });
}

}  // namespace imgfilt
