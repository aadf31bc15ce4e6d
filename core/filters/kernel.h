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
  /// A kernel with decimals need only be accurate to one level, so its weights may be rounded for speed.
  bool has_decimals = false;

  double sum() const;
  double absolute_sum() const;
  bool is_whole() const;
  /// Whether no weight is negative, and the weights over the divisor sum to 1.
  bool is_average() const;

  /// Returns the kernel turned by 180°, including its anchor.
  Kernel flipped() const;
  Convolve as_convolve() const;

  static Kernel centred(int width, int height, std::vector<double> weights, double divisor = 1);
};

/// Factors the kernel into a column and a row of whole weights. The row gets the divisor and the offset.
std::optional<std::pair<Kernel, Kernel>> separate(const Kernel& kernel);

// Both parsers throw a UsageError that starts with the line and column.
/// Parses the plain notation, or ImageMagick's, which is recognised by its leading `WxH:`.
Kernel parse_kernel(std::string_view text);

/// Parses a libvips matrix file: `width height [scale [offset]]`, then the rows.
Kernel parse_vips_matrix(std::string_view text);

}  // namespace imgfilt
