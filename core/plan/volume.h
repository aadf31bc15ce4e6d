#pragma once

#include <deque>

#include "core/plan/run.h"
#include "core/plan/slice_plan.h"

namespace imgfilt {

/// Calls `use` with the slice of this number, which is valid during that call.
using OpenSlice = std::function<void(int z, const std::function<void(Frame&)>& use)>;

/// Takes a volume through a graph that reads other slices. Memory follows the depth of the graph's windows.
class VolumeRun {
 public:
  /// The context and the recipe must outlive it.
  VolumeRun(const Context& context, const Recipe& recipe, Graph graph, int depth, OpenSlice open);

  /// Gives the sink one slice of the result. Any can be asked for, but the next is the cheapest.
  StageTimes run(int z, FrameSink& sink);

 private:
  using Kept = std::shared_ptr<KeptImage>;

  int depth_of(Value value) const;
  void settle_stack_statistics();
  void compute(Value value, int z, FrameSink& sink, bool is_result = false);
  Kept source_for(Value value, int z);
  Kept from_ring(Value value, int z);
  Kept projection(Value value);

  const Context& context_;
  const Recipe& recipe_;
  SlicePlan plan_;
  int depth_;
  OpenSlice open_;
  MemoryLease memory_;
  std::map<Value, std::deque<std::pair<int, Kept>>> rings_;  // the oldest slice first
  std::map<Value, Kept> projections_;
  StageTimes times_;
};

}  // namespace imgfilt
