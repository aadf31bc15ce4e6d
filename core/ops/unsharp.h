#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// Sharpens the second input, in f32. The first input times `blur_scale` is its blur.
struct Unsharp {
  float amount = 1;
  float threshold = 0;
  float blur_scale = 1;

  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In>&& kIsFileType<Out> &&
                                   (std::is_same_v<In, Out> || sizeof(In) == 2 * sizeof(Out));

  Description describe() const {
    return {"add {:.7g} times the difference from the blur, where that is {:.7g} or more",
            numbers(amount, threshold)};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const auto value = static_cast<float>(v.second());
    const float detail = value - static_cast<float>(v()) * blur_scale;
    return to_sample<Out>(std::fabs(detail) < threshold ? value : value + amount * detail);
  }
};

}  // namespace imgfilt
