#include "core/plan/run.h"

#include "core/global/hysteresis.h"
#include "core/global/measure.h"
#include "core/graph/schedule.h"
#include "core/plan/recolored.h"

namespace imgfilt {
namespace {

/// One frame's way through its graph: a pass for each cut and each barrier, and then the last one.
class FrameRun {
 public:
  FrameRun(const Context& context, const Recipe& recipe, Graph graph, std::vector<Frame*> frames,
           bool knows_nodata)
      : context_(context), memory_(&context.memory), graph_(std::move(graph)), frames_(std::move(frames)) {
    const Shape output = graph_.output();
    if (output.pixels() > graph_.input.pixels())
      memory_.admit(static_cast<std::uint64_t>(output.width), static_cast<std::uint64_t>(output.height),
                    "result");
    frames_.resize(std::max(frames_.size(), recipe.side_images.size() + 1));
    for (const std::size_t id : graph_.source_ids()) {
      if (frames_[id] != nullptr) continue;
      own_frames_.push_back(recipe.side_images[id - 1]->open(memory_, context.files > 1, knows_nodata));
      frames_[id] = own_frames_.back().get();
    }
    double passes = 1;
    for (const Node& node : graph_.nodes)
      passes += static_cast<double>(node.pending.size()) + (node.is_kept ? 1 : 0);
    if (context.advance) advance_ = [&context, passes](double part) { context.advance(part / passes); };
  }

  StageTimes run(const Graph& whole, FrameSink& sink) {
    bool has_measured = false;
    for (;;) {
      const std::optional<Cut> cut = first_cut(graph_);
      const std::optional<Value> barrier = first_barrier(graph_);
      const bool follows_work = cut && cut->start > 0 && !graph_.nodes[cut->start - 1].is_source();
      if (barrier && (!cut || *barrier <= cut->node)) {
        graph_.nodes[*barrier - 1].is<Recolor>() ? recolor(*barrier) : keep(*barrier);
      } else if (!cut) {
        break;
      } else if (follows_work && (has_measured || is_small(graph_.shape_of(cut->start)))) {
        // A large image is not kept for the first statistic: redoing that work once costs neither memory nor
        // disk.
        keep(cut->start);
      } else if (const std::optional<Value> shared =
                     worth_keeping(graph_, measured_by(graph_.nodes[cut->node]));
                 shared && has_measured) {
        keep(*shared);
      } else {
        measure(graph_.nodes[cut->node]);
        has_measured = true;
      }
    }
    context_.advance = advance_;
    pass(graph_, {}, whole, sink);
    return times_;
  }

 private:
  /// Runs one part of the graph. Later passes read the sources in `needed_later`, and the sink is told that
  /// its frame comes from `origin`.
  void pass(const Graph& part, const std::vector<std::size_t>& needed_later, const Graph& origin,
            FrameSink& sink) {
    std::vector<Frame*> frames;
    for (const std::size_t id : part.source_ids())
      frames.emplace_back(frames_[id])->start_pass(std::ranges::count(needed_later, id) == 0);
    times_ += run_pass(context_, part, frames, sink.begin_frame(origin), sink);
    if (memory_.is_rehearsal()) return;
    const Stopwatch finishing;
    sink.end_frame();
    if (!part.nodes.empty() && part.nodes.back().is_traced) times_.filter.compute += finishing.seconds();
  }

  static Value measured_by(const Node& node) { return node.inputs[node.pending.back().input]; }

  void measure(Node& node) {
    const Value measured = measured_by(node);
    const PendingStatistic::Kind kind = node.pending.back().kind;
    const Graph before = graph_.up_to(measured);
    context_.advance = advance_;
    const auto feed = [&](FrameSink& sink) {
      pass(before, before.source_ids(), before, sink);
      context_.advance = nullptr;  // progress counts one pass for each statistic
    };
    const bool is_in_expression = node.is<Expression>();
    const std::vector<double> numbers = settle_by_measuring(node, before.output().format, feed, memory_);
    // The nodes of one expression may all use the same statistic.
    for (Node& other : graph_.nodes) {
      const auto same = std::ranges::find_if(other.pending, [&](const PendingStatistic& one) {
        return is_in_expression && other.is<Expression>() && one.kind == kind &&
               one.kind <= PendingStatistic::Kind::mean && other.inputs[one.input] == measured;
      });
      if (same == other.pending.end()) continue;
      std::iter_swap(same, other.pending.end() - 1);
      other.settle(numbers);
    }
    graph_ = graph_.up_to(graph_.nodes.size());
  }

