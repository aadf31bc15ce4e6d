#include "backends/tbb/row_pipeline.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace imgfilt::cpu {
namespace {

/// The input rows of a stage that must exist at once.
int ring_rows_for(const std::vector<Stage>& stages, std::size_t index) {
  const int halo = stages[index].node.halo().y;
  int rows = stages[index].rows_per_call + 2 * halo;
  // A later stage that reads this input as its original lags behind by all that lies between them.
  int lag = 0;
  for (std::size_t later = index; later < stages.size(); ++later) {
    lag += stages[later].node.halo().y + stages[later].rows_per_call - 1;
    if (stages[later].node.original == index) rows = std::max(rows, lag + 1);
  }
  return rows + (index > 0 ? stages[index - 1].rows_per_call - 1 : 0);
}

std::size_t left_margin(Halo halo, std::ptrdiff_t pixel_bytes) {
  return round_up(static_cast<std::size_t>(halo.x * pixel_bytes), kRowAlignment);
}

}  // namespace

std::size_t RowPipeline::bytes_per_column(const std::vector<Stage>& stages) {
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    bytes += stages[index].node.input.pixel_bytes() * static_cast<std::size_t>(ring_rows_for(stages, index)) +
             stages[index].state_bytes_per_pixel;
  }
  return bytes;
}

RowPipeline::RowPipeline(const std::vector<Stage>& stages, const Shape& image, int tile_width)
    : image_(image),
      wraps_(stages.front().node.border == Border::wrap),
      links_(stages.size()),
      outputs_(stages.size()),
      upcoming_(static_cast<std::size_t>(stages.front().rows_per_call)),
      piece_output_(upcoming_.size()) {
  int width = tile_width;
  for (std::size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    Link& link = links_[index];
    if (!wraps_) width = std::min(width, image.width);
    link.stage = &stage;
    link.kernel = stage.make_kernel(stage.node, width);
    link.halo = stage.node.halo();
    link.pixel_bytes = static_cast<std::ptrdiff_t>(stage.node.input.pixel_bytes());
    link.ring_rows = ring_rows_for(stages, index);
    if (!wraps_) link.ring_rows = std::min(link.ring_rows, image.height);
    width += 2 * link.halo.x;
    // A first stage that reaches neither left nor right reads all of the source in place.
    if (index == 0 && link.halo.x == 0 && !wraps_) link.ring_rows = 1;
    link.ring = RowBuffer(
        left_margin(link.halo, link.pixel_bytes) + static_cast<std::size_t>(width * link.pixel_bytes),
        link.ring_rows + 1);
    outputs_[index].resize(static_cast<std::size_t>(stage.rows_per_call));
  }
}

void RowPipeline::lay_out(std::size_t index, Span rows, Span columns) {
  Link& link = links_[index];
  const Border border = link.stage->node.border;
  const Span needed_rows = rows.grown(link.halo.y);
  const Span needed_columns = columns.grown(link.halo.x);
  link.rows = rows;
  link.columns = columns;
  // When the chain wraps, stages compute places outside the image too, and only the source is mapped.
  link.made_rows = wraps_ ? needed_rows : needed_rows.within({0, image_.height});
  link.made_columns = wraps_ && index > 0 ? needed_columns : needed_columns.within({0, image_.width});
  link.next_input_row = link.made_rows.begin;

  // The first column that the stage before writes is aligned, with room for the border to its left.
  const std::ptrdiff_t origin = static_cast<std::ptrdiff_t>(left_margin(link.halo, link.pixel_bytes)) -
                                link.offset_of(wraps_ ? needed_columns.begin : link.made_columns.begin);
  link.window.clear();
  for (int y = needed_rows.begin; y < needed_rows.end; ++y) {
    const int row = map_border(border, y, image_.height);
    if (row == kOutside) {
      link.window.push_back(link.ring.row(link.ring_rows) + origin);
    } else {
      link.window.push_back(link.ring.row(((wraps_ ? y : row) - link.made_rows.begin) % link.ring_rows) +
                            origin);
    }
  }

  link.window.insert(link.window.end(), outputs_[index].size(), link.window.back());

  link.border_copies.clear();
  if (border == Border::zero) return;
  for (const Span side : {Span{needed_columns.begin, link.made_columns.begin},
                          Span{link.made_columns.end, needed_columns.end}}) {
    for (int x = side.begin; x < side.end; ++x) {
      link.border_copies.push_back({link.offset_of(x), link.offset_of(map_border(border, x, image_.width))});
    }
  }
}

