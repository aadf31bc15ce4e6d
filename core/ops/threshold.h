#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// White above the level of the channel, which the runner measures.
struct ChannelThreshold {
  float levels[kMaxChannels] = {};

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Description describe() { return {"white above the channel's level, else 0"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return static_cast<Out>(static_cast<float>(v()) > of_channel(levels, v.channel) ? kWhite<Out> : 0);
  }
};

}  // namespace imgfilt