  bool is_small(const Shape& shape) const {
    constexpr std::uint64_t kLargestInMemory = 32 << 20;
    return Image::bytes_for(shape, shape.height) <= std::min(kLargestInMemory, context_.memory.spare() / 4);
  }

  /// Computes a value once and makes it a source, so that later passes do not redo the work before it.
  void keep(Value value) {
    const Graph before = graph_.up_to(value);
    const Shape shape = before.output();
    const bool is_traced = before.nodes.back().is_traced;
    const std::size_t id = frames_.size();
    KeptImage& kept = kept_.try_emplace(id, memory_).first->second;
    if (!is_traced || shape.format.has_alpha()) kept.make_store(context_, shape, is_small(shape));
    if (is_traced) kept.store = make_hysteresis(shape, kept.memory, std::move(kept.store));
    frames_.push_back(kept.store.get());
    graph_ = graph_.after_keeping(value, id);
    const std::vector<std::size_t> needed = graph_.source_ids();
    context_.advance = before.nodes.back().is_kept ? advance_ : nullptr;
    pass(before, needed, before, *kept.store);
    std::erase_if(kept_, [&](const auto& entry) { return std::ranges::count(needed, entry.first) == 0; });
  }

  /// The rows of a source are converted as they are read, so any work before that is kept first.
  void recolor(Value value) {
    const Node& node = graph_.nodes[value - 1];
    const Graph before = graph_.up_to(node.inputs[0]);
    if (!before.nodes.empty()) return keep(node.inputs[0]);
    const std::size_t id = frames_.size();
    frames_.push_back(
        own_frames_.emplace_back(std::make_unique<Recolored>(*frames_[before.input_id], node)).get());
    if (auto kept = kept_.extract(before.input_id)) {
      kept.key() = id;
      kept_.insert(std::move(kept));
    }
    graph_ = graph_.after_keeping(value, id);
  }

  Context context_;
  MemoryLease memory_;
  std::function<void(double)> advance_;
  Graph graph_;                 // what is left to compute
  std::vector<Frame*> frames_;  // by id: the input, the side images, and the values that were kept
  std::vector<std::unique_ptr<Frame>> own_frames_;
  std::map<std::size_t, KeptImage> kept_;
  StageTimes times_;
};

}  // namespace

StageTimes& StageTimes::operator+=(const StageTimes& other) {
  decode += other.decode;
  filter = {filter.upload + other.filter.upload, filter.compute + other.filter.compute,
            filter.download + other.filter.download};
  encode += other.encode;
  return *this;
}

void KeptImage::make_store(const Context& context, const Shape& shape, bool in_memory) {
  if (!in_memory && context.spill) return void(store = context.spill(shape));
  memory.take(Image::bytes_for(shape, shape.height), "keeping an image between two passes");
  store = std::make_unique<MemoryStore>(Image(shape));
}

StageTimes run(const Context& context, const Recipe& recipe, Frame& frame, FrameSink& sink) {
  const Graph graph = recipe.graph_for(frame);
  return run_graph(context, recipe, graph, {&frame}, graph, sink);
}

StageTimes run_graph(const Context& context, const Recipe& recipe, Graph graph, std::vector<Frame*> frames,
                     const Graph& origin, FrameSink& sink) {
  const bool knows_nodata = origin.input_nodata.has_value();
  return FrameRun(context, recipe, std::move(graph), std::move(frames), knows_nodata).run(origin, sink);
}

}  // namespace imgfilt
