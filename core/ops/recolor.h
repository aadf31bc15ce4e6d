#pragma once

#include <functional>

#include "core/base/band.h"
#include "core/ops/operation.h"

namespace imgfilt {

/// Fills the target's rows from the same rows of the source. Several threads may call it at once.
using Recoloring = std::function<void(ConstBand source, Band target)>;

/// Takes each pixel to another colour space. A library does that on the host, so all backends agree.
struct Recolor {
  Recoloring apply;

  static constexpr bool kIsForRunner = true;
  template <class In, class Out>
  static constexpr bool kAccepts = false;
  static Description describe() { return {"convert the colours to sRGB"}; }
  static Halo halo() { return {}; }
};

}  // namespace imgfilt
