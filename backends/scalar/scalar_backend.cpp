#include "backends/scalar/scalar_backend.h"

#include <utility>

#include "backends/scalar/steps.h"
#include "core/run/equal_split.h"

namespace imgfilt {
namespace {

class ScalarChain final : public PreparedGraph {
 public:
  ScalarChain(const Backend& backend, Graph graph) : backend_(backend), graph_(std::move(graph)) {}

  Phases filter(ConstBand source, Band target) override {
    const Stopwatch clock;
    for (const Span rows : backend_.partition(target.rows)) {
      if (!rows.empty()) filter_part(source, target.part(rows));
    }
    return {.compute = clock.seconds()};
  }

  std::vector<std::string> algorithms() const override { return {graph_.steps.size(), "reference loops"}; }

 private:
  void filter_part(ConstBand source, Band target) const {
    const std::vector<Node>& steps = graph_.steps;
    if (steps.empty()) return copy_rows(source, target);

    std::vector<Image> results(steps.size());
    std::vector<ConstBand> inputs{source};
    Graph rest = graph_;
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Node& node = steps[index];
      rest.steps.erase(rest.steps.begin());
      Band output = target;
      if (!rest.steps.empty()) {
        const Span rows = rest.source_rows(target.rows);
        results[index] = Image(graph_.input.with(node.output), rows.size());
        output = results[index].as_rows(rows);
      }
      scalar::apply_step(node, inputs[index], inputs[node.original.value_or(index)], output);
      inputs.push_back(output);
      if (rest.steps.empty() || rest.steps.front().filter != node.filter) {
        for (std::size_t used = 0; used < index; ++used) results[used] = {};
      }
    }
  }

  const Backend& backend_;
  Graph graph_;
};

class ScalarBackend final : public Backend {
 public:
  explicit ScalarBackend(int parts) : parts_(std::max(parts, 1)) {}

  std::string_view name() const override { return "scalar"; }
  std::string device() const override { return "1 thread, reference loops"; }
  std::vector<Span> partition(Span rows) const override { return equal_split(rows, parts_); }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph) override {
    return std::make_unique<ScalarChain>(*this, graph);
  }

  Maximum maximum(ConstBand band) override {
    Maximum result;
    const int channels = band.shape.format.channels();
    with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      for (int y = band.rows.begin; y < band.rows.end; ++y) {
        const Sample* sample = band.row<Sample>(y);
        for (int x = 0; x < band.shape.width; ++x) {
          for (int channel = 0; channel < channels; ++channel) result.include(channel, *sample++);
        }
      }
    });
    return result;
  }

 private:
  int parts_;
};

}  // namespace

std::unique_ptr<Backend> make_scalar_backend(const BackendSettings& settings) {
  return std::make_unique<ScalarBackend>(settings.parts);
}

}  // namespace imgfilt
