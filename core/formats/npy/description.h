#pragma once

#include "core/formats/header.h"
#include "core/formats/page_list.h"

namespace imgfilt {

/// The type and the shape of an array, as the header of an NPY file states them.
struct NpyDescription {
  /// A page's key is its number, plus this bit if the array's last axis is the channels.
  static constexpr PageKey kListsChannels = PageKey{1} << 63;

  /// Throws unless the file holds an array of numbers with 2 to 6 axes.
  static NpyDescription read(const InputFile& file);
  /// Throws unless the shape has 2 to 6 axes and is not empty. Sets `lists_channels` as the shape suggests.
  void guess_axes();
  /// Throws unless the array, with its axes taken as `lists_channels` says, is within the limits.
  void check_limits() const;
  /// Whether the shape alone makes it clear which axes are the rows and columns.
  bool has_usual_shape() const;
  std::string describe_shape() const;
  /// Returns the bytes that precede the samples, for a little-endian array in C order.
  std::string text() const;

  StoredType type;  // a boolean is `kBit`, and takes a whole byte
  std::vector<std::uint64_t> shape;
  bool is_big_endian = false;
  bool is_in_fortran_order = false;
  std::uint64_t start = 0;  // the offset of the samples

  bool lists_channels = false;  // the last axis is the channels of a pixel, and not the columns

  // An array is any axes of pages, then H x W or H x W x C.
  std::size_t page_axes() const { return shape.size() - (lists_channels ? 3 : 2); }
  std::uint64_t slices() const;
  PageList pages() const { return {lists_channels ? kListsChannels : 0, slices()}; }
  std::uint64_t height() const { return shape[page_axes()]; }
  std::uint64_t width() const { return shape[page_axes() + 1]; }
  std::uint64_t channels() const { return lists_channels ? shape.back() : 1; }
  std::uint64_t row_bytes() const { return width() * channels() * type.bytes(); }
};

/// The description of the array that holds the pages of which this is the first.
NpyDescription describe_as_array(const Header& header);

}  // namespace imgfilt
