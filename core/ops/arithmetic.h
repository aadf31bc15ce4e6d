#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// The sum, product or quotient of two inputs in f32. A division by 0 gives 0.
template <char kSign>
struct Arithmetic {
  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, float>&& std::is_same_v<Out, float>;
  static Description describe() { return {std::string("the first result ") + kSign + " the second"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    if constexpr (kSign == '/') return to_sample<Out>(v.second() == 0 ? 0 : v() / v.second());
    return to_sample<Out>(kSign == '+' ? v() + v.second() : v() * v.second());
  }
};

using Add = Arithmetic<'+'>;
using Multiply = Arithmetic<'*'>;
using Divide = Arithmetic<'/'>;

}  // namespace imgfilt
