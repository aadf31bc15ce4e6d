#include "backends/tbb/row_pipeline.h"

#include <hwy/cache_control.h>

namespace imgfilt::cpu {
namespace {

/// For each value but the result, the rows that must exist at once.
std::vector<int> live_rows(const Program& program) {
  const std::vector<Schedule::Slot>& slots = program.schedule.slots;
  // While one row of the result is made, a value is read from `lag.begin` rows above it to `lag.end` below.
  std::vector<Span> lags(slots.size());
  std::vector<int> counts(slots.size() - 1);
  for (Value value = counts.size(); value-- > 0;) {
    std::vector<Span> reads;
    for (const std::size_t reader : slots[value].readers) {
      const Node& node = program.graph.nodes[reader];
      const Span own = node.inputs[0] == value ? node.reads({}).rows : Span{};
      const int batch = program.stages[reader].rows_per_call;
      counts[value] = std::max(counts[value], own.size() + batch);
      reads.push_back({lags[reader + 1].begin + own.begin, lags[reader + 1].end + own.end + batch - 1});
      lags[value] = reads.size() == 1 ? reads[0] : lags[value].hull(reads.back());
    }
    // Until their branches join, one reader can run ahead while another still needs earlier rows.
    const int shared = lags[program.schedule.join_after(value)].size();
    for (const Span& ahead : reads) {
      for (const Span& behind : reads) {
        if (&ahead != &behind) counts[value] = std::max(counts[value], ahead.end - behind.begin - shared + 1);
      }
    }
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
  RingSize size{live, tile_width + slot.reach.columns.size(), margin};
  if (!schedule.wraps) {
    // If no window reaches left or right, all of the source is read in place.
    size.rows = value == 0 && slot.halo.x == 0 ? 1 : std::min(live, slot.shape.height);
    size.columns = std::min(size.columns, slot.shape.width);
  }
  size.row_bytes = 2 * margin + static_cast<std::size_t>(size.columns) * pixel_bytes;
  return size;
}

}  // namespace

std::size_t RowPipeline::cached_bytes_per_column(const Program& program) {
  std::size_t bytes = 0;
  for (std::size_t index = 0; const int rows : live_rows(program)) {
    bytes += program.schedule.slots[index].shape.format.pixel_bytes() * static_cast<std::size_t>(rows) +
             program.stages[index].state_bytes_per_pixel;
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
    const int width =
        ring_size(schedule, index + 1, 0, tile_width).columns + 2 * program.graph.nodes[index].halo().x + 2;
    const int rows = tile_rows + schedule.slots[index].reach.rows.size() + stage.rows_per_call;
    bytes += RowBuffer::bytes_for(ring.row_bytes, ring.rows + 1) +
             kPointersPerRow * sizeof(void*) * static_cast<std::size_t>(rows) +
             stage.scratch_bytes_per_pixel * static_cast<std::size_t>(width) + stage.scratch_bytes +
             kSmallThings;
    ++index;
  }
  return bytes;
}

RowPipeline::RowPipeline(const Program& program, int tile_width)
    : program_(program), upcoming_(static_cast<std::size_t>(program.stages[0].rows_per_call)) {
  for (const int live : live_rows(program)) {
    const std::size_t index = rings_.size();
    const Schedule::Slot& slot = program.schedule.slots[index];
    const RingSize size = ring_size(program.schedule, index, live, tile_width);
    rings_.push_back({program.schedule.wraps ? Border::wrap : slot.border,
                      static_cast<std::ptrdiff_t>(slot.shape.format.pixel_bytes()), size.rows,
                      RowBuffer(size.row_bytes, size.rows + 1)});
    const Node& node = program.graph.nodes[index];
    const Stage& stage = program.stages[index];
    stages_.push_back({stage.make_kernel(node, ring_size(program.schedule, index + 1, 0, tile_width).columns),
                       node.reads({}),
                       std::vector<std::byte*>(static_cast<std::size_t>(stage.rows_per_call))});
  }
}

void RowPipeline::lay_out_ring(Value value, const Schedule::Extent& extent) {
  Ring& ring = rings_[value];
  const Shape& image = program_.schedule.slots[value].shape;
  ring.read = extent.read;
  ring.made = extent.computed;
  // When the graph wraps, stages compute places outside the image too, and only the source is mapped.
  if (value == 0) ring.made.columns = ring.made.columns.within({0, image.width});
  ring.next_row = ring.made.rows.begin;

  // The first column that is made is aligned, with room for the border to its left.
  const std::size_t origin = program_.schedule.wraps
                                 ? static_cast<std::size_t>(-ring.offset_of(ring.read.columns.begin))
                                 : ring_size(program_.schedule, value, 0, 0).margin;
  ring.rows.clear();
  for (int y = ring.read.rows.begin; y < ring.read.rows.end; ++y) {
    const int row = ring.border == Border::wrap ? y : map_border(ring.border, y, image.height);
    const bool is_zero = ring.border == Border::zero && row == kOutside;
    ring.rows.push_back(
        ring.buffer.row(is_zero ? ring.capacity : (row - ring.made.rows.begin) % ring.capacity) + origin);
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

/// The output columns that a stage can compute straight from the source. The others, whose windows pass the
/// image's edge, go through the ring.
Span RowPipeline::columns_in_place(std::size_t index) const {
  constexpr int kStep = static_cast<int>(kRowAlignment);
  constexpr std::ptrdiff_t kFewestBytes = 4096;  // copying fewer is faster than making two more calls
  const Span columns = stages_[index].made.columns;
  const Span none{columns.end, columns.end};
  if (program_.graph.nodes[index].inputs[0] != 0 || program_.schedule.wraps) return none;
  const Span reach = stages_[index].reach.columns;
  const Span inside{-reach.begin, source_.shape.width - reach.end};
  if (inside.contains(columns)) return columns;
  const Span inner{
      columns.begin + round_up(std::max(inside.begin - columns.begin, 0), kStep),
      columns.end <= inside.end ? columns.end : columns.begin + (inside.end - columns.begin) / kStep * kStep};
  const bool is_long = inner.size() * rings_[0].pixel_bytes >= kFewestBytes;
  return is_long && program_.stages[index].state_bytes_per_pixel == 0 ? inner : none;
}

void RowPipeline::lay_out_stage(std::size_t index, Region made) {
  const Node& node = program_.graph.nodes[index];
  const Ring& ring = rings_[node.inputs[0]];
  RunningStage& stage = stages_[index];
  stage.made = made;
  stage.pieces.clear();
  const Span inner = columns_in_place(index);
  for (const Span columns :
       {Span{made.columns.begin, inner.begin}, inner, Span{inner.end, made.columns.end}}) {
    if (columns.empty()) continue;
    const Region read = node.reads({columns, made.rows});
    const int x = read.columns.begin + node.halo().x;
    if (node.inputs[0] == 0 && columns != inner)
      copied_columns_.push_back(read.columns.within(ring.made.columns));
    Piece& piece = stage.pieces.emplace_back(Piece{columns});
    // The last call may compute a whole batch of rows and drop some, so the window repeats its last row.
    for (int y = read.rows.begin; y < read.rows.end + std::ssize(stage.output); ++y) {
      const int held = std::min(y, read.rows.end - 1);
      const int row = columns == inner ? map_border(ring.border, held, source_.shape.height) : kOutside;
      const std::byte* in_ring = ring.row(held) + ring.offset_of(x);
      piece.window.push_back(row != kOutside ? source_.row(row) + x * ring.pixel_bytes : in_ring);
    }
  }
}

void RowPipeline::fill_border(const Ring& ring, std::byte* row, const std::byte* from) {
  if (ring.border == Border::zero) {
    std::fill(row + ring.offset_of(ring.read.columns.begin), row, std::byte{});
    std::fill(row + ring.offset_of(ring.made.columns.end), row + ring.offset_of(ring.read.columns.end),
              std::byte{});
    return;
  }
  const auto copy_pixels = [&](std::size_t bytes) {
    for (const BorderCopy copy : ring.border_copies) std::memcpy(row + copy.to, from + copy.from, bytes);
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

void RowPipeline::copy_source_row(int y) {
  const Ring& ring = rings_[0];
  const std::byte* from = source_.row(map_border(Border::wrap, y, source_.shape.height)) +
                          ring.made.columns.begin * ring.pixel_bytes;
  for (const Span columns : copied_columns_) {
    const std::ptrdiff_t first = ring.offset_of(columns.begin);
    std::memcpy(ring.row(y) + first, from + first,
                static_cast<std::size_t>(columns.size() * ring.pixel_bytes));
  }
  fill_border(ring, ring.row(y), from);
}

void RowPipeline::make_rows(Value value, int end) {
  Ring& ring = rings_[value];
  end = std::min(end, ring.made.rows.end);
  if (value == 0) {
    while (!copied_columns_.empty() && ring.next_row < end) copy_source_row(ring.next_row++);
    return;
  }
  std::vector<std::byte*>& output = stages_[value - 1].output;
  while (ring.next_row < end) {
    const int y = ring.next_row;
    const int rows = std::min(static_cast<int>(output.size()), ring.made.rows.end - y);
    for (int row = 0; row < rows; ++row) output[static_cast<std::size_t>(row)] = ring.row(y + row);
    call_stage(value - 1, y, rows);
    for (int row = y; row < y + rows; ++row) fill_border(ring, ring.row(row), ring.row(row));
    ring.next_row += rows;
  }
}

void RowPipeline::call_stage(std::size_t index, int y, int rows) {
  const Node& node = program_.graph.nodes[index];
  RunningStage& stage = stages_[index];
  const int end_of_input = y + rows + stage.reach.rows.end;
  make_rows(node.inputs[0], end_of_input);
  const Value second = node.inputs.back();
  if (node.inputs.size() > 1) make_rows(second, y + rows);

  RowCall call{.output = stage.output.data(),
               .y = y,
               .rows = rows,
               .restart = y == stage.made.rows.begin,
               .stream = stream_ && index + 1 == stages_.size()};
  if (index == 0 && source_.rows.contains({end_of_input, end_of_input + rows}))
    call.upcoming = upcoming_.data();
  for (const Piece& piece : stage.pieces) {
    call.x = piece.columns.begin;
    call.width = piece.columns.size();
    call.input = piece.window.data() + (y - stage.made.rows.begin + stage.reach.rows.size() / 2);
    if (node.inputs.size() > 1) {
      const Ring& ring = rings_[second];
      call.second = second == 0 && ring.border != Border::wrap ? source_.row(y) + call.x * ring.pixel_bytes
                                                               : ring.row(y) + ring.offset_of(call.x);
    }
    for (int row = 0; call.upcoming != nullptr && row < rows; ++row) {
      upcoming_[static_cast<std::size_t>(row)] =
          source_.row(end_of_input + row) +
          std::max(call.x + stage.reach.columns.begin, 0) * rings_[0].pixel_bytes;
    }
    stage.kernel->run(call);
    if (&piece == &stage.pieces.back()) break;
    for (int row = 0; row < rows; ++row)
      stage.output[static_cast<std::size_t>(row)] +=
          static_cast<std::size_t>(call.width) * node.output.pixel_bytes();
  }
}

void RowPipeline::run(ConstBand source, Band target, Span columns, bool stream) {
  source_ = source;
  stream_ = stream;
  const std::vector<Schedule::Extent> extents = program_.schedule.extents({columns, target.rows});
  copied_columns_.clear();
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    lay_out_ring(index, extents[index]);
    lay_out_stage(index, extents[index + 1].computed);
  }
  if (program_.schedule.wraps) copied_columns_ = {rings_[0].made.columns};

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
