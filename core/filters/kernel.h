#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ops/convolve.h"

namespace imgfilt {

/// A user's kernel: the result is (sum of weight * sample + offset) / divisor.
struct Kernel {
  int width = 1;
  int height = 1;
  int anchor_x = 0;
  int anchor_y = 0;
  std::vector<double> weights;  // row by row; whole numbers wherever a common denominator allows
  double divisor = 1;           // positive
  double offset = 0;
  /// Decimals promise one level of accuracy, not exactness, so their weights may be rounded for speed.
  bool has_decimals = false;

  double sum() const;
  double absolute_sum() const;
  bool is_whole() const;
  /// No negative weight, and a sum of 1.
  bool is_average() const;

  /// Turned by 180°, anchor included.
  Kernel flipped() const;
  Convolve as_convolve() const;

  static Kernel centred(int width, int height, std::vector<double> weights, double divisor = 1);
};

/// A column and a row of whole weights whose product is the kernel's; the row has its divisor and offset.
std::optional<std::pair<Kernel, Kernel>> separate(const Kernel& kernel);

// Both throw a UsageError that starts with the line and column.
/// The plain notation or ImageMagick's, told apart by the latter's `WxH:`.
Kernel parse_kernel(std::string_view text);

/// A libvips matrix file: `width height [scale [offset]]`, then the rows.
Kernel parse_vips_matrix(std::string_view text);

}  // namespace imgfilt
