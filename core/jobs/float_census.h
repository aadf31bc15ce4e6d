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
  bool is_any_clipped() const { return is_any_clipped_; }
  /// Whether any sample is above white by more than a level of 8 bits.
  bool has_highlights() const { return has_highlights_; }
  bool is_blank() const { return nonzero_ == 0; }
  // These two leave out a background of 0, which says nothing of the scale.
  bool is_mostly_beyond_white() const { return 2 * beyond_ > nonzero_; }
  /// Whether even 16 bits would round every sample to black.
  bool is_too_faint() const { return nonzero_ > 0 && !has_bright_; }

 private:
  static constexpr float kHalfLevel = 0.5F / 65535;

  bool add_if_plain(const float* row, int count) const;
  void add_pixels(const float* row, const Shape& shape) const;

  float mark_ = 0;
  mutable std::atomic<std::int64_t> nonzero_ = 0;
  mutable std::atomic<std::int64_t> beyond_ = 0;
  mutable std::atomic<bool> has_bright_ = false;
  mutable std::atomic<bool> is_any_clipped_ = false;
  mutable std::atomic<bool> has_highlights_ = false;
};

}  // namespace imgfilt
