#pragma once

#include "core/ops/smooth.h"

namespace imgfilt {

/// The sum of a centred row or column of floats, in f64, over a divisor. A box uses two of these: y, then x.
///
/// A running sum of floats would depend on where it started. So the image is cut into blocks as long as the
/// window, which makes each window the tail of one block and the head of the next. A tail is added up from
/// its end and a head from its start, so neighbouring windows share those sums, and the cost is the same at
/// any length.
struct BlockSum {
  Axis axis = Axis::x;
  int radius = 0;
  double divisor = 1;
  int origin = 0;  // where along the axis the image starts, if it is part of a larger one

  static constexpr bool kNeedsPosition = true;
  template <class In, class Out>
  static constexpr bool kAccepts =
      std::is_floating_point_v<In>&& std::is_floating_point_v<Out>&& kIsAnyOf<double, In, Out>;
  constexpr int length() const { return 2 * radius + 1; }
  Halo halo() const { return axis == Axis::x ? Halo{radius, 0} : Halo{0, radius}; }

  Description describe() const {
    return {std::string("sum of {0}x{1}, anchor at the centre") + (divisor != 1 ? ", divisor {2}" : ""),
            numbers(2 * halo().x + 1, 2 * halo().y + 1, divisor)};
  }

  /// How many samples of the window at this position lie in the second block.
  constexpr int head_at(int position) const {
    return ((origin + position - radius) % length() + length()) % length();
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return sum_of<Out>(axis == Axis::x ? v.x : v.y,
                       [&](int distance) { return axis == Axis::x ? v(distance, 0) : v(0, distance); });
  }

  template <class Out, class Along>
  constexpr Out sum_of(int position, const Along& along) const {
    const int cut = radius + 1 - head_at(position);
    double tail = 0;
    double head = 0;
    for (int distance = cut - 1; distance >= -radius; --distance) tail += along(distance);
    for (int distance = cut; distance <= radius; ++distance) head += along(distance);
    return to_sample<Out>((tail + head) / divisor);
  }
};

}  // namespace imgfilt
