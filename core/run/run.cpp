#include "core/run/run.h"

#include "core/graph/schedule.h"
#include "core/run/channel_means.h"
#include "core/run/hysteresis.h"
#include "core/run/nodata.h"

namespace imgfilt {
namespace {

/// One frame's way through its graph: a pass for each cut and each barrier, and then the last one.
class FrameRun {
 public:
  FrameRun(const Context& context, const Recipe& recipe, Frame& frame)
      : context_(context), frame_(&frame), graph_(recipe.graph_for(frame)) {
    if (frame.nodata) context_.prepare = skipping_nodata(context.prepare, recipe, *frame.nodata);
    auto given = recipe.batch.begin();
    double passes = 1;
    for (Node& node : graph_.nodes) {
      if (node.awaited_maximum == Scope::batch && given != recipe.batch.end())
        node.stretch_from(given++->of_color().value_or(0) /
                          (white_of(SampleType::u16) / white_of(node.input.type)));
      passes += (node.awaits() ? 1 : 0) + (node.is_traced ? 1 : 0);
    }
    if (context.advance)
      context_.advance = [&context, passes](double part) { context.advance(part / passes); };
  }

  StageTimes run(FrameSink& sink) {
    const Graph whole = graph_;
    bool has_measured = false;
    for (;;) {
      const std::optional<Cut> cut = first_cut(graph_);
      const std::optional<Value> barrier = first_barrier(graph_);
      if (barrier && (!cut || *barrier <= cut->node)) {
        keep(*barrier);
      } else if (!cut) {
        break;
      } else if (cut->start > 0 && (has_measured || is_small(graph_.shape_of(cut->start)))) {
        // A large image is not kept for the first statistic: redoing that work once costs neither memory nor
        // disk.
        keep(cut->start);
      } else {
        measure(graph_.nodes[cut->node]);
        has_measured = true;
      }
    }
    frame_->start_pass(true);
    times_ += run_pass(context_, graph_, *frame_, sink.begin_frame(whole), sink);
    sink.end_frame();
    return times_;
  }

 private:
  struct Kept {
    explicit Kept(MemoryLease& parent) : memory(&parent) {}

    MemoryLease memory;
    std::unique_ptr<FrameStore> store;
  };

  void measure(Node& node) {
    const Graph before = graph_.between(0, node.inputs.back());
    frame_->start_pass(false);
    ChannelMeans sink;
    if (auto* flatten = std::get_if<Flatten>(&node.operation)) {
      times_ += run_pass(context_, before, *frame_, sink.begin_frame(before), sink);
      for (int c = 0; float& mean : flatten->means) mean = static_cast<float>(sink.mean(c++));
      flatten->awaits_means = false;
    } else {
      Statistic maximum(Statistic::Kind::maximum, node.input);
      times_ += run_pass(context_, before, *frame_, {.statistic = &maximum}, sink);
      node.stretch_from(maximum.of_color());
    }
  }

  bool is_small(const Shape& shape) const {
    constexpr std::uint64_t kLargestInMemory = 32 << 20;
    return Image::bytes_for(shape, shape.height) <= std::min(kLargestInMemory, context_.memory.spare() / 4);
  }

  std::unique_ptr<FrameStore> store_for(const Shape& shape, MemoryLease& memory) const {
    if (!is_small(shape) && context_.spill) return context_.spill(shape);
    memory.take(Image::bytes_for(shape, shape.height), "keeping an image between two passes");
    return std::make_unique<MemoryStore>(Image(shape));
  }

  /// Computes a value once and makes it the new source, so that later passes do not redo the work before it.
  void keep(Value value) {
    const Graph before = graph_.between(0, value);
    const Shape shape = before.output();
    const bool is_traced = before.nodes.back().is_traced;
    auto kept = std::make_unique<Kept>(context_.memory);
    if (!is_traced || shape.format.has_alpha()) kept->store = store_for(shape, kept->memory);
    if (is_traced) kept->store = make_hysteresis(shape, kept->memory, std::move(kept->store));
    Context context = context_;
    if (!is_traced) context.advance = nullptr;
    frame_->start_pass(true);
    times_ += run_pass(context, before, *frame_, kept->store->begin_frame(before), *kept->store);
    const Stopwatch finishing;
    kept->store->end_frame();
    times_.filter.compute += finishing.seconds();
    kept_ = std::move(kept);
    frame_ = kept_->store.get();
    graph_ = graph_.between(value, graph_.nodes.size());
  }

  Context context_;
  Frame* frame_;  // the source of `graph_`
  Graph graph_;   // what is left to compute
  std::unique_ptr<Kept> kept_;
  StageTimes times_;
};

}  // namespace

Graph Recipe::graph_for(const Frame& frame) const {
  FilterSettings for_frame = settings;
  for_frame.alpha_is = frame.alpha_is;
  return build_graph(filters, for_frame, frame.shape());
}

std::vector<std::size_t> Recipe::batch_filters() const {
  std::vector<std::size_t> places;
  for (const Node& node : build_graph(filters, settings, {1, 1}).nodes) {
    if (node.awaited_maximum == Scope::batch) places.push_back(node.filter);
  }
  return places;
}

Recipe Recipe::before(std::size_t filter) const {
  return {{filters.begin(), filters.begin() + static_cast<std::ptrdiff_t>(filter)}, settings, batch};
}

StageTimes& StageTimes::operator+=(const StageTimes& other) {
  decode += other.decode;
  filter = {filter.upload + other.filter.upload, filter.compute + other.filter.compute,
            filter.download + other.filter.download};
  encode += other.encode;
  return *this;
}

StageTimes run(const Context& context, const Recipe& recipe, Frame& frame, FrameSink& sink) {
  return FrameRun(context, recipe, frame).run(sink);
}

StageTimes run(const Context& context, const Recipe& recipe, FrameSource& source, FrameSink& sink) {
  StageTimes times;
  while (Frame* frame = source.next()) times += run(context, recipe, *frame, sink);
  return times;
}

}  // namespace imgfilt
