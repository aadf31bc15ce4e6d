#include "core/formats/jpeg/intervals.h"

#include <atomic>
#include <numeric>

#include "core/base/thread_pool.h"
#include "core/formats/bytes.h"

#include <jerror.h>  // after jpeglib.h, which it needs

namespace imgfilt {
namespace {

/// Even noise at quality 100 compresses to under half of this size.
constexpr std::size_t kMostBytesPerSample = 4;

/// Zeros before a marker are padding. Any other warning throws, so that the serial decoder takes over.
void refuse_warning(j_common_ptr info, int level) {
  if (level >= 0) return;
  const JOCTET* marker = reinterpret_cast<j_decompress_ptr>(info)->src->next_input_byte;
  if (info->err->msg_code != JWRN_EXTRANEOUS_DATA ||
      !std::all_of(marker - info->err->msg_parm.i[0], marker, [](JOCTET byte) { return byte == 0; }))
    throw RunError(jpeg_message(info));
}

}  // namespace

RestartIntervals::RestartIntervals(const InputFile& file, std::uint64_t offset,
                                   const jpeg_decompress_struct& header)
    : file_(file),
      header_(header),
      offset_(offset),
      mcus_across_(divide_up(static_cast<int>(header.image_width), header.max_h_samp_factor * DCTSIZE)),
      mcu_rows_(static_cast<int>(header.total_iMCU_rows)),
      states_(available_threads()) {
  constexpr int kFewestMcus = 200;  // in a piece, since starting an image takes as long as decoding twenty
  const auto interval = static_cast<int>(header.restart_interval);
  piece_rows_ = round_up(divide_up(kFewestMcus, mcus_across_), interval / std::gcd(interval, mcus_across_));
}

std::unique_ptr<RestartIntervals> RestartIntervals::open(const InputFile& file, std::uint64_t offset,
                                                         const jpeg_decompress_struct& header,
                                                         MemoryLease& memory) {
  if (header.restart_interval == 0 || header.progressive_mode != 0 || header.arith_code != 0 ||
      header.comps_in_scan != header.num_components)
    return nullptr;
  auto intervals = std::make_unique<RestartIntervals>(file, offset, header);
  // Each thread gets several pieces of a group, so that little time is lost waiting for the last.
  constexpr std::uint64_t kBytesPerThread = 1 << 20;
  constexpr std::uint64_t kLargestPiece = 4 << 20;
  const std::uint64_t planes = intervals->piece_rows_ * JpegPlanes::bytes_per_mcu_row(header);
  const std::uint64_t pieces = std::min<std::uint64_t>(
      {intervals->states_.size() * divide_up(kBytesPerThread, planes),
       memory.spare() / 4 / (planes * (1 + kMostBytesPerSample)),
       static_cast<std::uint64_t>(divide_up(intervals->mcu_rows_, intervals->piece_rows_))});
  if (pieces < 2 || planes > kLargestPiece) return nullptr;
  memory.take(pieces * planes + std::min(pieces * planes * kMostBytesPerSample, file.size()),
              "decoding on several threads");
  intervals->group_pieces_ = static_cast<int>(pieces);
  return intervals;
}

/// Returns a piece's headers, without the tables, which the state already has. A piece of one interval
/// declares no restart interval, because libjpeg-turbo then decodes faster.
std::string RestartIntervals::start_of_image(int mcu_rows) const {
  std::string frame = big_bytes(BITS_IN_JSAMPLE, 1) +
                      big_bytes(mcu_rows * header_.max_v_samp_factor * DCTSIZE, 2) +
                      big_bytes(header_.image_width, 2) + big_bytes(header_.num_components, 1);
  std::string scan = big_bytes(header_.num_components, 1);
  for (int index = 0; index < header_.num_components; ++index) {
    const jpeg_component_info& part = header_.comp_info[index];
    frame +=
        big_bytes(index << 16 | part.h_samp_factor << 12 | part.v_samp_factor << 8 | part.quant_tbl_no, 3);
    const jpeg_component_info& next = *header_.cur_comp_info[index];
    scan += big_bytes(next.component_index << 8 | next.dc_tbl_no << 4 | next.ac_tbl_no, 2);
  }
  constexpr int kAllCoefficients = 0x003f00;
  const bool has_markers = mcu_rows * mcus_across_ > static_cast<int>(header_.restart_interval);
  return marker_bytes(kStartOfImage) + segment_bytes(kStartOfExtendedFrame, frame) +
         segment_bytes(kRestartInterval, big_bytes(has_markers ? header_.restart_interval : 0, 2)) +
         segment_bytes(kStartOfScan, scan + big_bytes(kAllCoefficients, 3));
}

/// Appends the data up to the next marker, and the marker's first byte. Returns the marker's second byte.
char RestartIntervals::next_marker(std::string& piece, std::size_t limit) {
  constexpr std::size_t kReadBytes = 64 << 10;
  for (bool is_escaped = false;;) {
    if (unused_.empty()) unused_ = ahead_ = file_.read_up_to(offset_, kReadBytes);
    if (unused_.empty() || piece.size() > limit) throw RunError("an interval does not end");
    const char first = unused_[0];
    const bool is_marker = is_escaped && first != 0 && first != '\xff';
    const std::size_t count = is_escaped ? 1 : std::min(unused_.find('\xff'), unused_.size() - 1) + 1;
    if (!is_marker) piece += unused_.substr(0, count);
    unused_.remove_prefix(count);
    offset_ += count;
    if (is_marker) return first;
    is_escaped = piece.back() == '\xff';
  }
}

std::string RestartIntervals::next_piece(int mcu_rows) {
  std::string piece = start_of_image(mcu_rows);
  const std::size_t limit = mcu_rows * JpegPlanes::bytes_per_mcu_row(header_) * kMostBytesPerSample;
  const int intervals = divide_up(mcu_rows * mcus_across_, static_cast<int>(header_.restart_interval));
  rows_read_ += mcu_rows;
  for (int index = 0; index < intervals; ++index) {
    const bool is_last = index + 1 == intervals;
    const int due = is_last && rows_read_ == mcu_rows_ ? JPEG_EOI : JPEG_RST0 + markers_read_++ % 8;
    if (next_marker(piece, limit) != static_cast<char>(due)) throw RunError("a marker is out of order");
    piece += static_cast<char>(is_last ? JPEG_EOI : JPEG_RST0 + index % 8);
  }
  return piece;
}

std::unique_ptr<RestartIntervals::State> RestartIntervals::make_state() const {
  auto state = std::make_unique<State>();
  state->errors.emit_message = refuse_warning;
  const auto copy = [&](const auto& from, auto& to, auto allocate) {
    for (std::size_t index = 0; index < std::size(from); ++index) {
      if (from[index] != nullptr)
        *(to[index] = allocate(reinterpret_cast<j_common_ptr>(state.get()))) = *from[index];
    }
  };
  copy(header_.quant_tbl_ptrs, state->quant_tbl_ptrs, jpeg_alloc_quant_table);
  copy(header_.dc_huff_tbl_ptrs, state->dc_huff_tbl_ptrs, jpeg_alloc_huff_table);
  copy(header_.ac_huff_tbl_ptrs, state->ac_huff_tbl_ptrs, jpeg_alloc_huff_table);
  return state;
}

std::optional<int> RestartIntervals::read_group(JpegPlanes& planes) try {
  const int top = rows_read_;
  std::vector<std::string> pieces;
  while (std::ssize(pieces) < group_pieces_ && rows_read_ < mcu_rows_)
    pieces.push_back(next_piece(std::min(piece_rows_, mcu_rows_ - rows_read_)));
  std::atomic<int> next = 0;
  for_each_in_parallel(static_cast<int>(std::min(pieces.size(), states_.size())), [&](int thread) {
    for (int index = next++; index < std::ssize(pieces); index = next++) {
      if (!states_[thread]) states_[thread] = make_state();
      State& state = *states_[thread];
      jpeg_mem_src(&state, unsigned_data(pieces[index]), pieces[index].size());
      jpeg_read_header(&state, TRUE);
      state.raw_data_out = TRUE;
      jpeg_start_decompress(&state);
      for (int row = top + index * piece_rows_; state.output_scanline < state.output_height; ++row)
        planes.read(state, row);
      jpeg_finish_decompress(&state);
    }
  });
  return rows_read_;
} catch (const RunError&) {
  return std::nullopt;
}

}  // namespace imgfilt
