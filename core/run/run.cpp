#include "core/run/run.h"

#include "core/graph/schedule.h"
#include "core/run/nodata.h"

namespace imgfilt {
namespace {

/// One frame's way through its graph: a pass for each maximum that the graph awaits, and then the last one.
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
      if (node.awaited_maximum != Scope::none) ++passes;
    }
    if (context.advance)
      context_.advance = [&context, passes](double part) { context.advance(part / passes); };
  }

  StageTimes run(FrameSink& sink) {
    const Graph whole = graph_;
    bool has_measured = false;
    while (std::optional<Cut> cut = first_cut(graph_)) {
      if (cut->start > 0 && keep(cut->start, has_measured)) cut->node -= cut->start;
      Node& node = graph_.nodes[cut->node];
      Statistic maximum(Statistic::Kind::maximum, node.input);
      frame_->start_pass(false);
      times_ += run_pass(context_, graph_.between(0, node.inputs[0]), *frame_, {.statistic = &maximum}, sink);
      node.stretch_from(maximum.of_color());
      has_measured = true;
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

  /// Computes a value once and makes it the new source, so that later passes do not redo the work before it.
  /// A large image is not kept for the first maximum: redoing that work once costs neither memory nor disk.
  bool keep(Value value, bool follows_a_maximum) {
    constexpr std::uint64_t kLargestInMemory = 32 << 20;
    const Graph before = graph_.between(0, value);
    const Shape shape = before.output();
    const std::uint64_t bytes = Image::bytes_for(shape, shape.height);
    const bool is_small = bytes <= std::min(kLargestInMemory, context_.memory.spare() / 4);
    if (!is_small && !follows_a_maximum) return false;

    auto kept = std::make_unique<Kept>(context_.memory);
    if (is_small || !context_.spill) {
      kept->memory.take(bytes, "keeping an image between two maxima");
      kept->store = std::make_unique<MemoryStore>(Image(shape));
    } else {
      kept->store = context_.spill(shape);
    }
    Context unreported = context_;
    unreported.advance = nullptr;
    frame_->start_pass(true);
    times_ += run_pass(unreported, before, *frame_, kept->store->begin_frame(before), *kept->store);
    kept_ = std::move(kept);
    frame_ = kept_->store.get();
    graph_ = graph_.between(value, graph_.nodes.size());
    return true;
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
