#pragma once

#include "core/ops/similarity.h"

namespace imgfilt {

/// The bilateral filter or non-local means, for floats with any number of channels. A pixel that has a NaN or
/// is hidden has no weight, is left out of every patch, and is copied.
struct BandMean : SimilarityMean {
  /// The bilateral filter covers a disk, and measures the squared sum of absolute differences. Non-local
  /// means covers a square, and measures the mean over two patches of the sum of squared differences.
  bool is_bilateral = true;
  int patch_radius = 0;
  // A weight's exponent is `spatial * distance² + tonal * measure`, with the measure described above.
  float spatial = 0;
  float tonal = 0;

  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, float>&& std::is_same_v<Out, float>;
  Halo halo() const { return {radius + patch_radius, radius + patch_radius}; }

  Description describe() const {
    return {"mean within a radius of {0}, weighted by the difference of patches of {1}x{1} in {2} channels",
            numbers(radius, 2 * patch_radius + 1, channels)};
  }

  constexpr bool holds(int dx, int dy) const { return !is_bilateral || dx * dx + dy * dy <= radius * radius; }
  constexpr float term(float difference) const {
    return is_bilateral ? std::fabs(difference) : difference * difference;
  }

  /// `sum` adds up the distances of the `count` valid pairs of pixels in the two patches.
  constexpr float weight(int dx, int dy, float sum, float count) const {
    return SimilarityWeight::of<float>((is_bilateral ? sum * sum : sum / count) * tonal +
                                       static_cast<float>(dx * dx + dy * dy) * spatial);
  }

  template <class Samples>
  constexpr float distance(const Samples& v, int x, int y, int dx, int dy) const {
    if (skips_transparent &&
        (v.in_channel(channels, x, y) == 0 || v.in_channel(channels, x + dx, y + dy) == 0))
      return kCanonicalNan<float>;
    float sum = 0;
    for (int c = 0; c < channels; ++c) sum += term(v.in_channel(c, x + dx, y + dy) - v.in_channel(c, x, y));
    return sum;
  }

  template <class Samples>
  constexpr float weight_of(const Samples& v, int dx, int dy) const {
    if (!holds(dx, dy) || is_nan(distance(v, 0, 0, dx, dy))) return 0;
    float sum = 0;
    float count = 0;
    for (int x = -patch_radius; x <= patch_radius; ++x) {
      float column = 0;
      for (int y = -patch_radius; y <= patch_radius; ++y) {
        if (const float one = distance(v, x, y, dx, dy); !is_nan(one)) column += one, ++count;
      }
      sum += column;
    }
    return weight(dx, dy, sum, count);
  }

  constexpr int offsets() const { return (2 * radius + 1) * (2 * radius + 1); }

  /// Adds some of the offsets, which count in reading order, and ends the pixel after the last. The sums
  /// accumulate in `out`, because no array of a fixed size could hold any number of channels. Returns the
  /// total weight so far.
  template <class Samples>
  constexpr float add_offsets(const Samples& v, Span some, float total, float* out) const {
    for (int c = 0; some.begin == 0 && c < v.channels(); ++c) out[c] = 0;
    for (int offset = some.begin; offset < some.end; ++offset) {
      const int dx = offset % (2 * radius + 1) - radius;
      const int dy = offset / (2 * radius + 1) - radius;
      const float share = weight_of(v, dx, dy);
      total += share;
      for (int c = 0; share > 0 && c < channels; ++c)
        out[c] += share * (v.in_channel(c, dx, dy) - v.in_channel(c, 0, 0));
    }
    for (int c = 0; some.end == offsets() && c < v.channels(); ++c)
      out[c] = mean(v.in_channel(c, 0, 0), out[c], c < channels ? total : 0);
    return total;
  }

  template <class Samples>
  constexpr void put_pixel(const Samples& v, float* out) const {
    add_offsets(v, {0, offsets()}, 0, out);
  }

  static constexpr float mean(float own, float sum, float total) {
    return to_sample<float>(total > 0 ? own + sum / total : own);
  }
};

}  // namespace imgfilt