Span RowPipeline::columns_in_place() const {
  constexpr int kStep = static_cast<int>(kRowAlignment);
  constexpr std::ptrdiff_t kFewestBytes = 4096;  // fewer are copied sooner than two more calls are made
  const Link& link = links_.front();
  const Span columns = link.columns;
  const Span inside{link.halo.x, image_.width - link.halo.x};
  if (inside.contains(columns)) return columns;
  const Span inner{
      columns.begin + round_up(std::max(inside.begin - columns.begin, 0), kStep),
      columns.end <= inside.end ? columns.end : columns.begin + (inside.end - columns.begin) / kStep * kStep};
  const bool pays = (inner.end - inner.begin) * link.pixel_bytes >= kFewestBytes;
  return pays && link.stage->state_bytes_per_pixel == 0 ? inner : Span{columns.end, columns.end};
}

/// Only the columns whose window passes the image's edge go through the ring.
void RowPipeline::cut_first_stage() {
  const Link& link = links_.front();
  const Span inner = wraps_ ? Span{link.columns.end, link.columns.end} : columns_in_place();
  pieces_.clear();
  copied_columns_.clear();
  for (const Span columns :
       {Span{link.columns.begin, inner.begin}, inner, Span{inner.end, link.columns.end}}) {
    if (columns.empty()) continue;
    Piece& piece = pieces_.emplace_back(Piece{columns});
    for (const std::byte* row : link.window) piece.window.push_back(row + link.offset_of(columns.begin));
    if (columns != inner) {
      copied_columns_.push_back(columns.grown(link.halo.x).within(link.made_columns));
      continue;
    }
    const Span rows = link.rows.grown(link.halo.y);
    for (int y = rows.begin; const std::byte*& place : piece.window) {
      const int row = map_border(link.stage->node.border, std::min(y++, rows.end - 1), image_.height);
      if (row != kOutside) place = source_.row(row) + columns.begin * link.pixel_bytes;
    }
  }
}

void RowPipeline::fill_border(const Link& link, std::byte* row, const std::byte* from) const {
  if (link.stage->node.border == Border::zero) {
    const Span needed = link.columns.grown(link.halo.x);
    std::fill(row + link.offset_of(needed.begin), row + link.offset_of(link.made_columns.begin), std::byte{});
    std::fill(row + link.offset_of(link.made_columns.end), row + link.offset_of(needed.end), std::byte{});
    return;
  }
  const auto copy_pixels = [&](std::size_t bytes) {
    for (const BorderCopy copy : link.border_copies) std::memcpy(row + copy.to, from + copy.from, bytes);
  };
  // A constant size makes each copy a move or two instead of a call.
  switch (link.pixel_bytes) {
    case 1: return copy_pixels(1);
    case 2: return copy_pixels(2);
    case 3: return copy_pixels(3);
    case 4: return copy_pixels(4);
    case 6: return copy_pixels(6);
    case 8: return copy_pixels(8);
    case 12: return copy_pixels(12);
    default: return copy_pixels(static_cast<std::size_t>(link.pixel_bytes));
  }
}

void RowPipeline::copy_source_row(int y) {
  Link& link = links_.front();
  std::byte* row = *link.input_row(y);
  const std::byte* from =
      source_.row(map_border(Border::wrap, y, image_.height)) + link.columns.begin * link.pixel_bytes;
  for (const Span columns : copied_columns_) {
    const std::ptrdiff_t first = link.offset_of(columns.begin);
    std::memcpy(row + first, from + first, static_cast<std::size_t>(columns.size() * link.pixel_bytes));
  }
  fill_border(link, row, from);
}

