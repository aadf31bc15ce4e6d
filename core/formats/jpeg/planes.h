#pragma once

#include <vector>

#include "core/formats/jpeg/library.h"

namespace imgfilt {

/// Holds a JPEG's luma and chroma planes, still subsampled, for the last few rows of MCUs. It converts them
/// to rows of pixels in one pass, with the same results as libjpeg-turbo.
class JpegPlanes {
 public:
  /// Whether the image is grey, or YCbCr in 4:4:4, 4:2:2 or 4:2:0, and is decoded at its full size.
  static bool supports(const jpeg_decompress_struct& state);

  /// The planes hold `mcu_rows` rows of MCUs, and the row before them.
  JpegPlanes(const jpeg_decompress_struct& state, int mcu_rows);

  static std::size_t bytes_per_mcu_row(const jpeg_decompress_struct& state);
  int mcu_height() const { return down_ * DCTSIZE; }
  /// Returns how many rows of pixels can be made once `mcu_rows` rows of MCUs have been read.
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
