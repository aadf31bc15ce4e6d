#pragma once

#include <deque>
#include <stop_token>

#include "core/global/global_step.h"
#include "core/global/measure.h"
#include "core/io/store.h"
#include "core/plan/backend.h"
#include "core/plan/plan.h"

// The one path for pixels. Files, batches, `max`, `compare` and MPI ranks all take it.
namespace imgfilt {

/// Readies a graph on the backend that is to compute it.
using Prepare = std::function<std::unique_ptr<PreparedGraph>(const Graph&, std::uint64_t scratch_limit)>;

/// What a plan is run with.
struct Context {
  Prepare prepare;
  MemoryLease& memory;
  int threads = 1;
  std::size_t files = 1;  // of the batch, which share the threads and the memory
  bool spills = false;    // a large image between two steps goes to a temporary file
  std::function<void(double fraction_of_frame)> advance;  // reports progress, unless it is empty
  std::stop_token stop;  // once a stop is requested, the run soon throws Cancelled
  /// Where an image between two steps is kept. The default is ordinary memory.
  std::function<std::pmr::memory_resource&()> image_memory = host_memory;
  Peers* peers = nullptr;  // set if this process makes only a part of the image

  /// The sink takes in what the peers' sinks have found. A rehearsal runs in one process alone, and finds
  /// nothing.
  void pool(FrameSink& sink) const {
    if (peers != nullptr && peers->count > 1 && !memory.is_rehearsal()) sink.pool(*peers);
  }
};

/// The seconds that threads spent in each stage. Stages overlap, so the sum may pass the clock's time.
struct StageTimes {
  double decode = 0;
  Phases filter;
  double encode = 0;

  StageTimes& operator+=(const StageTimes& other);
};

/// Calls `use` with the slice of this number, which is valid during that call.
using OpenSlice = std::function<void(int z, const std::function<void(Frame&)>& use)>;

/// Carries out a plan. Of a volume it holds only as many slices as the plan's rings ask for.
class Runner {
 public:
  /// The context and the plan must outlive the runner.
  Runner(const Context& context, const Plan& plan, OpenSlice open)
      : context_(context), plan_(plan), open_(std::move(open)), memory_(&context.memory) {}

  /// Runs the steps that take in all slices, unless that is done. Peers wait for one another here.
  void begin();

  /// Gives the sink one slice of the result. Any slice can be asked for, but the next one is the cheapest.
  StageTimes run(int z, FrameSink& sink);

 private:
  using Frames = std::map<std::size_t, std::shared_ptr<Frame>>;  // by the ids of the sources
  using Statistics = std::map<std::size_t, Measured>;            // by the steps that measured them

  void run_stage(std::size_t last, int z, FrameSink& sink);
  void run_steps(std::size_t last, int z, Frames frames, FrameSink& sink);
  std::shared_ptr<Frame> follow(const Link& link, int z);
  std::shared_ptr<Store> from_ring(std::size_t step, int z);
  std::shared_ptr<GlobalStep> run_global(const Step& step, const Feed& feed);
  std::shared_ptr<Frame> make_tiled(const Step& step, std::shared_ptr<Frame> unchanged, const Feed& feed);

  const Context& context_;
  const Plan& plan_;
  OpenSlice open_;
  MemoryLease memory_;
  std::size_t steps_begun_ = 0;
  // What the last steps of stages have made:
  std::map<std::size_t, std::deque<std::pair<int, std::shared_ptr<Store>>>> rings_;  // the oldest slice first
  std::map<std::size_t, std::string>
      zero_rows_;  // each is every row of the slices that a zero border supplies
  std::map<std::size_t, std::shared_ptr<GlobalStep>> of_all_slices_;
  Statistics statistics_;
  StageTimes times_;
};

/// Runs the plan of an image that stands alone.
StageTimes run(const Context& context, const Plan& plan, Frame& frame, FrameSink& sink);
/// Plans the graph first.
StageTimes run(const Context& context, const Recipe& recipe, Graph graph, Frame& frame, FrameSink& sink);

/// Makes some rows of a graph that holds only operations and Sources, from a frame for each of its sources.
/// Different strips are decoded, filtered and encoded at the same time, in memory that does not grow with the
/// frame's height.
StageTimes run_pass(const Context& context, const Graph& graph, Span rows, std::span<Frame* const> frames,
                    const Delivery& delivery, RowSink& sink);

// What the runner does about voids (nodata.cpp). The graph itself leaves them out of every result.
bool has_voids(ConstBand band, float nodata);

/// Gives voids, and hidden colour if the delivery skips that, a value that cannot win its reduction.
Graph for_reduction(Graph graph, const Delivery& delivery);

}  // namespace imgfilt
