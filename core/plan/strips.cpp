#include "core/plan/strips.h"

namespace imgfilt {

StripReader::StripReader(const Schedule& schedule, Value source, Span result_rows, Frame& frame,
                         StripPlan plan, std::pmr::memory_resource& memory)
    : schedule_(schedule), source_(source), frame_(frame) {
  for (int strip = 0; frame.in_memory.data == nullptr && strip < plan.in_flight; ++strip)
    buffers_.emplace_back(frame.shape(), schedule.most_rows(source, plan.rows), memory);
  if (schedule.wraps) return;
  const Span columns{0, schedule.slots.back().shape.width};
  last_.rows.end = frame.skip_to(schedule.extents({columns, result_rows})[source].computed);
}

std::uint64_t StripReader::bytes_for(const Schedule& schedule, Value source, const Frame& frame,
                                     StripPlan plan) {
  if (frame.in_memory.data != nullptr) return 0;
  return Image::bytes_for(frame.shape(), schedule.most_rows(source, plan.rows)) *
         static_cast<std::size_t>(plan.in_flight);
}

ConstBand StripReader::read(Span result_rows) {
  const Span rows = schedule_.source_rows(result_rows, source_);
  if (buffers_.empty()) return frame_.in_memory.part(rows);
  Image& buffer = buffers_[strips_read_++ % buffers_.size()];
  // Rows above a crop are read and dropped.
  for (; last_.rows.end < rows.begin; frame_.read(buffer.as_rows(last_.rows)))
    last_.rows = Span{last_.rows.end, last_.rows.end + rows.size()}.within({0, rows.begin});

  // The frame gives each row once, so the shared halo comes from the last strip, which may be in this buffer.
  const Band band = buffer.as_rows(rows);
  for (int y = rows.begin; y < last_.rows.end; ++y)
    std::memmove(band.row(y), last_.row(y), band.shape.row_bytes());
  if (last_.rows.end < rows.end) frame_.read(band.part({last_.rows.end, rows.end}));
  return last_ = band;
}

}  // namespace imgfilt
