#include "core/plan/run.h"

#include <utility>

#include "core/base/thread_pool.h"
#include "core/plan/ranked.h"
#include "core/plan/shortcuts.h"
#include "core/plan/strips.h"

namespace imgfilt {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

/// Gives the rows of a caller's array as copies, which have the alignment and the slack of an Image.
struct Copied final : Frame {
  explicit Copied(ConstBand rows) : rows(rows) {}

  Shape shape() const override { return rows.shape; }
  void read(Band band) override { copy_rows(rows, band); }

  ConstBand rows;
};

StageTimes time_of_reading(const Frame& frame, const Stopwatch& clock) {
  return frame.is_computed() ? StageTimes{.filter = {.compute = clock.seconds()}}
                             : StageTimes{.decode = clock.seconds()};
}

/// A plain copy into memory needs no strips. It takes a few megabytes at a time only so that it can be
/// cancelled.
StageTimes read_into(const Context& context, Frame& frame, Band target) {
  const Stopwatch clock;
  const int height =
      context.stop.stop_possible() || context.advance
          ? round_up(static_cast<int>(4 * kMebibyte / target.shape.row_bytes()) + 1, frame.band_rows())
          : target.rows.size();
  for (int top = 0; top < target.rows.end && !context.memory.is_rehearsal(); top += height) {
    if (context.stop.stop_requested()) throw Cancelled();
    const Span rows = Span{0, height}.moved(top).within(target.rows);
    frame.read(target.part(rows));
    if (context.advance) context.advance(1.0 * rows.size() / target.rows.size());
  }
  return time_of_reading(frame, clock);
}

class Pass {
 public:
  Pass(const Context& context, const Graph& graph, Span rows, std::span<Frame* const> frames,
       const Delivery& delivery, RowSink& sink)
      : context_(context),
        graph_(graph),
        schedule_(graph),
        output_(graph.output()),
        rows_(rows),
        frames_(frames),
        delivery_(delivery),
        sink_(sink) {}

  StageTimes run() {
    MemoryLease memory(&context_.memory);
    plan_within(memory.spare() / (delivery_.grows ? 2 : 1));
    memory.take(bytes_for(plan_), must_be_whole() ? "a border that wraps cannot work in strips, and"
                                                  : "even one strip at a time");
    if (memory.is_rehearsal()) return {};
    for (const Value source : schedule_.sources)
      readers_.emplace_back(schedule_, source, rows_, *frames_[readers_.size()], plan_,
                            prepared_->backend.memory());
    std::vector<Strip> strips(static_cast<std::size_t>(plan_.in_flight));
    for (Strip& strip : strips) {
      if (needs_targets()) strip.room = Image(output_, plan_.rows, prepared_->backend.memory());
    }
    const auto strip = [&](int index) -> Strip& {
      return strips[static_cast<std::size_t>(index % plan_.in_flight)];
    };
    run_pipeline(
        divide_up(rows_.size(), plan_.rows), plan_.in_flight,
        [&](int index) {
          decode(Span{0, plan_.rows}.moved(rows_.begin + index * plan_.rows), strip(index));
        },
        [&](int index) { transform(strip(index)); }, [&](int index) { write(strip(index)); });
    return times_;
  }

 private:
  struct Strip {
    Image room;
    Sources sources;
    Band target;
    std::vector<Block> blocks;
    Statistic statistic;
    StageTimes times;
  };

  bool is_ranked() const { return graph_.meaning_of(0).wide.has_value(); }
  bool takes_blocks() const { return delivery_.in_memory.data == nullptr && delivery_.statistic == nullptr; }
  /// With no nodes, a strip's source is its result.
  bool needs_targets() const { return !graph_.nodes.empty() && delivery_.in_memory.data == nullptr; }
  bool is_all_in_memory() const {
    return std::ranges::all_of(frames_, [](const Frame* frame) { return frame->in_memory.data != nullptr; });
  }
  /// The first rows of a graph that wraps need the last ones.
  bool must_be_whole() const { return schedule_.wraps && schedule_.halo().y > 0 && !is_all_in_memory(); }

