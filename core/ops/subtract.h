#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// The first input less the second. Integers stop at 0.
struct Subtract {
  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Description describe() { return {"the first result less the second"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    if constexpr (std::is_integral_v<Out>)
      return static_cast<Out>(v() > v.second() ? v() - v.second() : 0);
    else
      return to_sample<Out>(v() - v.second());
  }
};

}  // namespace imgfilt
