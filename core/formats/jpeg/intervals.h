#pragma once

#include <memory>
#include <optional>

#include "core/base/memory_budget.h"
#include "core/formats/jpeg/planes.h"
#include "core/io/input_file.h"

namespace imgfilt {

/// Decodes a scan's restart intervals on several threads. They are grouped into pieces of whole MCU rows, and
/// libjpeg gets each piece as an image of its own. Anything unusual is left to the serial decoder.
class RestartIntervals {
 public:
  /// `header` has read up to the scan's data at `offset`. Returns null unless file and memory allow this.
  static std::unique_ptr<RestartIntervals> open(const InputFile& file, std::uint64_t offset,
                                                const jpeg_decompress_struct& header, MemoryLease& memory);
  RestartIntervals(const InputFile& file, std::uint64_t offset, const jpeg_decompress_struct& header);

  /// The most rows of MCUs that one call of `read_group` reads.
  int group_rows() const { return group_pieces_ * piece_rows_; }
  /// Reads the next group of pieces. Returns the total number of MCU rows read so far, or nothing if the data
  /// is damaged or unusual.
  std::optional<int> read_group(JpegPlanes& planes);
  /// The file offset just after the last marker that was found.
  std::uint64_t offset() const { return offset_; }

 private:
  using State = JpegState<jpeg_decompress_struct>;

  std::string start_of_image(int mcu_rows) const;
  std::string next_piece(int mcu_rows);
  char next_marker(std::string& piece, std::size_t limit);
  std::unique_ptr<State> make_state() const;

  const InputFile& file_;
  const jpeg_decompress_struct& header_;
  std::uint64_t offset_;
  std::string ahead_;        // bytes that were read from the file
  std::string_view unused_;  // the part of `ahead_` from `offset_` on
  int mcus_across_;
  int mcu_rows_;
  int piece_rows_ = 0;
  int group_pieces_ = 1;
  int rows_read_ = 0;
  int markers_read_ = 0;
  std::vector<std::unique_ptr<State>> states_;  // for each thread
};

}  // namespace imgfilt
