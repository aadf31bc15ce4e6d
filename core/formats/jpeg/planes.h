#pragma once

#include <vector>

#include "core/formats/jpeg/library.h"

namespace imgfilt {

/// A JPEG's luma and chroma as they are coded, for the last few rows of MCUs. Rows of pixels are made from
/// them in one pass, with the same samples as libjpeg-turbo gives.
class JpegPlanes {
 public:
  /// Whether it is grey, or YCbCr in 4:4:4, 4:2:2 or 4:2:0, and is decoded at its full size.
  static bool suit(const jpeg_decompress_struct& state);

  /// It holds so many rows of MCUs, and the one before them.
  JpegPlanes(const jpeg_decompress_struct& state, int mcu_rows);

  static std::size_t bytes_per_mcu_row(const jpeg_decompress_struct& state);
  int mcu_height() const { return down_ * DCTSIZE; }
  /// The rows of pixels that can be made when so many rows of MCUs have been read.
  int ready_rows(int mcu_rows) const;

  /// Takes the next row of MCUs from a state that gives raw data. Threads may read different rows at once.
  void read(jpeg_decompress_struct& state, int mcu_row);
  void convert(Band band);

 private:
  JSAMPLE* row(int plane, int y);

  Size size_;
  int planes_;
  int across_;
  int down_;
  int capacity_;
  std::size_t mcu_row_bytes_;
  std::vector<JSAMPLE> samples_;
};

}  // namespace imgfilt
