#pragma once

#include <memory>
#include <vector>

#include "backends/tbb/row_buffer.h"
#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

/// Runs all stages over one tile on one thread. Each stage reads a small ring of padded rows that the stage
/// before it fills on demand, so a chain stays in cache. Borders are made here and nowhere else.
class RowPipeline {
 public:
  /// The stages outlive the pipeline, and no tile is wider than `tile_width`.
  RowPipeline(const std::vector<Stage>& stages, const Shape& image, int tile_width);

  /// Fills `columns` of `target`. They start on a multiple of kRowAlignment.
  void run(ConstBand source, Band target, Span columns, bool stream);

  /// The bytes that a column of a tile keeps busy.
  static std::size_t bytes_per_column(const std::vector<Stage>& stages);

 private:
  /// Fills one pixel beyond the image's edge. Offsets are in bytes from the first output column.
  struct BorderCopy {
    std::ptrdiff_t to;
    std::ptrdiff_t from;
  };

  /// Some columns of a stage's output, and their input rows as in `Link::window`.
  struct Piece {
    Span columns;
    std::vector<const std::byte*> window;
  };

  /// A stage with its input.
  struct Link {
    const Stage* stage = nullptr;
    std::unique_ptr<RowKernel> kernel;
    Halo halo;
    std::ptrdiff_t pixel_bytes = 0;
    int ring_rows = 0;
    RowBuffer ring;  // its last row stays zero

    // For the current tile:
    Span rows;          // that the stage puts out
    Span columns;       // likewise
    Span made_rows;     // of its input that are computed or copied; borders make the rest
    Span made_columns;  // likewise
    int next_input_row = 0;
    std::vector<std::byte*> window;  // every input row from rows.begin - halo.y on, at columns.begin
    std::vector<BorderCopy> border_copies;

    std::byte** input_row(int y) { return window.data() + (y - rows.begin + halo.y); }
    std::ptrdiff_t offset_of(int x) const { return (x - columns.begin) * pixel_bytes; }
  };

  void lay_out(std::size_t index, Span rows, Span columns);
  /// The first stage's output columns that it can compute straight from the source.
  Span columns_in_place() const;
  void cut_first_stage();
  /// Makes the input of a stage up to, not including, row `end`.
  void make_input(std::size_t index, int end);
  void copy_source_row(int y);
  void fill_border(const Link& link, std::byte* row, const std::byte* from) const;
  void run_first_stage(RowCall call, int y);
  const std::byte* original_row(std::size_t original, int y, int x);
  /// Runs a stage once, from row `y`.
  void call_stage(std::size_t index, int y, int rows, std::byte* const* output);

  Shape image_;
  bool wraps_;
  std::vector<Link> links_;
  std::vector<std::vector<std::byte*>> outputs_;
  std::vector<const std::byte*> upcoming_;
  std::vector<std::byte*> piece_output_;
  std::vector<Piece> pieces_;         // of the first stage
  std::vector<Span> copied_columns_;  // of the source, into the first ring
  ConstBand source_;
  bool stream_ = false;
};

}  // namespace imgfilt::cpu
