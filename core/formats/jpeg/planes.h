#pragma once

#include <vector>

#include "core/formats/jpeg/library.h"

namespace imgfilt {

/// Holds a JPEG's luma and chroma planes, still subsampled, for the last few rows of MCUs. It converts them
/// to rows of pixels in one pass, with the same results as libjpeg-turbo. Threads may fill different MCUs at
/// once.
class JpegPlanes {
 public:
  /// Whether the image is grey, or YCbCr in 4:4:4, 4:2:2 or 4:2:0.
  static bool supports(const jpeg_decompress_struct& state);
  static std::size_t bytes_per_mcu_row(const jpeg_decompress_struct& state) {
    return JpegPlanes(state).mcu_row_bytes_;
  }

  /// The planes hold `mcu_rows` rows of MCUs, and the row before them.
  JpegPlanes(const jpeg_decompress_struct& state, int mcu_rows);

  /// Returns how many rows of pixels can be made once `mcu_rows` rows of MCUs have been read.
  int ready_rows(int mcu_rows) const;

  /// A row has room for three more MCUs after its last. The rows of an MCU are `pitch` apart.
  JSAMPLE* row(int plane, int y);
  std::size_t pitch(int plane) const { return planes_[plane].pitch; }
  /// Chroma is interpolated beyond the edge, so these must follow the first and the last MCU of a row.
  void repeat_left_edge(int mcu_row) { copy_chroma_column(mcu_row, 0, -1); }
  void repeat_right_edge(int mcu_row) { copy_chroma_column(mcu_row, chroma_width_ - 1, chroma_width_); }

  /// Takes the next row of MCUs from a state that gives raw data.
  void read(jpeg_decompress_struct& state, int mcu_row);
  void convert(Band band);

 private:
  struct Plane {
    std::size_t offset;  // within a row of MCUs
    std::size_t pitch;
    int mcu_height;
  };

  explicit JpegPlanes(const jpeg_decompress_struct& state);
  void copy_chroma_column(int mcu_row, int from, int to);
  void convert_row(int y, JSAMPLE* pixels);

  Size size_;
  std::vector<Plane> planes_;
  int across_;  // the pixels that share a sample of chroma
  int down_;
  int chroma_width_;
  int capacity_ = 0;
  std::size_t mcu_row_bytes_ = 0;
  Image samples_;  // each row holds a row of MCUs
};

}  // namespace imgfilt
