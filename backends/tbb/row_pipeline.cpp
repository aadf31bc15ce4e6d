#include "backends/tbb/row_pipeline.h"

#include <hwy/cache_control.h>

#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace imgfilt::cpu {
namespace {

/// The rows of a value that may be read while one row of the result is made. They count from the place in the
/// value that lies level with that row, which a Resample makes a fraction.
struct Lag {
  double begin = 0;
  double end = 0;
};

/// For each value but the result, the rows that must exist at once.
std::vector<int> live_rows(const Program& program) {
  const std::vector<Schedule::Slot>& slots = program.schedule.slots;
  std::vector<Lag> lags(slots.size());
  std::vector<int> counts(slots.size() - 1);
  for (Value value = counts.size(); value-- > 0;) {
    double count = 0;
    std::vector<Lag> reads;
    for (const std::size_t reader : slots[value].readers) {
      const Schedule::Slot& made = slots[reader + 1];
      std::optional<Span> hull;
      for (const auto& [input, window] : made.inputs) {
        if (input == value) hull = window.rows.hull(hull.value_or(window.rows));
      }
      const Span window = hull.value();
      const int batch = program.stages[reader].rows_per_call;
      const bool resamples = made.resample && made.resample->axis == Axis::y;
      const double scale = resamples ? made.resample->scale : 1;
      count = std::max(count, window.size() + 1 + (batch - 1) * scale);
      // A Resample may skip rows since its last call. Those are made too, from inputs that must still be
      // there.
      const double skipped = resamples ? scale : 0;
      const Lag read{lags[reader + 1].begin * scale + window.begin - skipped,
                     (lags[reader + 1].end + batch - 1) * scale + window.end};
      lags[value] = reads.empty()
                        ? read
                        : Lag{std::min(lags[value].begin, read.begin), std::max(lags[value].end, read.end)};
      reads.push_back(read);
    }
    // Until their branches join, one reader can run ahead while another still needs earlier rows. The lag of
    // the join itself moves both alike.
    const Value join = program.schedule.join_after(value);
    const double shared =
        (lags[join].end - lags[join].begin) * (slots[value].density[1] / slots[join].density[1]);
    for (const Lag& ahead : reads) {
      for (const Lag& behind : reads) {
        if (&ahead != &behind) count = std::max(count, ahead.end - behind.begin - shared + 1);
      }
    }
    counts[value] = static_cast<int>(std::ceil(std::min(count, 4.0 * limits::kImageSide)));
    if (value > 0) counts[value] += program.stages[value - 1].rows_per_call - 1;
  }
  return counts;
}

struct RingSize {
  int rows;
  int columns;            // that are made
  std::size_t margin;     // bytes to their left, for the border
  std::size_t row_bytes;  // with both borders
};

RingSize ring_size(const Schedule& schedule, Value value, int live, int tile_width) {
  const Schedule::Slot& slot = schedule.slots[value];
  const std::size_t pixel_bytes = slot.shape.format.pixel_bytes();
  const std::size_t margin = round_up(static_cast<std::size_t>(slot.halo.x) * pixel_bytes, kRowAlignment);
  RingSize size{live, slot.columns_for(tile_width), margin};
  if (!schedule.wraps) {
    // If no window reaches left or right, all of a source is read in place.
    size.rows = slot.inputs.empty() && slot.halo.x == 0 ? 1 : std::min(live, slot.shape.height);
    size.columns = std::min(size.columns, slot.shape.width);
  }
  size.row_bytes = 2 * margin + static_cast<std::size_t>(size.columns) * pixel_bytes;
  return size;
}

}  // namespace

double RowPipeline::cached_bytes_per_column(const Program& program) {
  double bytes = 0;
  for (std::size_t index = 0; const int rows : live_rows(program)) {
    const Schedule::Slot& slot = program.schedule.slots[index];
    bytes += slot.density[0] *
             static_cast<double>(slot.shape.format.pixel_bytes() * static_cast<std::size_t>(rows) +
                                 program.stages[index].state_bytes_per_pixel);
    ++index;
  }
  return bytes;
}

