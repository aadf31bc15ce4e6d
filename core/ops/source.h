#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// A further image that the graph reads. Its node has no inputs: the caller supplies the rows.
struct Source {
  std::size_t id = 0;
  Size size;

  template <class In, class Out>
  static constexpr bool kAccepts = false;
  Description describe() const { return {"read further image number {}", numbers(id)}; }
  static Halo halo() { return {}; }
};

}  // namespace imgfilt
