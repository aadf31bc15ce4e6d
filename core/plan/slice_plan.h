#pragma once

#include "core/graph/graph.h"

namespace imgfilt {

/// Whether the graph of one slice needs anything of the others.
bool reads_other_slices(const Graph& graph);

/// How such a graph runs over a volume. Each value that a Slice reads is computed once for each slice, and
/// the last few are kept in a ring. That cuts the graph into parts which work within one slice.
struct SlicePlan {
  /// In a part, a value `v` of the whole graph is the source with the id `first_id + v`, and the input keeps
  /// its own.
  SlicePlan(Graph whole, std::size_t first_id);

  /// The part that makes this value from the input, the rings and the projections.
  Graph part_for(Value value) const;
  /// The value that a part's source stands for, unless it is a side image.
  std::optional<Value> value_of(std::size_t id) const;
  /// The parts that each slice goes through, in order.
  std::vector<Graph> parts() const;

  Graph graph;
  std::size_t first_id;
  std::vector<int> ring_sizes;  // for each value; 0 if it is not kept
};

}  // namespace imgfilt
