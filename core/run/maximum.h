#pragma once

#include <array>
#include <optional>

#include "core/image/pixel_format.h"

namespace imgfilt {

/// The largest sample of each channel. NaN is ignored, and +0 is above -0.
struct Maximum {
  std::array<std::optional<double>, kMaxChannels> channels;

  void include(int channel, double value);
  void include(const Maximum& other);

  /// Over the colour channels; empty when they hold no number.
  std::optional<double> of_color(PixelFormat format) const;

  /// Tells -0 from +0.
  bool operator==(const Maximum& other) const;
};

}  // namespace imgfilt
