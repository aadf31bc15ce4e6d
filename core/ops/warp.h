#pragma once

#include <algorithm>
#include <numbers>

#include "core/ops/voids.h"

namespace imgfilt {

/// Samples its input at the places that a projective map gives. It serves `rotate`, `deskew` and `warp`.
///
/// A Warp has no window, so it stands alone in its graph, and a backend is given one tile at a time with the
/// region that `source_of` names. It does not widen its kernel, so a map that shrinks must be followed by a
/// Resample instead.
struct Warp {
  static constexpr int kMostTaps = 6;
  /// Places are whole multiples of 2^-16 pixels.
  static constexpr int kFractionBits = 16;
  static constexpr int kPixel = 1 << kFractionBits;
  /// Along a row of u8, weights are multiples of the inverse of this. Those sums are then exact, in floats
  /// too.
  static constexpr float kWholeWeight = 1 << 14;

  /// Each of the four taps of linear u8 has such a weight of its own, so that the whole sum is exact.
  template <class Sample, int kTaps>
  static constexpr bool kHasWholeTaps = sizeof(Sample) == 1 && kTaps == 2;

  enum class Weighing : std::uint8_t { plain, by_alpha, without_voids };

  /// A place in the input. The centre of its first pixel is at 0.
  struct Point {
    std::int64_t x;
    std::int64_t y;
  };

  /// All that defines a pixel, but for the fill. It can be a GPU kernel's parameter.
  struct Sampler {
    /// Takes (x, y, 1) of a pixel of the result to a multiple of its Point's (x, y, 1).
    double matrix[3][3]{};
    Size source;
    int channels = 1;
    int taps = 1;  // along each axis: 1 for the nearest pixel, or else 2, 4 or 6
    /// The weight of each tap is a polynomial of the place's fraction, with `taps` coefficients from the
    /// constant on.
    float polynomials[kMostTaps][kMostTaps]{};
    /// At the input's edge, its share of a pixel rises by so much for each pixel inwards.
    float sharpness = 1;
    Weighing weighing = Weighing::plain;
    bool has_alpha = false;
    float nodata = 0;
    float beside_nodata = 0;

    constexpr bool is_affine() const { return matrix[2][0] == 0 && matrix[2][1] == 0; }
    static constexpr std::int64_t fixed(double place) {
      return static_cast<std::int64_t>(std::floor(place + 0.5));
    }
    constexpr double at_row(int axis, int y) const { return matrix[axis][1] * y + matrix[axis][2]; }
    /// An affine map rounds the parts of the column and of the row apart, so that a pixel needs only their
    /// sum.
    constexpr std::int64_t coordinate(int axis, int x, int y) const {
      return is_affine() ? fixed(matrix[axis][0] * x) + fixed(at_row(axis, y))
                         : fixed((matrix[axis][0] * x + at_row(axis, y)) / (matrix[2][0] * x + at_row(2, y)));
    }
    constexpr Point point_of(int x, int y) const { return {coordinate(0, x, y), coordinate(1, x, y)}; }
    /// The first tap lies at this much less than a place, rounded down to a pixel.
    constexpr int lead() const { return taps == 1 ? -kPixel / 2 : (taps / 2 - 1) * kPixel; }

    /// The pixels that a region of the result reads. There is always at least one.
    constexpr Region source_of(Region made) const {
      const auto side = [&](int axis, int length) {
        std::int64_t least = INT64_MAX;
        std::int64_t greatest = INT64_MIN;
        for (int corner = 0; corner < 4; ++corner) {
          const std::int64_t place =
              coordinate(axis, corner % 2 == 0 ? made.columns.begin : made.columns.end - 1,
                         corner < 2 ? made.rows.begin : made.rows.end - 1);
          least = std::min(least, place), greatest = std::max(greatest, place);
        }
        // Rounding can put a pixel one unit beyond all four corners.
        const auto tap = [&](std::int64_t place, int number) {
          return static_cast<int>(
              std::clamp<std::int64_t>(((place - lead()) >> kFractionBits) + number, 0, length - 1));
        };
        return Span{tap(least - 1, 0), tap(greatest + 1, taps - 1) + 1};
      };
      return {side(0, source.width), side(1, source.height)};
    }

    /// The share of the pixel at this place that lies within a side of this length.
    constexpr float coverage(std::int64_t place, int length) const {
      const std::int64_t inwards =
          std::min(place + kPixel / 2, std::int64_t{length} * kPixel - kPixel / 2 - place - 1);
      // Picked samples and voids cannot be blended.
      if (taps == 1 || weighing == Weighing::without_voids) return inwards >= 0 ? 1 : 0;
      return std::clamp(0.5F + static_cast<float>(inwards) * (sharpness / kPixel), 0.0F, 1.0F);
    }

    template <int kTaps>
    constexpr void find_weights(std::int64_t place, bool are_whole, float (&weights)[kTaps]) const {
      const float fraction = static_cast<float>(place & (kPixel - 1)) * (1.0F / kPixel);
      float rest = 1;
      for (int tap = 0; tap < kTaps; ++tap) {
        float weight = polynomials[tap][kTaps - 1];
        for (int power = kTaps - 2; power >= 0; --power) weight = weight * fraction + polynomials[tap][power];
        weights[tap] = are_whole ? std::floor(weight * kWholeWeight + 0.5F) * (1 / kWholeWeight) : weight;
        if (tap != kTaps / 2 - 1) rest -= weights[tap];
      }
      weights[kTaps / 2 - 1] = rest;
    }

