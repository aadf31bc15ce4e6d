#pragma once

#include "backends/tbb/row_kernel.h"
#include "core/graph/schedule.h"

namespace imgfilt::cpu {

/// The columns that counting in bit planes hands to the histograms at a time, where those are faster.
inline constexpr int kRankHistogramColumns = 768;
/// Up to so many cells, those columns go to merges instead.
inline constexpr int kMostSteadyMergeCells = 21 * 21;

/// Each row is sorted whole, which costs too much for a long one.
inline bool suits_rank_merges(const Rank& op) {
  return op.window.is_rectangle() && op.halo().x <= 15 && op.halo().y > 0 && op.window.area() > 9;
}

/// If the image's rows are short, the stage is made to take several in each call. That shares the pipeline's
/// work among them, and gives a row's stores time to finish before it is loaded again.
Stage batched_if_narrow(const Node& node, int width, Stage stage);

/// A graph as the CPU runs it, with a stage for each node.
struct Program {
  explicit Program(const Graph& wanted);

  /// Rough seconds for the whole image on one core.
  double seconds() const;

  std::vector<std::string> algorithms;  // for each node of the graph that was wanted
  std::vector<Stage> stages;            // at least one
  Graph graph;
  Schedule schedule;

 private:
  Graph choose_stages(const Graph& wanted);
};

}  // namespace imgfilt::cpu
