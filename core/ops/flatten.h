#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// The second input, times its channel's mean, over the first input, which is its blur. 0 where that is 0.
struct Flatten {
  float means[kMaxChannels] = {1, 1, 1, 1};
  bool awaits_means = true;  // the runner measures them, in a pass of its own

  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, float>&& kIsFileType<Out>;
  static Description describe() { return {"divide by the blur, and multiply by the channel's mean"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    // A computed index would keep this out of vector and GPU registers.
    const float mean = v.channel == 0   ? means[0]
                       : v.channel == 1 ? means[1]
                       : v.channel == 2 ? means[2]
                                        : means[3];
    return to_sample<Out>(v() == 0 ? 0 : static_cast<float>(v.second()) / v() * mean);
  }
};

}  // namespace imgfilt
