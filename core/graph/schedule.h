#pragma once

#include "core/graph/graph.h"

namespace imgfilt {

/// A band with fewer rows than this for each row of the halo spends too much of its work on the halo.
inline constexpr int kRowsPerHaloRow = 4;

/// What a graph implies for whoever runs it: which pixels of each value are needed, and for how long.
struct Schedule {
  struct Slot {
    struct Input {
      Value value;
      Region window;
    };

    Shape shape;
    Halo halo;                          // the widest window through which it is read
    Border border = Border::replicate;  // of all such windows
    /// Its pixels for each of the result, across and down. They differ from 1 before a Resample.
    std::array<double, 2> density{1, 1};
    /// What is needed of it, as offsets from the two ends of the part of the result that is being made.
    /// Before a Resample only the size of that is true, as a bound.
    Region reach;
    bool is_resampled = false;
    std::vector<Input> inputs;         // of the node that makes it; a source has none
    std::optional<Resample> resample;  // if that is the node
    std::vector<std::size_t> readers;  // nodes, in order
    /// Values that are never alive together have the same number. The first source has 0.
    std::size_t buffer = 0;

    /// The pixels of an input that some of this value is made from. They may lie outside the image.
    Region reads(std::size_t input, Region made) const;
    /// The most that is read of it for a part of the result of this size.
    int columns_for(int columns) const { return scaled(columns, density[0]) + reach.columns.size(); }
    int rows_for(int rows) const { return scaled(rows, density[1]) + reach.rows.size(); }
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
  /// The rows that the band of a source must hold to give these rows of the result.
  Span source_rows(Span rows, Value source = 0) const {
    return rows_holding(source, extents({{0, 1}, rows})[source].computed.rows);
  }
  /// The most rows of a value that lie in the image and are needed for so many rows of the result.
  int most_rows(Value value, int rows) const;
  /// How far the sources are read around each pixel of the result, in its pixels.
  Halo halo() const;
  /// The nearest later value that every path from this one passes through.
  Value join_after(Value value) const;

  std::vector<Slot> slots;     // for each value
  std::vector<Value> sources;  // 0, and then each Source
  std::size_t buffers = 1;
  /// All windows of a graph wrap or none does. Each value is then periodic like the source, so a backend can
  /// compute places outside the image instead of fetching them from the far side.
  bool wraps = false;

 private:
  static int scaled(int count, double factor);
  void find_reaches();
  void assign_buffers(const std::vector<bool>& fused);
};

}  // namespace imgfilt
