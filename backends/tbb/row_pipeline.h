#pragma once

#include "backends/tbb/algorithms.h"
#include "backends/tbb/row_buffer.h"
#include "core/plan/backend.h"

namespace imgfilt::cpu {

/// From this size on, a result is stored past the caches. It holds for the whole process, and is for tests.
void set_streaming_bytes(std::size_t bytes);

/// Runs a program over one tile on one thread. Each value lives in a small ring of padded rows, which its
/// stage fills when a reader asks for them, so a chain stays in cache. Borders are made here and nowhere
/// else.
class RowPipeline {
 public:
  /// The program outlives the pipeline, and no tile is wider than `tile_width`.
  RowPipeline(const Program& program, int tile_width);

  /// Fills `columns` of `target`. They start on a multiple of kRowAlignment.
  void run(const Sources& sources, Band target, Span columns, bool stream);

  /// The bytes that each column of a tile keeps in cache.
  static double cached_bytes_per_column(const Program& program);
  /// All that a pipeline allocates for tiles of this size.
  static std::uint64_t bytes_for(const Program& program, int tile_width, int tile_rows);

 private:
  /// Fills one pixel beyond the image's edge.
  struct BorderCopy {
    std::ptrdiff_t to;
    std::ptrdiff_t from;
  };

  /// The rows of one value.
  struct Ring {
    Border border;
    std::ptrdiff_t pixel_bytes;
    int capacity;
    RowBuffer buffer;  // one more row, the last, stays zero

    // For the current tile:
    Region read;
    Region made;  // computed or copied; borders make the rest
    int next_row = 0;
    std::vector<std::byte*> rows;  // each of `read.rows`, at the first column of `made`
    std::vector<BorderCopy> border_copies;
    ConstBand source;                  // set if the value is a source, most of which is read in place
    std::vector<Span> copied_columns;  // the columns of the source that are copied into the ring
    Span tail_rows;                    // of the source, which cannot be read in place
    std::vector<std::byte> tail;       // their columns of `made`, with slack

    /// The source's row at the first column of `made`. Only a graph that wraps asks for one outside the
    /// image.
    const std::byte* source_row(int y) const {
      return source.row(map_border(Border::wrap, y, source.shape.height)) + made.columns.begin * pixel_bytes;
    }
    const std::byte* source_at(int x, int y) const {
      if (y < tail_rows.begin) return source.row(y) + x * pixel_bytes;
      return tail.data() + (y - tail_rows.begin) * offset_of(made.columns.end) + offset_of(x);
    }
    std::byte* row(int y) const { return rows[static_cast<std::size_t>(y - read.rows.begin)]; }
    std::ptrdiff_t offset_of(int x) const { return (x - made.columns.begin) * pixel_bytes; }
  };

  /// Some of a stage's output columns, with every input row that they need from the first on.
  struct Piece {
    Span columns;
    std::vector<std::vector<const std::byte*>> windows;  // for each input
  };

  struct RunningStage {
    std::unique_ptr<RowKernel> kernel;
    std::vector<std::byte*> output;  // a row for each that one call makes
    Region made;                     // in the current tile
    std::vector<Piece> pieces;
    std::vector<const std::byte* const*> inputs;  // for the current call
  };

  void lay_out_ring(Value value, const Schedule::Extent& extent);
  static void copy_tail(Ring& ring);
  Span columns_in_place(std::size_t index) const;
  void lay_out_stage(std::size_t index, Region made);
  /// Makes the rows of a value up to, not including, `end`.
  void make_rows(Value value, int end);
  std::vector<const std::byte*> window_of(std::size_t index, std::size_t place, Span columns, bool is_inner);
  static void copy_source_rows(const Ring& ring, Span rows);
  static void fill_borders(const Ring& ring, Span rows);
  /// Runs a stage once, from row `y`, into its `output`.
  void call_stage(std::size_t index, int y, int rows);

  const Program& program_;
  std::vector<Ring> rings_;           // for each value but the result
  std::vector<RunningStage> stages_;  // for each node
  std::vector<const std::byte*> upcoming_;
  const std::stop_token* stop_ = nullptr;
  bool stream_ = false;
  RowBuffer half_lines_;
};

}  // namespace imgfilt::cpu
