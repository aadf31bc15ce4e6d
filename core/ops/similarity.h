#pragma once

#include <array>

#include "core/ops/voids.h"

// Means in which a neighbour's weight grows with its similarity to the centre pixel.
namespace imgfilt {

/// Computes weights as powers of two, since libraries' `exp` differs between CPU and GPU. An exponent is
/// negative and scaled by 2^23, as in a float's bits, so a conversion to an integer does most of the work.
struct SimilarityWeight {
  static constexpr float kUnit = 1 << 23;
  static constexpr float kNaturalUnit = kUnit * 1.44269504F;  // for a power of e
  static constexpr float kCutoff = -32 * kUnit;
  static constexpr std::int32_t kFraction = (1 << 23) - 1;
  static constexpr std::int32_t kOneBits = 127 << 23;
  /// A weight cut to these bits has an exact product with a byte.
  static constexpr std::int32_t kShortBits = ~511;

  /// 2^f for f in 0..1 as a polynomial in f, within 3 millionths.
  static constexpr std::array<float, 5> terms() {
    return {1.3534167e-2F, 5.2011464e-2F, 0.24144275F, 0.69300383F, 1.0000026F};
  }

  template <class Sample>
  static constexpr float of(float exponent) {
    const auto bits = static_cast<std::int32_t>(exponent > kCutoff ? exponent : kCutoff);
    const auto m = std::bit_cast<float>((bits & kFraction) | kOneBits);
    if constexpr (sizeof(Sample) == 1) {
      // m² + 2 is 3 * 2^(m - 1) within 0.35%, which is enough for bytes. The factor cancels in a mean.
      return std::bit_cast<float>((std::bit_cast<std::int32_t>(m * m + 2) + (bits & ~kFraction)) &
                                  kShortBits);
    } else {
      float power = 0;
      for (const float term : terms()) power = power * (m - 1) + term;
      return exponent > kCutoff
                 ? std::bit_cast<float>(std::bit_cast<std::int32_t>(power) + (bits & ~kFraction))
                 : 0;
    }
  }
};

/// What the bilateral filter and non-local means share. Loops over channels have constant bounds, so that a
/// GPU keeps their arrays in registers.
struct SimilarityMean {
  int radius = 0;
  int channels = 1;  // how many are compared and filtered; a further channel is alpha, and is copied
  // A skipped pixel is copied, and has no weight. At most one of these two flags is set.
  bool skips_transparent = false;  // a pixel whose alpha is 0 is skipped, and is black in a patch
  bool skips_voids = false;        // a pixel that has a void is skipped, and is left out of a patch
  float nodata = 0;

  constexpr bool skips_pixels() const { return skips_transparent || skips_voids; }
  std::string without_voids() const { return skips_voids ? ", without nodata" : ""; }

  static constexpr bool kMakesWholePixels = true;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;

  struct Pixel {
    float samples[kMaxChannels] = {};
    bool is_visible = true;

    constexpr float distance_to(const Pixel& other) const {
      float sum = 0;
      for (int c = 0; c < kMaxChannels; ++c) sum += std::fabs(other.samples[c] - samples[c]);
      return sum;
    }
  };

  template <class Samples>
  constexpr Pixel pixel_at(const Samples& v, int dx, int dy) const {
    Pixel pixel{.is_visible = !skips_transparent || v.in_channel(channels, dx, dy) != 0};
    for (int c = 0; skips_voids && c < kMaxChannels; ++c) {
      if (c < channels && is_void(v.in_channel(c, dx, dy), nodata)) pixel.is_visible = false;
    }
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c < channels && pixel.is_visible) pixel.samples[c] = v.in_channel(c, dx, dy);
    }
    return pixel;
  }

  /// Samples wider than a byte are summed as differences from the centre, so that a flat area stays exactly
  /// flat. Bytes do not need this, because a float has bits to spare for them.
  struct Sums {
    float weight = 0;
    float samples[kMaxChannels] = {};

    template <class Sample>
    constexpr void add(float exponent, const Pixel& centre, const Pixel& other) {
      const float share = centre.is_visible && other.is_visible ? SimilarityWeight::of<Sample>(exponent) : 0;
      weight += share;
      for (int c = 0; c < kMaxChannels; ++c)
        samples[c] += share * (other.samples[c] - (sizeof(Sample) == 1 ? 0 : centre.samples[c]));
    }
  };

  template <class Sample, class Samples>
  constexpr void put_mean(const Samples& v, const Sums& sums, Sample* out) const {
    const bool is_visible = pixel_at(v, 0, 0).is_visible;
    const float own_weight = SimilarityWeight::of<Sample>(0);
    const float scale = 1 / (sums.weight + own_weight);
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c >= v.channels()) continue;
      const float own = v.in_channel(c, 0, 0);
      const float mean =
          sizeof(Sample) == 1 ? (sums.samples[c] + own_weight * own) * scale : own + sums.samples[c] * scale;
      out[c] = c < channels ? to_sample<Sample>(is_visible ? mean : own) : v.in_channel(c, 0, 0);
    }
  }
};