std::uint64_t RowPipeline::bytes_for(const Program& program, int tile_width, int tile_rows) {
  constexpr std::size_t kSmallThings = 8 << 10;  // of each stage
  constexpr std::size_t kPointersPerRow = 8;  // in a ring and three pieces, whose vectors may be half empty
  const Schedule& schedule = program.schedule;
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; const int live : live_rows(program)) {
    const Stage& stage = program.stages[index];
    const RingSize ring = ring_size(schedule, index, live, tile_width);
    const Schedule::Slot& made = schedule.slots[index + 1];
    const int width = made.resample ? ring.columns
                                    : ring_size(schedule, index + 1, 0, tile_width).columns +
                                          2 * program.graph.nodes[index].halo().x + 2;
    const int rows = schedule.slots[index].rows_for(tile_rows) + stage.rows_per_call;
    bytes += RowBuffer::bytes_for(ring.row_bytes, ring.rows + 1) +
             kPointersPerRow * sizeof(void*) * static_cast<std::size_t>(rows) *
                 std::max<std::size_t>(made.inputs.size(), 1) +
             stage.scratch_bytes_per_pixel * static_cast<std::size_t>(width) + stage.scratch_bytes +
             kSmallThings;
    ++index;
  }
  return bytes;
}

RowPipeline::RowPipeline(const Program& program, int tile_width)
    : program_(program),
      upcoming_(static_cast<std::size_t>(program.stages[program.schedule.slots[0].readers[0]].rows_per_call)),
      half_lines_(kRowAlignment / 2 * static_cast<std::size_t>(program.stages.back().rows_per_call), 1) {
  for (const int live : live_rows(program)) {
    const std::size_t index = rings_.size();
    const Schedule::Slot& slot = program.schedule.slots[index];
    const RingSize size = ring_size(program.schedule, index, live, tile_width);
    rings_.push_back({program.schedule.wraps ? Border::wrap : slot.border,
                      static_cast<std::ptrdiff_t>(slot.shape.format.pixel_bytes()), size.rows,
                      RowBuffer(size.row_bytes, size.rows + 1)});
    const Node& node = program.graph.nodes[index];
    const Stage& stage = program.stages[index];
    const int width = ring_size(program.schedule, index + 1, 0, tile_width).columns;
    stages_.push_back({node.is_source() ? nullptr : stage.make_kernel(node, width),
                       std::vector<std::byte*>(static_cast<std::size_t>(stage.rows_per_call))});
  }
}

void RowPipeline::lay_out_ring(Value value, const Schedule::Extent& extent) {
  Ring& ring = rings_[value];
  const Shape& image = program_.schedule.slots[value].shape;
  ring.read = extent.read;
  ring.made = extent.computed;
  // When the graph wraps, stages compute places outside the image too, and only the sources are mapped.
  if (ring.source.data != nullptr) ring.made.columns = ring.made.columns.within({0, image.width});
  ring.copied_columns.assign(program_.schedule.wraps ? 1 : 0, ring.made.columns);
  ring.next_row = ring.made.rows.begin;
  copy_tail(ring);

  // The first column that is made is aligned, with room for the border to its left.
  const std::size_t origin = program_.schedule.wraps
                                 ? static_cast<std::size_t>(-ring.offset_of(ring.read.columns.begin))
                                 : ring_size(program_.schedule, value, 0, 0).margin;
  ring.rows.resize(static_cast<std::size_t>(ring.read.rows.size()));
  const Span inside = ring.border == Border::wrap ? ring.read.rows : ring.read.rows.within({0, image.height});
  const auto slot_of = [&](int y) {
    return y == kOutside ? ring.capacity : (y - ring.made.rows.begin) % ring.capacity;
  };
  for (int y = ring.read.rows.begin, slot = 0; std::byte * &row : ring.rows) {
    if (y <= inside.begin || y >= inside.end) {
      slot = ring.border == Border::wrap ? (y - ring.made.rows.begin) % ring.capacity
                                         : slot_of(map_border(ring.border, y, image.height));
    } else if (++slot == ring.capacity) {
      slot = 0;
    }
    row = ring.buffer.row(slot) + origin;
    ++y;
  }

  ring.border_copies.clear();
  if (ring.border == Border::zero) return;
  for (const Span side : {Span{ring.read.columns.begin, ring.made.columns.begin},
                          Span{ring.made.columns.end, ring.read.columns.end}}) {
    for (int x = side.begin; x < side.end; ++x)
      ring.border_copies.push_back(
          {ring.offset_of(x), ring.offset_of(map_border(ring.border, x, image.width))});
  }
}