  std::uint64_t bytes_for(StripPlan plan) const {
    const auto rows = static_cast<std::uint64_t>(plan.rows) * static_cast<std::uint64_t>(plan.in_flight);
    std::uint64_t bytes = prepared_->scratch_bytes(plan.rows, plan.in_flight) +
                          rows * (delivery_.row_bytes + (needs_targets() ? Image::stride_for(output_) : 0));
    for (std::size_t index = 0; index < frames_.size(); ++index)
      bytes += StripReader::bytes_for(schedule_, schedule_.sources[index], *frames_[index], plan);
    return bytes;
  }

  StripPlan plan_for(int rows, int in_flight) const {
    rows = std::min(round_up(std::max(rows, 1), std::max(delivery_.block_rows, 1)), rows_.size());
    return {rows, std::min(in_flight, divide_up(rows_.size(), rows))};
  }

  /// The plan that is fastest when memory is no concern.
  StripPlan fastest_plan() const {
    const bool copies_nothing = is_all_in_memory() && !needs_targets() && !is_ranked() &&
                                (!takes_blocks() || delivery_.block_rows == 0);
    if (must_be_whole() || copies_nothing) return {rows_.size(), 1};
    // Each strip redoes some work for its halo, so strips grow with it.
    const int halo_rows = kRowsPerHaloRow * schedule_.halo().y;
    const auto input_bytes = static_cast<std::size_t>(static_cast<double>(graph_.input.row_bytes()) *
                                                      schedule_.slots[0].density[1]);
    const std::size_t row_bytes = std::max(input_bytes, output_.row_bytes());
    std::size_t bytes =
        std::max(prepared_->backend.strip_bytes(),
                 std::min(4 * static_cast<std::size_t>(halo_rows) * input_bytes, 8 * kMebibyte));
    // There is no decoding to overlap, but ranking wants its strip in the cache.
    if (is_all_in_memory() && !is_ranked()) bytes = std::max(bytes, 4 * kMebibyte);
    // Small files of a batch keep the threads busy side by side, at no cost in handing strips over.
    const bool has_other_files = context_.files >= 2 * static_cast<std::size_t>(context_.threads);
    const bool is_serial = context_.threads == 1 || (has_other_files && graph_.input.bytes() < 4 * kMebibyte);
    const auto band_rows = static_cast<int>(frames_[0]->band_rows() / schedule_.slots[0].density[1]);
    StripPlan plan = plan_for(std::max({static_cast<int>(bytes / row_bytes), halo_rows, band_rows}),
                              is_serial ? 1 : context_.threads + 2);
    // Threads also share the work within a strip, so four large strips keep any number of threads busy.
    while (plan.in_flight > 4 &&
           3 * row_bytes * static_cast<std::size_t>(plan.rows * plan.in_flight) > 96 * kMebibyte)
      --plan.in_flight;
    return plan;
  }

  /// Fits the pass into the memory. It first gives up overlapping strips, then tall strips, and last the
  /// backend's speed.
  void plan_within(std::uint64_t spare) {
    const std::size_t files_at_once =
        std::clamp<std::size_t>(context_.files, 1, static_cast<std::size_t>(context_.threads));
    for (const std::uint64_t scratch_limit : {spare / 3 / files_at_once, std::uint64_t{0}}) {
      prepared_ =
          (is_ranked() ? prepare_ranked : prepare_with_shortcuts)(context_.prepare, graph_, scratch_limit);
      plan_ = fastest_plan();
      while (plan_.in_flight > 1 && bytes_for(plan_) > spare) --plan_.in_flight;
      const int fewest_rows = must_be_whole() ? plan_.rows : schedule_.halo().y / kRowsPerHaloRow;
      for (int rows = plan_.rows / 2; rows >= std::max(fewest_rows, 1) && bytes_for(plan_) > spare; rows /= 2)
        plan_ = plan_for(rows, 1);
      if (bytes_for(plan_) <= spare) return;
    }
  }

