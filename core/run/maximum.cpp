#include "core/run/maximum.h"

#include <algorithm>
#include <cmath>

namespace imgfilt {

void Maximum::include(int channel, double value) {
  std::optional<double>& best = channels[static_cast<std::size_t>(channel)];
  if (std::isnan(value)) return;
  if (!best || value > *best || (value == *best && std::signbit(*best))) best = value;
}

void Maximum::include(const Maximum& other) {
  for (int channel = 0; channel < kMaxChannels; ++channel) {
    if (const auto& value = other.channels[static_cast<std::size_t>(channel)]) include(channel, *value);
  }
}

std::optional<double> Maximum::of_color(PixelFormat format) const {
  Maximum all;
  for (int channel = 0; channel < format.color_channels(); ++channel) {
    if (const auto& value = channels[static_cast<std::size_t>(channel)]) all.include(0, *value);
  }
  return all.channels[0];
}

bool Maximum::operator==(const Maximum& other) const {
  return std::ranges::equal(channels, other.channels, [](const auto& a, const auto& b) {
    return a == b && (!a || std::signbit(*a) == std::signbit(*b));
  });
}

}  // namespace imgfilt
