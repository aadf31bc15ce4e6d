#include "core/jobs/float_census.h"

#include <span>

#include "core/ops/voids.h"

namespace imgfilt {

Block FloatCensus::encode(ConstBand rows) const {
  const PixelFormat format = rows.shape.format;
  for (int y = rows.rows.begin; y < rows.rows.end && format.type == SampleType::f32; ++y) {
    const auto* row = rows.row<float>(y);
    if (format.has_alpha() || !add_if_plain(row, rows.shape.row_samples())) add_pixels(row, rows.shape);
  }
  return {};
}

/// Most rows lie within 0..1. Positive floats are ordered as their bits are, so a vectorised loop can tell.
bool FloatCensus::add_if_plain(const float* row, int count) const {
  int zeros = 0;
  int is_outside = 0;
  int is_bright = 0;
  for (int i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<std::int32_t>(row[i]);
    zeros += bits == 0 ? 1 : 0;
    is_outside |= bits | (std::bit_cast<std::int32_t>(1.0F) - (bits & INT32_MAX));
    is_bright |= std::bit_cast<std::int32_t>(kHalfLevel) - (bits & INT32_MAX);
  }
  if (is_outside < 0 || (mark_ > 0 && mark_ <= 1)) return false;
  nonzero_ += count - zeros;
  if (is_bright < 0) has_bright_ = true;
  return true;
}

void FloatCensus::add_pixels(const float* row, const Shape& shape) const {
  const int channels = shape.format.channels();
  const int colors = shape.format.color_channels();
  int nonzero = 0;
  int beyond = 0;
  float least = 0;
  float greatest = 0;
  bool has_nan = false;
  for (const float* pixel = row; pixel < row + shape.row_samples(); pixel += channels) {
    for (const float sample : std::span(pixel, static_cast<std::size_t>(colors))) {
      const float value = is_void(sample, mark_) ? 0 : sample;
      nonzero += std::fabs(value) > 0 ? 1 : 0;
      beyond += std::fabs(value) > 1 ? 1 : 0;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
      has_nan |= is_nan(value);
    }
  }
  nonzero_ += nonzero;
  beyond_ += beyond;
  if (std::max(-least, greatest) > kHalfLevel) has_bright_ = true;
  if (has_nan || least < -kHalfLevel || greatest > 1 + kHalfLevel) is_any_clipped_ = true;
  if (greatest > 1.01F) has_highlights_ = true;
}

}  // namespace imgfilt
