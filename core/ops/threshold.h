#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

struct Threshold {
  float level = 0;

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  Description describe() const { return {"white above {:.7g}, else 0", numbers(level)}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return static_cast<Out>(static_cast<float>(v()) > level ? kWhite<Out> : 0);
  }
};

/// A Threshold with a separate level for each channel, which the runner measures.
struct ChannelThreshold {
  float levels[kMaxChannels] = {};

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Description describe() { return {"white above the channel's level, else 0"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return Threshold{of_channel(levels, v.channel)}.at<Out>(v);
  }
};

}  // namespace imgfilt
