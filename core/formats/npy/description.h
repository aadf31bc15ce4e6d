#pragma once

#include "core/formats/header.h"

namespace imgfilt {

/// The header of an NPY file.
struct NpyDescription {
  /// Throws unless the file holds an array of numbers with 2 to 4 axes.
  static NpyDescription read(const InputFile& file);
  /// Returns the bytes that precede the samples, for a little-endian array in C order.
  std::string text() const;

  StoredType type;  // a boolean is `kBit`, and takes a whole byte
  std::vector<std::uint64_t> shape;
  bool is_big_endian = false;
  bool is_in_fortran_order = false;
  std::uint64_t start = 0;  // the offset of the samples

  // An array is H x W, H x W x C or Z x H x W x C.
  std::uint64_t slices() const { return shape.size() == 4 ? shape[0] : 1; }
  std::uint64_t height() const { return shape[shape.size() == 4 ? 1 : 0]; }
  std::uint64_t width() const { return shape[shape.size() == 4 ? 2 : 1]; }
  std::uint64_t channels() const { return shape.size() > 2 ? shape.back() : 1; }
  std::uint64_t row_bytes() const { return width() * channels() * type.bytes(); }
};

}  // namespace imgfilt
