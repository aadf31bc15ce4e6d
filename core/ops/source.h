#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// A further image that the graph reads. Its node has no inputs: the caller supplies the rows.
struct Source {
  std::size_t id = 0;
  Size size;
  std::string what = "a further image";

  static constexpr bool kIsForRunner = true;
  template <class In, class Out>
  static constexpr bool kAccepts = false;
  Description describe() const { return {"read " + what}; }
  static Halo halo() { return {}; }
};

}  // namespace imgfilt
