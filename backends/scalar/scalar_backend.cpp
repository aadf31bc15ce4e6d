#include "backends/factories.h"

#include "core/base/equal_split.h"
#include "core/base/error.h"
#include "core/graph/schedule.h"

namespace imgfilt {
namespace {

/// What an operation's definition sees: the inputs, from the place of one output sample.
template <class In, class Second>
struct Samples {
  In operator()(int dx = 0, int dy = 0) const { return in_channel(channel, dx, dy); }
  In alpha(int dx = 0, int dy = 0) const { return in_channel(channels() - 1, dx, dy); }
  In in_channel(int c, int dx, int dy) const { return sample_at<In>(input, c, dx, dy); }
  int channels() const { return color().channels; }
  Second second() const { return second_input.row<Second>(y)[x * color().channels + channel]; }
  const In* pixel() const { return input.row<In>(y) + x * color().channels; }
  Color color() const { return input.shape.format.color; }

  In of_input(int index, int dx = 0, int dy = 0) const {
    return sample_at<In>(inputs.begin()[index], channel, dx, dy);
  }

  float as_float(int index, int c, int dx, int dy) const {
    const ConstBand& band = inputs.begin()[index];
    return with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      return static_cast<float>(sample_at<Sample>(band, c, dx, dy));
    });
  }

  template <class Sample>
  Sample sample_at(const ConstBand& band, int c, int dx, int dy) const {
    const int column = map_border(border, x + dx, band.shape.width);
    const int row = map_border(border, y + dy, band.shape.height);
    if (column == kOutside || row == kOutside) return 0;
    return band.row<Sample>(row)[column * band.shape.format.channels() + c];
  }

  std::span<const ConstBand> inputs;
  Border border;
  int output_channels;
  ConstBand input = inputs.front();
  ConstBand second_input = inputs.back();
  int x = 0;
  int y = 0;
  int channel = 0;
  bool is_alpha = false;
};

void apply_node(const Node& node, const std::vector<ConstBand>& values, Band output,
                const std::stop_token& stop) {
  std::vector<ConstBand> inputs;
  for (const Value input : node.inputs) inputs.push_back(values[input]);
  const auto apply = [&]<class Op>(const Op& op) {
    with_sample_types<Op>(node, [&]<class In, class Out>(In, Out) {
      Samples<In, SecondInput<Op, Out>> v{inputs, node.border, node.output.channels()};
      for (v.y = output.rows.begin; v.y < output.rows.end; ++v.y) {
        if (stop.stop_requested()) throw Cancelled();
        Out* sample = output.row<Out>(v.y);
        for (v.x = 0; v.x < output.shape.width; ++v.x) {
          if constexpr (MakesWholePixels<Op>) {
            op.put_pixel(v, sample + v.x * node.output.channels());
          } else {
            for (v.channel = 0; v.channel < node.output.channels(); ++v.channel) {
              v.is_alpha = v.channel == node.output.channels() - 1;
              *sample++ = op.template at<Out>(v);
            }
          }
        }
      }
    });
  };
  visit_operation(node, apply);
}

class ScalarGraph final : public PreparedGraph {
 public:
  ScalarGraph(Backend& backend, const Graph& graph, int parts)
      : PreparedGraph(backend), graph_(graph), schedule_(graph), parts_(parts) {}

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    for (const Span rows : split(target.rows)) {
      if (!rows.empty()) filter_part(sources, target.part(rows));
    }
    return {.compute = clock.seconds()};
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    if (!graph_.nodes.empty()) filter(sources, target);
    const ConstBand band = graph_.nodes.empty() ? sources.bands[0].part(target.rows) : ConstBand(target);
    Statistic result(kind, band.shape.format);
    with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      for (int y = band.rows.begin; y < band.rows.end; ++y) {
        const Sample* sample = band.row<Sample>(y);
        for (int x = 0; x < band.shape.width; ++x) {
          for (int channel = 0; channel < band.shape.format.channels(); ++channel)
            result.include(channel, *sample++);
        }
      }
    });
    return result;
  }

  std::vector<Span> split(Span rows) const override { return equal_split(rows, parts_); }
  std::vector<std::string> algorithms() const override { return {graph_.nodes.size(), "reference loops"}; }

  std::uint64_t scratch_bytes(int rows, int calls) const override {
    std::vector<std::uint64_t> buffers(schedule_.buffers);
    for (Value value = 1; value < graph_.nodes.size(); ++value) {
      const Schedule::Slot& slot = schedule_.slots[value];
      buffers[slot.buffer] =
          std::max(buffers[slot.buffer], Image::bytes_for(slot.shape, schedule_.most_rows(value, rows)));
    }
    return std::reduce(buffers.begin(), buffers.end()) * static_cast<std::uint64_t>(calls);
  }

 private:
  void filter_part(const Sources& sources, Band target) const {
    if (graph_.nodes.empty()) return copy_rows(sources.bands[0], target);
    const std::vector<Schedule::Extent> extents = schedule_.extents({{0, target.shape.width}, target.rows});
    std::vector<Image> buffers(schedule_.buffers);
    std::vector<ConstBand> values{sources.bands[0]};
    for (std::size_t source = 1; const Node& node : graph_.nodes) {
      if (node.is_source()) {
        values.push_back(sources.bands[source++]);
        continue;
      }
      const Schedule::Slot& slot = schedule_.slots[values.size()];
      const Span rows = schedule_.rows_holding(values.size(), extents[values.size()].computed.rows);
      Image& buffer = buffers[slot.buffer] = {};  // freed first, so that the old and the new never add up
      const Band output =
          &node == &graph_.nodes.back() ? target : (buffer = Image(slot.shape, rows.size())).as_rows(rows);
      apply_node(node, values, output, sources.stop);
      values.push_back(output);
    }
  }

  Graph graph_;
  Schedule schedule_;
  int parts_;
};

class ScalarWarp final : public PreparedWarp {
 public:
  using PreparedWarp::PreparedWarp;

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    for (int y = target.rows.begin; y < target.rows.end; ++y)
      warp_by_definition(op_, sources, target, y, {0, target.shape.width});
    return {.compute = clock.seconds()};
  }
  std::vector<std::string> algorithms() const override { return {"reference loops"}; }
};

class ScalarBackend final : public Backend {
 public:
  explicit ScalarBackend(int parts) : parts_(std::max(parts, 1)) {}

  std::string_view name() const override { return "scalar"; }
  std::string device() const override { return "1 thread, reference loops"; }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t /*scratch_limit*/) override {
    if (graph.warp() != nullptr) return std::make_unique<ScalarWarp>(*this, graph);
    return std::make_unique<ScalarGraph>(*this, graph, parts_);
  }

 private:
  int parts_;
};

}  // namespace

std::unique_ptr<Backend> make_scalar_backend(const BackendSettings& settings) {
  return std::make_unique<ScalarBackend>(settings.parts);
}

}  // namespace imgfilt