void RowPipeline::copy_tail(Ring& ring) {
  ring.tail_rows = ring.source.rows_without_slack();
  if (ring.tail_rows.empty()) return;
  const auto bytes = static_cast<std::size_t>(ring.offset_of(ring.made.columns.end));
  ring.tail.resize(bytes * static_cast<std::size_t>(ring.tail_rows.size()) + kReadSlack);
  std::byte* to = ring.tail.data();
  for (int y = ring.tail_rows.begin; y < ring.tail_rows.end; ++y, to += bytes)
    std::memcpy(to, ring.source_row(y), bytes);
}

/// The output columns that a stage can compute straight from the sources. The others, whose windows pass the
/// image's edge, go through the rings.
Span RowPipeline::columns_in_place(std::size_t index) const {
  constexpr int kStep = static_cast<int>(kRowAlignment);
  constexpr std::ptrdiff_t kFewestBytes = 4096;  // copying fewer is faster than making two more calls
  const Span columns = stages_[index].made.columns;
  const Span none{columns.end, columns.end};
  if (program_.schedule.wraps) return none;
  const Schedule::Slot& made = program_.schedule.slots[index + 1];
  Span inside = columns;
  for (const auto& [value, window] : made.inputs) {
    const ConstBand& source = rings_[value].source;
    if (source.data != nullptr && !made.resample)
      inside = inside.within({-window.columns.begin, source.shape.width - window.columns.end});
  }
  if (inside == columns) return columns;
  const Span inner{
      columns.begin + round_up(inside.begin - columns.begin, kStep),
      columns.end == inside.end ? columns.end : columns.begin + (inside.end - columns.begin) / kStep * kStep};
  const bool is_long = inner.size() * rings_[made.inputs[0].value].pixel_bytes >= kFewestBytes;
  return is_long && program_.stages[index].state_bytes_per_pixel == 0 ? inner : none;
}

/// The rows of one input of a stage, for these of its columns.
std::vector<const std::byte*> RowPipeline::window_of(std::size_t index, std::size_t place, Span columns,
                                                     bool is_inner) {
  const Schedule::Slot& made = program_.schedule.slots[index + 1];
  const auto& [value, window] = made.inputs[place];
  Ring& ring = rings_[value];
  const Region read = made.reads(place, {columns, stages_[index].made.rows});
  const int x = read.columns.begin + (made.resample ? 0 : window.columns.size() / 2);
  const bool is_source = ring.source.data != nullptr && !program_.schedule.wraps;
  const bool is_in_place = is_source && (is_inner || window.columns.empty());
  if (is_source && !is_in_place) ring.copied_columns.push_back(read.columns.within(ring.made.columns));
  // The last call may compute a whole batch of rows and drop some, and a Resample looks ahead to prefetch. So
  // the window repeats its last row.
  const int repeats =
      static_cast<int>(stages_[index].output.size()) + (made.resample ? window.rows.size() : 0);
  std::vector<const std::byte*> rows(static_cast<std::size_t>(read.rows.size()) +
                                     static_cast<std::size_t>(repeats));
  const std::ptrdiff_t offset = ring.offset_of(x);
  auto next = rows.begin();
  for (int y = read.rows.begin; y < read.rows.end; ++y) {
    const int row = is_in_place ? map_border(ring.border, y, ring.source.shape.height) : kOutside;
    *next++ = row != kOutside ? ring.source_at(x, row) : ring.row(y) + offset;
  }
  std::fill(next, rows.end(), next[-1]);
  return rows;
}

