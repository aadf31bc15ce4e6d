#pragma once

#include <functional>

#include "core/base/image.h"
#include "core/formats/header.h"

namespace imgfilt {

/// Gives the header's smaller levels the proportions that they had to an image of the size that was read.
void follow_with_overviews(Header& header, Size read);

/// Gives the header levels of half the size each, down to one that fits a tile, unless it has levels.
void add_overviews(Header& header);

/// Makes the rows of one overview from the next larger image, both in their stored type. Each pixel is the
/// alpha-weighted mean of the valid pixels that it covers or, for classes and where the input's overviews
/// were picked, the first of them.
class Overview {
 public:
  /// `header` describes the overview, not the larger image.
  Overview(const Header& header, int larger_width, int block_rows);

  static std::uint64_t bytes_for(const Shape& shape, int larger_width, int block_rows);

  /// Takes the next rows of the larger image, and gives each block that they complete to `take`.
  void add(ConstBand larger, const std::function<void(ConstBand)>& take);

 private:
  void add_row(const std::byte* row, bool is_first);

  SampleConverter converter_;
  bool picks_;
  bool weighs_by_alpha_;
  int block_rows_;
  Image block_;
  std::vector<int> columns_;  // the overview's column for each column of the larger image
  std::vector<double> values_;
  std::vector<double> sums_;
  std::vector<double> weights_;
};

}  // namespace imgfilt
