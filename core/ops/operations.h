#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>
#include <vector>

// The few operations that every filter lowers to. Their results are defined to the bit, here and in
// core/ops/arithmetic.h; a backend may compute them any way that gives those bits.
namespace imgfilt {

/// How a weighted sum becomes a sample: add the offset, take the magnitude if asked, divide, round, clamp.
struct Scaling {
  double offset = 0;
  double divisor = 1;  // positive
  bool magnitude = false;
  bool ties_to_even = false;  // else ties go up
};

/// Correlation. The sum starts at 0 and takes the non-zero weights in reading order, multiplying and adding
/// in f64. With whole weights on integer samples that is exact, so any order and any wide enough type will
/// do.
struct Convolve {
  int width = 1;
  int height = 1;
  int anchor_x = 0;
  int anchor_y = 0;
  std::vector<double> weights;  // row by row
  Scaling scaling;

  /// A column or a row of three or more weights, symmetric about its anchor.
  bool is_mirrored_line() const {
    const auto length = static_cast<int>(weights.size());
    return std::min(width, height) == 1 && length > 1 && length == 2 * (anchor_x + anchor_y) + 1 &&
           std::equal(weights.begin(), weights.end(), weights.rbegin());
  }
};

enum class Axis : std::uint8_t { x, y };

/// A symmetric blur along one axis, in f32. With a and b the samples at distance k, and c the centre, the sum
/// starts at 0 and takes `weights[k] * (a + b)` from the farthest k inwards, then `weights[0] * c`.
/// The `centred` form takes `weights[k] * ((a + b) - 2c)` and then c itself, so flat areas stay exactly flat;
/// there 0 stands in for a 2c that is not finite. Smooths come in pairs: y into f32, then x.
struct Smooth {
  Axis axis = Axis::x;
  std::vector<float> weights;
  bool centred = false;
};

/// A symmetric blur of u8 along one axis, in 16 bits. With a and b the samples at distance k, in fine units,
/// the sum takes `(a + b) * weights[k] / 2^15` for each k from 0 on, rounded term by term with ties up. The
/// weights add up to 2^15, so the sum is in half units. They come in pairs: x into fine units in u16, then y.
struct FixedSmooth {
  static constexpr int kFineLevel = 64;  // the fine units in a level
  /// Up to this radius, all roundings together stay under half a level.
  static constexpr int kLargestRadius = 40;

  Axis axis = Axis::x;
  std::vector<std::int16_t> weights;
};

/// sqrt(gx² + gy²) in f64. Each is a 3x3 difference whose three rows or columns weigh `side, middle, side`.
struct Gradient {
  int side = 1;
  int middle = 2;
};

/// The Convolve `0 -1 0; -1 5 -1; 0 -1 0` on colour, in which the centre stands in for a neighbour whose
/// alpha is 0. Alpha passes through.
struct SharpenVisible {};

// Median and Extremum order floats by their `order_key`.

struct Median {
  int size = 3;
};

/// The least or greatest sample in a window of odd sides.
struct Extremum {
  int width = 3;
  int height = 3;
  bool greatest = false;
};

/// Rec. 601 luma of RGB or CMYK; alpha or an extra band passes through.
struct Gray {};

/// White above `level`, else 0.
struct Threshold {
  float level = 0;
};

/// Colour becomes (v - centre) * alpha. The centre lets products of u16 samples fit an i32.
struct Premultiply {
  int centre = 0;
};

// The next three also read the step's original.

/// From sums of premultiplied samples back to straight colour. The alpha sum is divided by `divisor`; where
/// it is 0, the colour is the original's.
struct Unpremultiply {
  int centre = 0;
  double divisor = 1;
};

/// The input's colour with the original's alpha.
struct KeepAlpha {};

/// The input times `blur_scale` is the blurred original. In f32.
struct Unsharp {
  float amount = 1;
  float threshold = 0;
  float blur_scale = 1;
};

/// Scales the largest colour sample of its input to white. It never reaches a backend: `resolve_stretches`
/// measures the maximum and puts a 1x1 Convolve in its place.
struct Stretch {
  bool across_batch = false;
};

using Operation = std::variant<Convolve, Smooth, FixedSmooth, Gradient, SharpenVisible, Median, Extremum,
                               Gray, Threshold, Premultiply, Unpremultiply, KeepAlpha, Unsharp, Stretch>;

}  // namespace imgfilt
