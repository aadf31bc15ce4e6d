#pragma once

#include "core/ops/window.h"

namespace imgfilt {

/// How a weighted sum becomes a sample: add the offset, take the magnitude if asked, divide, round, clamp.
struct Scaling {
  double offset = 0;
  double divisor = 1;  // positive
  bool magnitude = false;
  bool ties_to_even = false;  // else ties go up
};

template <class Sample>
constexpr Sample scale_sum(double sum, const Scaling& scaling) {
  double value = sum + scaling.offset;
  if (scaling.magnitude) value = std::fabs(value);
  if (scaling.divisor != 1) value /= scaling.divisor;
  return to_sample<Sample>(scaling.ties_to_even ? std::rint(value) : value);
}

/// Correlation, summed in f64. With whole weights on integer samples the sum is exact, so a backend may then
/// use any order and any type that is wide enough.
struct Convolve {
  int width = 1;
  int height = 1;
  int anchor_x = 0;
  int anchor_y = 0;
  std::vector<double> weights;  // row by row
  Scaling scaling;

  template <class In, class Out>
  static constexpr bool kAccepts = std::is_integral_v<In> || !std::is_same_v<Out, std::int32_t>;
  Halo halo() const {
    return {std::max(anchor_x, width - 1 - anchor_x), std::max(anchor_y, height - 1 - anchor_y)};
  }

  Description describe() const {
    const bool is_column = width == 1 && height > 1;
    return {std::string("kernel {0}x{1}, anchor ({2}, {3})") + (scaling.offset != 0 ? ", offset {4}" : "") +
                (scaling.magnitude ? ", magnitude" : "") + (scaling.divisor != 1 ? ", divisor {5}" : "") +
                (is_column ? ", weights from the top down:" : ", weights:"),
            numbers(width, height, anchor_x, anchor_y, scaling.offset, scaling.divisor), weights,
            is_column ? 1 : height};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    double sum = 0;
    auto weight = weights.begin();
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < width; ++column, ++weight) {
        if (*weight != 0) sum += *weight * v(column - anchor_x, row - anchor_y);
      }
    }
    return scale_sum<Out>(sum, scaling);
  }

  /// The window of the weights that are not 0. It has no runs if all of them are 0.
  Window nonzero_cells() const {
    std::vector<Offset> cells;
    for (int index = 0; index < width * height; ++index) {
      if (weights.begin()[index] != 0) cells.push_back({index % width - anchor_x, index / width - anchor_y});
    }
    return Window::of_cells(cells);
  }

  /// Whether the kernel is a column or a row of three or more weights, symmetric about its anchor.
  bool is_mirrored_line() const {
    const auto length = static_cast<int>(weights.size());
    return std::min(width, height) == 1 && length > 1 && length == 2 * (anchor_x + anchor_y) + 1 &&
           std::equal(weights.begin(), weights.end(), weights.rbegin());
  }
};

}  // namespace imgfilt
