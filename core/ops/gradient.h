#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// sqrt(gx² + gy²) in f64. gx and gy are 3x3 differences whose rows or columns weigh `side, middle, side`.
struct Gradient {
  int side = 1;
  int middle = 2;

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out> ||
                                   (std::is_unsigned_v<In> && std::is_same_v<Out, double>);
  static Halo halo() { return {1, 1}; }
  Description describe() const {
    return {"gradient magnitude 3x3, anchor (1, 1), weights {0} {1} {0}", numbers(side, middle)};
  }

  /// Computes gx or gy from the differences along the three rows or columns.
  template <class Number>
  constexpr Number weigh(Number first, Number centre, Number last) const {
    return static_cast<Number>(side) * (first + last) + static_cast<Number>(middle) * centre;
  }

  template <class Out>
  static constexpr Out magnitude(double gx, double gy) {
    return to_sample<Out>(std::sqrt(gx * gx + gy * gy));
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto across = [&](int dy) { return static_cast<double>(v(1, dy)) - v(-1, dy); };
    const auto down = [&](int dx) { return static_cast<double>(v(dx, 1)) - v(dx, -1); };
    return magnitude<Out>(weigh(across(-1), across(0), across(1)), weigh(down(-1), down(0), down(1)));
  }
};

}  // namespace imgfilt
