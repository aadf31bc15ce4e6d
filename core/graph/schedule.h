#pragma once

#include "core/graph/graph.h"

namespace imgfilt {

/// A band with fewer rows than this for each row of the halo spends too much of its work on the halo.
inline constexpr int kRowsPerHaloRow = 4;

/// Tells a backend or the runner which pixels of each value of a graph are needed, and for how long.
struct Schedule {
  struct Slot {
    struct Input {
      Value value;
      Region window;
    };

    Shape shape;
    Halo halo;                          // the widest window through which it is read
    Border border = Border::replicate;  // of all such windows
    /// This value's pixels per pixel of the result, in x and y. Only a later Resample makes them differ
    /// from 1.
    std::array<double, 2> density{1, 1};
    /// The region of this value that a part of the result needs, as offsets from that part's edges. If a
    /// Resample follows, it is only an upper bound on the size.
    Region reach;
    bool is_resampled = false;
    std::vector<Input> inputs;         // of the node that makes it; a source has none
    std::optional<Resample> resample;  // set if that node is a Resample
    std::vector<std::size_t> readers;  // the nodes that read it, in order
    /// Values that are never alive together have the same number. The first source has 0.
    std::size_t buffer = 0;

    /// The pixels of an input that some of this value is made from. They may lie outside the image.
    Region reads(std::size_t input, Region made) const;
    /// The most columns or rows of this value that are read for so many of the result.
    int columns_for(int columns) const { return scaled(columns, density[0]) + reach.columns.size(); }
    int rows_for(int rows) const { return scaled(rows, density[1]) + reach.rows.size(); }
  };

  /// The pixels of a value for one part of the result.
  struct Extent {
    Region read;      // what its readers read; the border supplies what is not computed
    Region computed;  // within the image, unless the graph wraps
  };

  /// Node `index` is fused if `fused[index]` is true: it runs as part of the next node, its only reader.
  explicit Schedule(const Graph& graph, const std::vector<bool>& fused = {});

  /// The extent of each value, for this part of the result.
  std::vector<Extent> extents(Region result) const;
  /// The pixels of the result that may depend on this region of a value. The graph must not wrap.
  Region reached_from(Value value, Region region) const;
  /// The rows inside the image that supply these rows of a value, which may lie outside it.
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
