#include "backends/tbb/row_pipeline.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

namespace imgfilt::cpu {
namespace {

/// The input rows of a stage that must exist at once.
int ring_rows_for(const std::vector<Stage>& stages, std::size_t index) {
  const int halo = stages[index].step.halo().y;
  int rows = stages[index].rows_per_call + 2 * halo;
  // A later stage that reads this input as its original lags behind by all that lies between them.
  int lag = 0;
  for (std::size_t later = index; later < stages.size(); ++later) {
    lag += stages[later].step.halo().y + stages[later].rows_per_call - 1;
    if (stages[later].step.original == index) rows = std::max(rows, lag + 1);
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
    bytes += stages[index].step.input.pixel_bytes() * static_cast<std::size_t>(ring_rows_for(stages, index)) +
             stages[index].state_bytes_per_pixel;
  }
  return bytes;
}

RowPipeline::RowPipeline(const std::vector<Stage>& stages, const Shape& image, int tile_width)
    : image_(image),
      wraps_(stages.front().step.border == Border::wrap),
      links_(stages.size()),
      outputs_(stages.size()),
      upcoming_(static_cast<std::size_t>(stages.front().rows_per_call)) {
  int width = tile_width;
  for (std::size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    Link& link = links_[index];
    if (!wraps_) width = std::min(width, image.width);
    link.stage = &stage;
    link.kernel = stage.make_kernel(stage.step, width);
    link.halo = stage.step.halo();
    link.pixel_bytes = static_cast<std::ptrdiff_t>(stage.step.input.pixel_bytes());
    link.ring_rows = ring_rows_for(stages, index);
    if (!wraps_) link.ring_rows = std::min(link.ring_rows, image.height);
    width += 2 * link.halo.x;
    // A first stage that reaches neither left nor right reads the source in place, and needs only the zero
    // row.
    if (index == 0 && link.halo.x == 0 && !wraps_) link.ring_rows = 0;
    link.ring = RowBuffer(
        left_margin(link.halo, link.pixel_bytes) + static_cast<std::size_t>(width * link.pixel_bytes),
        link.ring_rows + 1);
    outputs_[index].resize(static_cast<std::size_t>(stage.rows_per_call));
  }
}

void RowPipeline::lay_out(std::size_t index, Span rows, Span columns) {
  Link& link = links_[index];
  const Border border = link.stage->step.border;
  const Span needed_rows = rows.grown(link.halo.y);
  const Span needed_columns = columns.grown(link.halo.x);
  link.rows = rows;
  link.columns = columns;
  // When the chain wraps, stages compute places outside the image too, and only the source is mapped.
  link.made_rows = wraps_ ? needed_rows : needed_rows.within({0, image_.height});
  link.made_columns = wraps_ && index > 0 ? needed_columns : needed_columns.within({0, image_.width});
  link.next_input_row = link.made_rows.begin;

  const bool in_place = index == 0 && link.made_columns == needed_columns;
  if (index == 0) reads_source_in_place_ = in_place;
  // The first column that the stage before writes is aligned, with room for the border to its left.
  const std::ptrdiff_t origin = static_cast<std::ptrdiff_t>(left_margin(link.halo, link.pixel_bytes)) -
                                link.offset_of(wraps_ ? needed_columns.begin : link.made_columns.begin);
  link.window.clear();
  for (int y = needed_rows.begin; y < needed_rows.end; ++y) {
    const int row = map_border(border, y, image_.height);
    if (row == kOutside) {
      link.window.push_back(link.ring.row(link.ring_rows) + origin);
    } else if (in_place) {
      link.window.push_back(const_cast<std::byte*>(source_.row(row)) + columns.begin * link.pixel_bytes);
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

void RowPipeline::fill_border(const Link& link, std::byte* row, const std::byte* from) const {
  if (link.stage->step.border == Border::zero) {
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
  const std::ptrdiff_t first = link.offset_of(link.made_columns.begin);
  std::memcpy(row + first, from + first,
              static_cast<std::size_t>(link.made_columns.size() * link.pixel_bytes));
  fill_border(link, row, from);
}

void RowPipeline::make_input(std::size_t index, int end) {
  Link& link = links_[index];
  end = std::min(end, link.made_rows.end);
  if (index == 0) {
    while (!reads_source_in_place_ && link.next_input_row < end) copy_source_row(link.next_input_row++);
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

void RowPipeline::call_stage(std::size_t index, int y, int rows, std::byte* const* output) {
  Link& link = links_[index];
  const int input_end = y + rows + link.halo.y;
  make_input(index, input_end);

  RowCall call{.input = link.input_row(y),
               .output = output,
               .rows = rows,
               .width = link.columns.size(),
               .restart = y == link.rows.begin,
               .stream = stream_ && index + 1 == links_.size()};
  if (const auto original = link.stage->step.original) {
    Link& earlier = links_[*original];
    call.original = *earlier.input_row(y) + earlier.offset_of(link.columns.begin);
  }
  if (index == 0 && source_.rows.contains({input_end, input_end + rows})) {
    for (int row = 0; row < rows; ++row) {
      upcoming_[static_cast<std::size_t>(row)] =
          source_.row(input_end + row) + link.made_columns.begin * link.pixel_bytes;
    }
    call.upcoming = upcoming_.data();
  }
  link.kernel->run(call);
}

void RowPipeline::run(ConstBand source, Band target, Span columns, bool stream) {
  source_ = source;
  stream_ = stream;
  const std::size_t last = links_.size() - 1;
  lay_out(last, target.rows, columns);
  for (std::size_t index = last; index > 0; --index) {
    lay_out(index - 1, links_[index].made_rows, links_[index].made_columns);
  }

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
