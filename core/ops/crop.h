#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// A rectangle that lies inside the image.
struct Crop {
  Region kept;
  Size size{kept.columns.size(), kept.rows.size()};

  static constexpr bool kKeepsVoids = true;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, Out>;
  static Halo halo() { return {}; }
  Region window() const { return {Span{}.moved(kept.columns.begin), Span{}.moved(kept.rows.begin)}; }

  Description describe() const {
    return {"the {}x{} pixels from ({}, {})",
            numbers(kept.columns.size(), kept.rows.size(), kept.columns.begin, kept.rows.begin)};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return v(kept.columns.begin, kept.rows.begin);
  }
};

}  // namespace imgfilt
