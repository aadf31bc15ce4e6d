#include "core/formats/inspection.h"

#include <algorithm>
#include <cmath>

namespace imgfilt {

bool has_floats_out_of_range(ConstBand band) {
  constexpr float kHalfLevel = 0.5F / 65535;
  return any_sample(band, [](auto sample) {
    const auto value = static_cast<float>(sample);
    return !(std::fabs(value - 0.5F) <= 0.5F + kHalfLevel);
  });
}

bool has_light_without_alpha(ConstBand band) {
  const int colors = band.shape.format.color_channels();
  for (int y = band.rows.begin; y < band.rows.end; ++y) {
    const auto* pixel = band.row<float>(y);
    for (int x = 0; x < band.shape.width; ++x, pixel += colors + 1) {
      if (pixel[colors] == 0 && std::any_of(pixel, pixel + colors, [](float light) { return light != 0; }))
        return true;
    }
  }
  return false;
}

}  // namespace imgfilt
