#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// The least or greatest sample, by `order_key`, in a window of odd sides.
struct Extremum {
  int width = 3;
  int height = 3;
  bool greatest = false;

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  Halo halo() const { return {width / 2, height / 2}; }

  Description describe() const {
    return {std::string(greatest ? "maximum" : "minimum") + " of {}x{}, anchor at the centre",
            numbers(width, height)};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    auto best = order_key(v());
    for (int dy = -height / 2; dy <= height / 2; ++dy) {
      for (int dx = -width / 2; dx <= width / 2; ++dx)
        best = greatest ? std::max(best, order_key(v(dx, dy))) : std::min(best, order_key(v(dx, dy)));
    }
    return from_order_key<Out>(best);
  }
};

}  // namespace imgfilt