  void decode(Span rows, Strip& strip) {
    if (context_.stop.stop_requested()) throw Cancelled();
    const Stopwatch clock;
    rows = rows.within(rows_);
    strip.sources.stop = context_.stop;
    strip.sources.bands.clear();
    for (StripReader& reader : readers_) strip.sources.bands.push_back(reader.read(rows));
    strip.target = needs_targets()                       ? strip.room.as_rows(rows)
                   : delivery_.in_memory.data != nullptr ? delivery_.in_memory.part(rows)
                                                         : Band{output_, rows};
    strip.times = time_of_reading(*frames_[0], clock);
  }

  int block_rows() const { return delivery_.block_rows > 0 ? delivery_.block_rows : plan_.rows; }

  ConstBand block_of(const Strip& strip, int index) const {
    const ConstBand result = graph_.nodes.empty() ? strip.sources.bands[0] : ConstBand(strip.target);
    return result.part(
        Span{0, block_rows()}.moved(result.rows.begin + index * block_rows()).within(result.rows));
  }

  void transform(Strip& strip) const {
    const Stopwatch reducing;
    if (delivery_.statistic != nullptr) {
      strip.statistic = prepared_->reduce(delivery_.statistic->kind, strip.sources, strip.target);
      strip.times.filter.compute += reducing.seconds();
    } else if (strip.target.data != nullptr) {
      strip.times += {.filter = prepared_->filter(strip.sources, strip.target)};
    }
    if (!takes_blocks()) return;
    const Stopwatch encoding;
    const int blocks = divide_up(strip.target.rows.size(), block_rows());
    strip.blocks.resize(static_cast<std::size_t>(blocks));
    for_each_in_parallel(blocks, [&](int index) {
      strip.blocks[static_cast<std::size_t>(index)] = sink_.encode(block_of(strip, index));
    });
    strip.times.encode = encoding.seconds();
  }

  void write(Strip& strip) {
    const Stopwatch clock;
    if (delivery_.statistic != nullptr) delivery_.statistic->merge(strip.statistic);
    for (int index = 0; const Block& block : std::exchange(strip.blocks, {}))
      sink_.write(block_of(strip, index++), block);
    strip.times.encode += clock.seconds();
    times_ += strip.times;
    if (context_.advance) context_.advance(static_cast<double>(strip.target.rows.size()) / rows_.size());
  }

  const Context& context_;
  const Graph& graph_;
  Schedule schedule_;
  Shape output_;
  Span rows_;  // of the output, which this pass makes
  std::span<Frame* const> frames_;
  const Delivery& delivery_;
  RowSink& sink_;
  std::unique_ptr<PreparedGraph> prepared_;
  StripPlan plan_;
  std::vector<StripReader> readers_;
  StageTimes times_;
};

}  // namespace

StageTimes run_pass(const Context& context, const Graph& graph, Span rows, std::span<Frame* const> frames,
                    const Delivery& delivery, RowSink& sink) {
  if (rows.empty()) return {};
  Frame& frame = *frames[0];
  if (graph.nodes.empty() && rows.size() == graph.input.height && frame.in_memory.data == nullptr &&
      delivery.in_memory.data != nullptr)
    return read_into(context, frame, delivery.in_memory);
  // With no nodes, the rows go straight to the sink. One that asks for blocks is an encoder, which reads
  // slack.
  if (graph.nodes.empty() && frame.in_memory.is_borrowed && delivery.block_rows > 0) {
    Copied copied(frame.in_memory);
    return run_pass(context, graph, rows, std::array<Frame*, 1>{&copied}, delivery, sink);
  }
  if (delivery.statistic != nullptr)
    return Pass(context, for_reduction(graph, delivery), rows, frames, delivery, sink).run();
  return Pass(context, graph, rows, frames, delivery, sink).run();
}

}  // namespace imgfilt
