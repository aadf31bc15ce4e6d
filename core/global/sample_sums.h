#pragma once

#include <array>
#include <cmath>
#include <mutex>

#include "core/base/rows.h"

namespace imgfilt {

/// Sums each channel's finite, valid samples, and their squares, over the frames that it takes. The sums are
/// exact, so they do not depend on the order in which blocks come.
class SampleSums final : public FrameSink {
 public:
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> nodata) override {
    nodata_ = nodata.value_or(NAN);
    return {.block_rows = 32};
  }
  Block encode(ConstBand rows) const override;

  void pool(Peers& peers) override;

  /// The mean of these channels together. It is 0 if they have no finite sample.
  double mean(Span channels) const { return static_cast<double>(moment(channels, 1)); }
  /// The population's standard deviation. It is only known for floats.
  double deviation(int channel) const;

 private:
  struct Sum {
    std::int64_t count = 0;
    // The mantissas are summed as integers, separately for each exponent.
    std::array<std::int64_t, 256> values{};
    std::array<__int128, 256> squares{};
  };
  using Sums = std::vector<Sum>;

  static void add(Sums& all, const Sums& more);
  long double moment(Span channels, int power) const;

  float nodata_ = NAN;
  mutable std::mutex mutex_;
  mutable Sums sums_;
};

}  // namespace imgfilt
