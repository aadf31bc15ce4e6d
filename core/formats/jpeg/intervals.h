#pragma once

#include <memory>
#include <optional>

#include "core/base/memory_budget.h"
#include "core/formats/jpeg/planes.h"
#include "core/io/input_file.h"

namespace imgfilt {

/// Decodes a scan's restart intervals on several threads. They are cut into pieces of whole rows of MCUs, and
/// each piece is given to libjpeg as an image of its own. Whatever is unusual is left to the plain decoder.
class RestartIntervals {
 public:
  /// `header` has read up to the scan's data, at `offset`. Null unless the file and the memory allow it.
  static std::unique_ptr<RestartIntervals> open(const InputFile& file, std::uint64_t offset,
                                                const jpeg_decompress_struct& header, MemoryLease& memory);
  RestartIntervals(const InputFile& file, std::uint64_t offset, const jpeg_decompress_struct& header);

  /// The most rows of MCUs that one call reads.
  int group_rows() const { return group_pieces_ * piece_rows_; }
  /// Reads the next group. Returns how many rows of MCUs have then been read in all, or nothing if the data
  /// is not as it should be.
  std::optional<int> read_group(JpegPlanes& planes);
  /// Just after the last marker that was found.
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
  std::string_view unused_;  // those of them from `offset_` on
  int mcus_across_;
  int mcu_rows_;
  int piece_rows_ = 0;
  int group_pieces_ = 1;
  int rows_read_ = 0;
  int markers_read_ = 0;
  std::vector<std::unique_ptr<State>> states_;  // for each thread
};

}  // namespace imgfilt
