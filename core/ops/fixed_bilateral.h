#pragma once

#include "core/ops/similarity.h"

namespace imgfilt {

/// The bilateral filter of u8 with 15-bit weights, which run in 16-bit lanes. Its sums are exact, so they may
/// be added in any order.
struct FixedBilateral : SimilarityMean {
  /// Within these limits, the rounding errors of all weights together stay under half a level.
  static constexpr int kLargestRadius = 6;
  static constexpr double kLargestTone = 0.25;

  static constexpr int kOwnWeight = 1 << 15;
  /// A weight is 2^-y, where y has this many bits after the point, and stops just short of 16.
  static constexpr int kFractionBits = 12;
  static constexpr std::uint32_t kLargest = 65535;
  /// 2^-f is 1 - f * (linear - quadratic * f), within 0.3%. At the largest y it rounds to 0.
  static constexpr std::uint32_t kLinear = 22009, kQuadratic = 5622;

  float spatial = 0;        // y for a squared distance of 1
  std::uint32_t tonal = 1;  // y for a difference D is (D * tonal / 2^16)² / 2^16

  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, std::uint8_t>&& std::is_same_v<Out, std::uint8_t>;
  Halo halo() const { return {radius, radius}; }
  Description describe() const { return Bilateral{*this}.describe(); }
  constexpr int reach(int dy) const { return Bilateral{*this}.reach(dy); }

  constexpr std::uint32_t spatial_exponent(int dx, int dy) const {
    return to_sample<std::uint16_t>(static_cast<float>(dx * dx + dy * dy) * spatial);
  }

  constexpr std::uint32_t weight(std::uint32_t difference, int dx, int dy) const {
    const auto capped = [](std::uint32_t value) { return value < kLargest ? value : kLargest; };
    const std::uint32_t scaled = capped(difference * (tonal >> 16) + (difference * (tonal & kLargest) >> 16));
    const std::uint32_t y = capped((scaled * scaled >> 16) + spatial_exponent(dx, dy));
    const std::uint32_t f = y << (16 - kFractionBits) & kLargest;
    const std::uint32_t power = kOwnWeight - 1 - (f * (kLinear - (f * kQuadratic >> 16)) >> 16);
    const std::uint32_t whole = y >> kFractionBits;
    return (power + (1U << whole >> 1)) >> whole;
  }

  template <class Out, class Samples>
  constexpr void put_pixel(const Samples& v, Out* out) const {
    const Pixel centre = pixel_at(v, 0, 0);
    std::uint32_t total = kOwnWeight;
    std::uint32_t sums[kMaxChannels] = {};
    for_each_neighbour(*this, [&](int dx, int dy) {
      const Pixel other = pixel_at(v, dx, dy);
      const std::uint32_t share = centre.is_visible && other.is_visible
                                      ? weight(static_cast<std::uint32_t>(centre.distance_to(other)), dx, dy)
                                      : 0;
      total += share;
      for (int c = 0; c < kMaxChannels; ++c) sums[c] += share * static_cast<std::uint32_t>(other.samples[c]);
    });
    const float scale = 1 / static_cast<float>(total);
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c >= v.channels()) continue;
      const Out own = v.in_channel(c, 0, 0);
      out[c] = c < channels
                   ? to_sample<Out>(static_cast<float>(sums[c] + own * std::uint32_t{kOwnWeight}) * scale)
                   : own;
    }
  }
};

}  // namespace imgfilt