// Neighbours are summed in reading order, except that the centre row has its right half first. Two pixels
// give each other the same weight, and this order lets a CPU compute it once. These functions walk one row.
constexpr int first_step(int reach, int dy) { return dy == 0 ? 1 : -reach; }
constexpr int last_step(int reach, int dy) { return dy == 0 ? 2 * reach : reach; }
constexpr int offset_of_step(int reach, int step) { return step > reach ? step - 2 * reach - 1 : step; }

template <class Op, class Visit>
constexpr void for_each_neighbour(const Op& op, const Visit& visit) {
  for (int dy = -op.radius; dy <= op.radius; ++dy) {
    const int reach = op.reach(dy);
    for (int step = first_step(reach, dy); step <= last_step(reach, dy); ++step)
      visit(offset_of_step(reach, step), dy);
  }
}

/// A mean over a disk. A weight's exponent is `spatial * distance² + tonal * (sum of absolute differences)²`.
struct Bilateral : SimilarityMean {
  float spatial = 0;
  float tonal = 0;

  Halo halo() const { return {radius, radius}; }
  Description describe() const {
    return {"mean of a disk of radius {}, weighted by distance and by difference" + without_voids(),
            numbers(radius)};
  }

  constexpr int reach(int dy) const {
    int dx = radius;
    while (dx * dx + dy * dy > radius * radius) --dx;
    return dx;
  }
  constexpr float spatial_exponent(int dx, int dy) const {
    return static_cast<float>(dx * dx + dy * dy) * spatial;
  }

  template <class Out, class Samples>
  constexpr void put_pixel(const Samples& v, Out* out) const {
    const Pixel centre = pixel_at(v, 0, 0);
    Sums sums;
    for_each_neighbour(*this, [&](int dx, int dy) {
      const Pixel other = pixel_at(v, dx, dy);
      const float distance = centre.distance_to(other);
      sums.add<Out>(distance * distance * tonal + spatial_exponent(dx, dy), centre, other);
    });
    put_mean(v, sums, out);
  }
};

/// A mean over a square. A weight's exponent is `per_term` times the sum of `term` over two patches. Terms
/// are whole numbers, so they may be added in any order, and by running sums.
struct NlMeans : SimilarityMean {
  int patch_radius = 0;
  float per_term = 0;
  // These two fields apply to samples that are wider than bytes.
  float term_scale = 1;
  float largest_term = 0;  // one such term reaches the cutoff, and a patch of them fits an i32

  Halo halo() const { return {radius + patch_radius, radius + patch_radius}; }
  Description describe() const {
    return {"mean of {0}x{0}, weighted by the difference of patches of {1}x{1}" + without_voids(),
            numbers(2 * radius + 1, 2 * patch_radius + 1)};
  }

  constexpr int reach(int /*dy*/) const { return radius; }

  constexpr int patch_area() const { return (2 * patch_radius + 1) * (2 * patch_radius + 1); }
  constexpr bool leaves_out(const Pixel& a, const Pixel& b) const {
    return skips_voids && !(a.is_visible && b.is_visible);
  }

  /// Each pair of pixels that was left out counts as the mean of the other terms.
  constexpr float exponent(std::int32_t terms, int left_out) const {
    const float plain = static_cast<float>(terms) * per_term;
    if (left_out == 0) return plain;
    const int pairs = left_out < patch_area() ? patch_area() - left_out : 1;
    return plain * (static_cast<float>(patch_area()) / static_cast<float>(pairs));
  }

  template <class Sample>
  constexpr std::int32_t term(const Pixel& a, const Pixel& b) const {
    if (leaves_out(a, b)) return 0;
    float squares = 0;
    for (int c = 0; c < kMaxChannels; ++c)
      squares += (a.samples[c] - b.samples[c]) * (a.samples[c] - b.samples[c]);
    if constexpr (sizeof(Sample) == 1) return static_cast<std::int32_t>(squares);
    const float raised = squares * term_scale + 0.5F;
    return static_cast<std::int32_t>(raised < largest_term ? raised : largest_term);
  }

  template <class Out, class Samples>
  void put_pixel(const Samples& v, Out* out) const {
    const int halo_radius = halo().x;
    thread_local std::vector<Pixel> near;
    near.clear();
    for (int dy = -halo_radius; dy <= halo_radius; ++dy) {
      for (int dx = -halo_radius; dx <= halo_radius; ++dx) near.push_back(pixel_at(v, dx, dy));
    }
    const auto pixel = [&](int dx, int dy) -> const Pixel& {
      return near.begin()[(dy + halo_radius) * (2 * halo_radius + 1) + dx + halo_radius];
    };
    Sums sums;
    for_each_neighbour(*this, [&](int dx, int dy) {
      std::int32_t terms = 0;
      int left_out = 0;
      for (int y = -patch_radius; y <= patch_radius; ++y) {
        for (int x = -patch_radius; x <= patch_radius; ++x) {
          terms += term<Out>(pixel(x, y), pixel(x + dx, y + dy));
          left_out += leaves_out(pixel(x, y), pixel(x + dx, y + dy)) ? 1 : 0;
        }
      }
      sums.add<Out>(exponent(terms, left_out), pixel(0, 0), pixel(dx, dy));
    });
    put_mean(v, sums, out);
  }
};

}  // namespace imgfilt
