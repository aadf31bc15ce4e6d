#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// The middle sample of a square, by `order_key`.
struct Median {
  int size = 3;

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  Halo halo() const { return {size / 2, size / 2}; }
  Description describe() const { return {"median of {0}x{0}, anchor at the centre", numbers(size)}; }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    thread_local std::vector<decltype(order_key(v()))> keys;
    keys.clear();
    for (int dy = -size / 2; dy <= size / 2; ++dy) {
      for (int dx = -size / 2; dx <= size / 2; ++dx) keys.push_back(order_key(v(dx, dy)));
    }
    const auto middle = keys.begin() + std::ssize(keys) / 2;
    std::nth_element(keys.begin(), middle, keys.end());
    return from_order_key<Out>(*middle);
  }
};

}  // namespace imgfilt
