#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// The second input times its channel's mean, divided by its blur, the first input. A blur of 0 gives 0.
struct Flatten {
  float means[kMaxChannels] = {1, 1, 1, 1};  // the runner measures them

  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, float>&& kIsFileType<Out>;
  static Description describe() { return {"divide by the blur, and multiply by the channel's mean"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return to_sample<Out>(v() == 0 ? 0 : static_cast<float>(v.second()) / v() * of_channel(means, v.channel));
  }
};

}  // namespace imgfilt
