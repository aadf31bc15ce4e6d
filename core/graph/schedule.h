#pragma once

#include "core/graph/graph.h"

namespace imgfilt {

/// A band with fewer rows than this for each row of the halo spends too much of its work on the halo.
inline constexpr int kRowsPerHaloRow = 4;

/// What a graph implies for whoever runs it: which pixels of each value are needed, and for how long.
struct Schedule {
  struct Slot {
    Shape shape;
    Halo halo;                          // the widest window through which it is read
    Border border = Border::replicate;  // of all such windows
    /// What is needed of it, as offsets from the two ends of the part of the result that is being made.
    Region reach;
    std::vector<Value> inputs;         // of the node that makes it
    Region window;                     // what that node reads of the first, around each pixel
    std::vector<std::size_t> readers;  // nodes, in order
    /// Values that are never alive together have the same number. The source has 0.
    std::size_t buffer = 0;
  };

  /// The pixels of a value for one part of the result.
  struct Extent {
    Region read;      // by its readers; the border supplies what is not computed
    Region computed;  // within the image, unless the graph wraps
  };

  /// Node `index` is fused if `fused[index]` is true: it runs as part of the next node, its only reader.
  explicit Schedule(const Graph& graph, const std::vector<bool>& fused = {});

  /// For each value.
  std::vector<Extent> extents(Region result) const;
  /// The rows inside the image from which these rows of a value can be had.
  Span rows_holding(Value value, Span rows) const;
  /// The input rows that a source band must hold to give these rows of the result.
  Span source_rows(Span rows) const { return rows_holding(0, extents({{0, 1}, rows})[0].computed.rows); }
  /// The most rows of a value that lie in the image and are needed for so many rows of the result.
  int most_rows(Value value, int rows) const;
  /// How far the source is read around each pixel of the result.
  Halo halo() const { return {slots[0].reach.columns.size() / 2, slots[0].reach.rows.size() / 2}; }
  /// The nearest later value that every path from this one passes through.
  Value join_after(Value value) const;

  std::vector<Slot> slots;  // for each value
  std::size_t buffers = 1;
  /// All windows of a graph wrap or none does. Each value is then periodic like the source, so a backend can
  /// compute places outside the image instead of fetching them from the far side.
  bool wraps = false;

 private:
  void assign_buffers(const std::vector<bool>& fused);
};

/// A place where a graph cannot go on in strips, because a node needs a statistic of a whole image.
struct Cut {
  std::size_t node;
  /// The input of the node's filter. Nothing before it is read again, so the graph can be resumed from it.
  Value start;
};

/// The first node that awaits one.
std::optional<Cut> first_cut(const Graph& graph);

/// The first value that must exist whole before the graph can go on: edges that are to be traced, or what
/// lies between a filter that wraps and one that does not. A Schedule cannot reach across it.
std::optional<Value> first_barrier(const Graph& graph);
/// The graphs that run one after the other. There is at least one.
std::vector<Graph> split_at_barriers(Graph graph);

}  // namespace imgfilt
