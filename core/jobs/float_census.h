#pragma once

#include <atomic>

#include "core/base/rows.h"

namespace imgfilt {

/// Counts how the colour samples of floats lie to 0..1, which is all that integers keep of them. Voids do not
/// count. Several threads may add rows at once.
class FloatCensus final : public FrameSink {
 public:
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> nodata) override {
    mark_ = nodata.value_or(0);
    return {};
  }
  Block encode(ConstBand rows) const override;

  /// Whether any sample is NaN, or is outside 0..1 by more than 16 bits round away.
  bool is_any_clipped() const { return clipped_ > 0; }
  /// Whether any sample is above white by more than a level of 8 bits.
  bool has_highlights() const { return highlights_ > 0; }
  bool is_blank() const { return nonzero_ == 0; }
  // These two leave out a background of 0, which says nothing of the scale.
  bool is_mostly_beyond_white() const { return 2 * beyond_ > nonzero_; }
  /// Whether even 16 bits would round every sample to black.
  bool is_too_faint() const { return nonzero_ > 0 && faint_ == nonzero_; }

 private:
  float mark_ = 0;
  mutable std::atomic<std::int64_t> nonzero_ = 0;
  mutable std::atomic<std::int64_t> faint_ = 0;
  mutable std::atomic<std::int64_t> clipped_ = 0;
  mutable std::atomic<std::int64_t> beyond_ = 0;
  mutable std::atomic<std::int64_t> highlights_ = 0;
};

}  // namespace imgfilt
