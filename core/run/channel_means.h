#pragma once

#include <array>
#include <mutex>

#include "core/run/rows.h"

namespace imgfilt {

/// Takes a frame, and finds the mean of each channel's finite samples. Its sums are exact, so the result does
/// not depend on the order in which blocks come.
class ChannelMeans final : public FrameSink {
 public:
  Delivery begin_frame(const Graph& /*graph*/) override { return {.block_rows = 32}; }
  Block encode(ConstBand rows) const override;

  /// 0 if the channel has no finite sample.
  double mean(int channel) const;

 private:
  struct Sum {
    std::int64_t count = 0;
    std::array<std::int64_t, 256> by_exponent{};  // of a float; whole mantissas
  };
  using Sums = std::array<Sum, kMaxChannels>;

  mutable std::mutex mutex_;
  mutable Sums sums_;
};

}  // namespace imgfilt