void RowPipeline::lay_out_stage(std::size_t index, Region made) {
  RunningStage& stage = stages_[index];
  stage.made = made;
  stage.pieces.clear();
  stage.inputs.resize(program_.graph.nodes[index].inputs.size());
  const Span inner = columns_in_place(index);
  for (const Span columns :
       {Span{made.columns.begin, inner.begin}, inner, Span{inner.end, made.columns.end}}) {
    if (columns.empty()) continue;
    Piece& piece = stage.pieces.emplace_back(Piece{columns});
    for (std::size_t place = 0; place < stage.inputs.size(); ++place)
      piece.windows.push_back(window_of(index, place, columns, columns == inner));
  }
}

void RowPipeline::fill_borders(const Ring& ring, Span rows) {
  if (ring.read.columns == ring.made.columns) return;
  if (ring.border == Border::zero) {
    for (int y = rows.begin; y < rows.end; ++y) {
      std::byte* const row = ring.row(y);
      std::fill(row + ring.offset_of(ring.read.columns.begin), row, std::byte{});
      std::fill(row + ring.offset_of(ring.made.columns.end), row + ring.offset_of(ring.read.columns.end),
                std::byte{});
    }
    return;
  }
  const std::span copies = ring.border_copies;
  const auto copy_pixels = [&](std::size_t bytes) {
    for (int y = rows.begin; y < rows.end; ++y) {
      std::byte* const row = ring.row(y);
      const std::byte* const from = ring.source.data != nullptr ? ring.source_row(y) : row;
      for (const BorderCopy copy : copies) std::memcpy(row + copy.to, from + copy.from, bytes);
    }
  };
  // A constant size makes each copy a move or two instead of a call.
  switch (ring.pixel_bytes) {
    case 1: return copy_pixels(1);
    case 2: return copy_pixels(2);
    case 3: return copy_pixels(3);
    case 4: return copy_pixels(4);
    case 6: return copy_pixels(6);
    case 8: return copy_pixels(8);
    case 12: return copy_pixels(12);
    default: return copy_pixels(static_cast<std::size_t>(ring.pixel_bytes));
  }
}

void RowPipeline::copy_source_rows(const Ring& ring, Span rows) {
  for (const Span columns : ring.copied_columns) {
    const std::ptrdiff_t first = ring.offset_of(columns.begin);
    const auto bytes = static_cast<std::size_t>(columns.size() * ring.pixel_bytes);
    for (int y = rows.begin; y < rows.end; ++y)
      std::memcpy(ring.row(y) + first, ring.source_row(y) + first, bytes);
  }
  fill_borders(ring, rows);
}

void RowPipeline::make_rows(Value value, int end) {
  Ring& ring = rings_[value];
  end = std::min(end, ring.made.rows.end);
  if (ring.source.data != nullptr) {
    if (!ring.copied_columns.empty() && ring.next_row < end)
      copy_source_rows(ring, {std::exchange(ring.next_row, end), end});
    return;
  }
  std::vector<std::byte*>& output = stages_[value - 1].output;
  while (ring.next_row < end) {
    const int y = ring.next_row;
    const int rows = std::min(static_cast<int>(output.size()), ring.made.rows.end - y);
    for (int row = 0; row < rows; ++row) output[static_cast<std::size_t>(row)] = ring.row(y + row);
    call_stage(value - 1, y, rows);
    fill_borders(ring, {y, y + rows});
    ring.next_row += rows;
  }
}