    /// Makes one pixel. `pixel_at(x, y)` points at a pixel of the input, of which the outermost are repeated.
    template <int kTaps, class Sample, class PixelAt>
    constexpr void put_pixel(int x, int y, const PixelAt& pixel_at, const Sample* fill, Sample* out) const {
      const Point point = point_of(x, y);
      const float covered = coverage(point.x, source.width) * coverage(point.y, source.height);
      if (covered == 0) {
        for (int c = 0; c < channels; ++c) out[c] = fill[c];
        return;
      }
      const auto left = static_cast<int>((point.x - lead()) >> kFractionBits);
      const auto top = static_cast<int>((point.y - lead()) >> kFractionBits);
      const auto tap_at = [&](int i, int j) -> const Sample* {
        return pixel_at(std::clamp(left + i, 0, source.width - 1), std::clamp(top + j, 0, source.height - 1));
      };
      if constexpr (kTaps == 1) {
        for (int c = 0; c < channels; ++c) out[c] = tap_at(0, 0)[c];
      } else {
        float across[kTaps]{};
        float down[kTaps]{};
        find_weights(point.x, sizeof(Sample) == 1, across);
        find_weights(point.y, false, down);
        const auto sum_of = [&](const auto& value) {
          float sum = 0;
          for (int j = 0; j < kTaps; ++j) {
            const auto weight = [&](int i) {
              return kHasWholeTaps<Sample, kTaps> ? share_of_row(across[i], point.y, j) : across[i];
            };
            float row = weight(0) * value(tap_at(0, j));
            for (int i = 1; i < kTaps; ++i) row += weight(i) * value(tap_at(i, j));
            if (!kHasWholeTaps<Sample, kTaps>) row *= down[j];
            sum = j == 0 ? row : sum + row;
          }
          return sum;
        };
        interpolate(sum_of, tap_at(kTaps / 2 - 1, kTaps / 2 - 1), covered, fill, out);
      }
    }

   private:
    /// Divides a column's whole weight between the upper row, 0, and the lower.
    static constexpr float share_of_row(float weight, std::int64_t place, int row) {
      const auto whole = static_cast<int>(weight * kWholeWeight);
      const int lower = (whole * (static_cast<int>(place & (kPixel - 1)) >> 1) + (1 << 14)) >> 15;
      return static_cast<float>(row == 0 ? whole - lower : lower) * (1 / kWholeWeight);
    }

    /// `sum_of(value)` is the weighted sum of a value of each tap's pixel.
    template <class Sample, class SumOf>
    constexpr void interpolate(const SumOf& sum_of, const Sample* middle, float covered, const Sample* fill,
                               Sample* out) const {
      const int last = channels - 1;
      for (int c = 0; c < channels; ++c) {
        const Weighing own = has_alpha && c == last ? Weighing::plain : weighing;
        const auto weight = [&](const Sample* pixel) {
          return own == Weighing::by_alpha   ? static_cast<float>(pixel[last])
                 : is_void(pixel[c], nodata) ? 0.0F
                                             : 1.0F;
        };
        // Floats are summed as differences from a middle sample, so that a flat area stays exactly flat.
        const bool is_centred =
            std::is_floating_point_v<Sample> && (own == Weighing::plain || weight(middle) != 0);
        const float centre = is_centred ? static_cast<float>(middle[c]) : 0;
        float value = 0;
        if (own == Weighing::plain) {
          value = sum_of([&](const Sample* pixel) { return static_cast<float>(pixel[c]) - centre; }) + centre;
          const auto outside = static_cast<float>(fill[c]);
          if (covered < 1) value = outside + covered * (value - outside);
          out[c] = to_sample<Sample>(value);
          continue;
        }
        const float total = sum_of(weight);
        value = sum_of([&](const Sample* pixel) {
          return weight(pixel) == 0 ? 0 : (static_cast<float>(pixel[c]) - centre) * weight(pixel);
        });
        // As in a resize, a sample is a void if voids have most of its weight.
        const bool is_valid = own == Weighing::by_alpha ? total > 0 : total >= 0.5F;
        out[c] = is_valid ? to_sample<Sample>(value / total + centre) : fill[c];
        if (is_valid && own == Weighing::without_voids && is_void(out[c], nodata))
          out[c] = static_cast<Sample>(beside_nodata);
      }
    }
  };

  Sampler sampler;
  Size size;
  std::vector<std::byte> fill;  // the pixel outside the input
  double longest_step = 1;      // in the input, from one pixel of the result to the next

  static constexpr bool kKeepsVoids = true;

  Description describe() const {
    const double degrees =
        std::atan2(-sampler.matrix[1][0], sampler.matrix[0][0]) * 180 / std::numbers::pi + 0.0;
    return {std::string(sampler.is_affine() ? "turn by {3:.2f} degrees" : "warp in perspective") +
                " to {0}x{1}, from {2}x{2} pixels each",
            numbers(size.width, size.height, sampler.taps, degrees)};
  }

  Region source_of(Region made) const { return sampler.source_of(made); }

  /// Calls `action` with a zero of a type for the samples, and the taps as an integral constant. The nearest
  /// pixel is only moved, so it gets an unsigned type of the samples' size, and may carry any bits.
  template <class Action>
  decltype(auto) with_types(SampleType type, const Action& action) const {
    if (sampler.taps > 1) {
      return with_file_sample_type(type, [&](auto sample) {
        if (sampler.taps == 2) return action(sample, std::integral_constant<int, 2>());
        if (sampler.taps == 4) return action(sample, std::integral_constant<int, 4>());
        return action(sample, std::integral_constant<int, kMostTaps>());
      });
    }
    constexpr std::integral_constant<int, 1> kNearest;
    if (type == SampleType::u8) return action(std::uint8_t{}, kNearest);
    if (type == SampleType::u16) return action(std::uint16_t{}, kNearest);
    return type == SampleType::f64 ? action(std::uint64_t{}, kNearest) : action(std::uint32_t{}, kNearest);
  }
};

}  // namespace imgfilt