void RowPipeline::make_input(std::size_t index, int end) {
  Link& link = links_[index];
  end = std::min(end, link.made_rows.end);
  if (index == 0) {
    while (!copied_columns_.empty() && link.next_input_row < end) copy_source_row(link.next_input_row++);
    return;
  }
  std::vector<std::byte*>& output = outputs_[index - 1];
  while (link.next_input_row < end) {
    const int y = link.next_input_row;
    const int rows = std::min(static_cast<int>(output.size()), link.made_rows.end - y);
    std::byte** ring_rows = link.input_row(y);
    std::transform(ring_rows, ring_rows + rows, output.begin(),
                   [&](std::byte* row) { return row + link.offset_of(link.made_columns.begin); });
    call_stage(index - 1, y, rows, output.data());
    for (int row = 0; row < rows; ++row) fill_border(link, ring_rows[row], ring_rows[row]);
    link.next_input_row += rows;
  }
}

void RowPipeline::run_first_stage(RowCall call, int y) {
  const Link& link = links_.front();
  const auto rows = static_cast<std::size_t>(call.rows);
  const Span upcoming{y + call.rows + link.halo.y, y + 2 * call.rows + link.halo.y};
  std::byte* const* output = std::exchange(call.output, piece_output_.data());
  if (source_.rows.contains(upcoming)) call.upcoming = upcoming_.data();
  for (const Piece& piece : pieces_) {
    const auto skipped = static_cast<std::size_t>(piece.columns.begin - link.columns.begin);
    const std::ptrdiff_t first_read = std::max(piece.columns.begin - link.halo.x, 0) * link.pixel_bytes;
    for (std::size_t row = 0; row < rows; ++row) {
      piece_output_[row] = output[row] + skipped * link.stage->node.output.pixel_bytes();
      if (call.upcoming != nullptr)
        upcoming_[row] = source_.row(upcoming.begin + static_cast<int>(row)) + first_read;
    }
    call.input = piece.window.data() + (y - link.rows.begin + link.halo.y);
    call.width = piece.columns.size();
    link.kernel->run(call);
  }
}

const std::byte* RowPipeline::original_row(std::size_t original, int y, int x) {
  Link& link = links_[original];
  if (original == 0 && !wraps_) return source_.row(y) + x * link.pixel_bytes;
  return *link.input_row(y) + link.offset_of(x);
}

void RowPipeline::call_stage(std::size_t index, int y, int rows, std::byte* const* output) {
  Link& link = links_[index];
  make_input(index, y + rows + link.halo.y);
  RowCall call{.input = link.input_row(y),
               .output = output,
               .rows = rows,
               .width = link.columns.size(),
               .restart = y == link.rows.begin,
               .stream = stream_ && index + 1 == links_.size()};
  if (const auto original = link.stage->node.original)
    call.original = original_row(*original, y, link.columns.begin);
  index == 0 ? run_first_stage(call, y) : link.kernel->run(call);
}

void RowPipeline::run(ConstBand source, Band target, Span columns, bool stream) {
  source_ = source;
  stream_ = stream;
  const std::size_t last = links_.size() - 1;
  lay_out(last, target.rows, columns);
  for (std::size_t index = last; index > 0; --index) {
    lay_out(index - 1, links_[index].made_rows, links_[index].made_columns);
  }

  cut_first_stage();

  std::vector<std::byte*>& output = outputs_[last];
  const std::size_t offset = static_cast<std::size_t>(columns.begin) * target.shape.format.pixel_bytes();
  for (int y = target.rows.begin; y < target.rows.end; y += static_cast<int>(output.size())) {
    const int rows = std::min(static_cast<int>(output.size()), target.rows.end - y);
    for (int row = 0; row < rows; ++row) output[static_cast<std::size_t>(row)] = target.row(y + row) + offset;
    call_stage(last, y, rows, output.data());
  }
  if (stream) hwy::FlushStream();
}

}  // namespace imgfilt::cpu