void RowPipeline::call_stage(std::size_t index, int y, int rows) {
  if (stop_->stop_requested()) throw Cancelled();
  const Node& node = program_.graph.nodes[index];
  RunningStage& stage = stages_[index];
  const Schedule::Slot& made = program_.schedule.slots[index + 1];
  const bool resamples_rows = made.resample && made.resample->axis == Axis::y;
  const Span read = resamples_rows ? made.resample->taps->read_by({y, y + rows})
                                   : Span{y, y + rows + made.inputs[0].window.rows.end};
  for (const auto& [value, window] : made.inputs)
    make_rows(value, resamples_rows ? read.end : y + rows + window.rows.end);
  for (const auto& [value, window] : made.inputs) {
    const Ring& ring = rings_[value];
    const int first = std::max(resamples_rows ? read.begin : y + window.rows.begin, ring.made.rows.begin);
    // A ring that is too small would give wrong pixels, and no other sign.
    if (ring.next_row - first > ring.capacity)
      throw std::logic_error("a row was overwritten before it was read");
  }

  RowCall call{.inputs = stage.inputs.data(),
               .output = stage.output.data(),
               .y = y,
               .rows = rows,
               .restart = y == stage.made.rows.begin,
               .stream = stream_ && index + 1 == stages_.size(),
               .half_lines = half_lines_.row(0)};
  const int top = stage.made.rows.begin;
  const int done = read.begin - (resamples_rows ? made.resample->taps->spans.begin()[top].begin : top);
  const ConstBand& source = rings_[0].source;
  if (index == program_.schedule.slots[0].readers[0] && node.inputs[0] == 0 && !made.resample &&
      source.rows.contains({read.end, read.end + rows}))
    call.upcoming = upcoming_.data();
  for (const Piece& piece : stage.pieces) {
    call.x = piece.columns.begin;
    call.width = piece.columns.size();
    for (std::size_t place = 0; place < made.inputs.size(); ++place)
      stage.inputs[place] = piece.windows[place].data() + done +
                            (made.resample ? 0 : made.inputs[place].window.rows.size() / 2);
    call.input = stage.inputs[0];
    for (int row = 0; call.upcoming != nullptr && row < rows; ++row) {
      upcoming_[static_cast<std::size_t>(row)] =
          source.row(read.end + row) +
          std::max(call.x + made.inputs[0].window.columns.begin, 0) * rings_[0].pixel_bytes;
    }
    stage.kernel->run(call);
    if (&piece == &stage.pieces.back()) break;
    for (int row = 0; row < rows; ++row)
      stage.output[static_cast<std::size_t>(row)] +=
          static_cast<std::size_t>(call.width) * node.output.pixel_bytes();
  }
}

void RowPipeline::run(const Sources& sources, Band target, Span columns, bool stream) {
  for (std::size_t index = 0; const Value source : program_.schedule.sources)
    rings_[source].source = sources.bands[index++];
  stream_ = stream;
  stop_ = &sources.stop;
  const std::vector<Schedule::Extent> extents = program_.schedule.extents({columns, target.rows});
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    lay_out_ring(index, extents[index]);
    lay_out_stage(index, extents[index + 1].computed);
  }

  std::vector<std::byte*>& output = stages_.back().output;
  const std::size_t offset = static_cast<std::size_t>(columns.begin) * target.shape.format.pixel_bytes();
  for (int y = target.rows.begin; y < target.rows.end; y += static_cast<int>(output.size())) {
    const int rows = std::min(static_cast<int>(output.size()), target.rows.end - y);
    for (int row = 0; row < rows; ++row) output[static_cast<std::size_t>(row)] = target.row(y + row) + offset;
    call_stage(stages_.size() - 1, y, rows);
  }
  if (stream) hwy::FlushStream();
}

}  // namespace imgfilt::cpu
