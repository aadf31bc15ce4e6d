#pragma once

#include "core/ops/window.h"

namespace imgfilt {

/// The sample of a window that has `rank` samples before it, by `order_key`.
struct Rank {
  Window window;
  int rank = 0;

  static Rank median(const Window& window) { return {window, window.area() / 2}; }

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  Halo halo() const { return window.halo(); }

  Description describe() const {
    return {(rank == window.area() / 2 ? "median of " : "sample number {} from 0 of ") + window.describe() +
                ", anchor at the centre",
            numbers(rank)};
  }

  /// Whether this is the median of a square whose side is from 3 to `largest_side`.
  bool is_square_median(int largest_side) const {
    const auto [x, y] = halo();
    return x == y && x > 0 && 2 * x < largest_side && window.is_rectangle() && rank == window.area() / 2;
  }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    thread_local std::vector<decltype(order_key(v()))> keys;
    keys.clear();
    for (const auto& [dy, columns] : window.runs) {
      for (int dx = columns.begin; dx < columns.end; ++dx) keys.push_back(order_key(v(dx, dy)));
    }
    std::nth_element(keys.begin(), keys.begin() + rank, keys.end());
    return from_order_key<Out>(keys.begin()[rank]);
  }
};

}  // namespace imgfilt
