#include "core/jobs/float_census.h"

#include "core/ops/voids.h"

namespace imgfilt {

Block FloatCensus::encode(ConstBand rows) const {
  constexpr float kHalfLevel = 0.5F / 65535;
  const PixelFormat format = rows.shape.format;
  const float mark = mark_;
  const auto count = [&](const float* samples, int total, auto step, int sign) {
    int nonzero = 0;
    int faint = 0;
    int clipped = 0;
    int beyond = 0;
    int highlights = 0;
    for (int i = 0; i < total; ++i) {
      const float value = is_void(samples[i * step], mark) ? 0 : samples[i * step];
      const float size = std::fabs(value);
      nonzero += size > 0 ? 1 : 0;
      faint += size > 0 && size < kHalfLevel ? 1 : 0;
      clipped += std::fabs(value - 0.5F) <= 0.5F + kHalfLevel ? 0 : 1;
      beyond += size > 1 ? 1 : 0;
      highlights += value > 1.01F ? 1 : 0;
    }
    nonzero_ += sign * nonzero;
    faint_ += sign * faint;
    clipped_ += sign * clipped;
    beyond_ += sign * beyond;
    highlights_ += sign * highlights;
  };
  for (int y = rows.rows.begin; y < rows.rows.end && format.type == SampleType::f32; ++y) {
    const auto* row = rows.row<float>(y);
    // The loop over a whole row is vectorised, so alpha is counted with the colours and then taken off again.
    count(row, rows.shape.row_samples(), std::integral_constant<int, 1>(), 1);
    if (format.has_alpha()) count(row + format.color_channels(), rows.shape.width, format.channels(), -1);
  }
  return {};
}

}  // namespace imgfilt
