#include "core/meaning/color_space.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/sample.h"
#include "core/meaning/meaning.h"

namespace imgfilt {
namespace {

using Triple = std::array<double, 3>;
using Matrix3 = std::array<Triple, 3>;  // of columns

double dot(const Triple& a, const Triple& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Triple cross(const Triple& a, const Triple& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Triple times(const Matrix3& m, const Triple& v) {
  Triple product{};
  for (std::size_t i = 0; i < 3; ++i) product[i] = dot({m[0][i], m[1][i], m[2][i]}, v);
  return product;
}

/// The vector that the matrix takes to `v`, by Cramer's rule.
Triple solve(const Matrix3& m, const Triple& v) {
  const double determinant = dot(m[0], cross(m[1], m[2]));
  return {dot(v, cross(m[1], m[2])) / determinant, dot(v, cross(m[2], m[0])) / determinant,
          dot(v, cross(m[0], m[1])) / determinant};
}

/// A multiple of the XYZ of white (0), red, green or blue.
Triple direction_of(const Chromaticities& colors, std::size_t index) {
  return {colors[2 * index], colors[2 * index + 1], 1 - colors[2 * index] - colors[2 * index + 1]};
}

Triple white_in_xyz(const Chromaticities& colors) {
  Triple white = direction_of(colors, 0);
  for (double& part : white) part /= colors[1];
  return white;
}

/// The matrix from RGB to XYZ, adapted to sRGB's white by Bradford's transform.
Matrix3 matrix_to_xyz(const Chromaticities& colors) {
  constexpr Matrix3 kCones{{{0.8951, -0.7502, 0.0389}, {0.2664, 1.7135, -0.0685}, {-0.1614, 0.0367, 1.0296}}};
  const Triple own_white = times(kCones, white_in_xyz(colors));
  const Triple daylight = times(kCones, white_in_xyz(kSrgbColors));
  Matrix3 matrix{direction_of(colors, 1), direction_of(colors, 2), direction_of(colors, 3)};
  const Triple strengths = solve(matrix, white_in_xyz(colors));
  for (std::size_t c = 0; c < 3; ++c) {
    Triple cones = times(kCones, matrix[c]);
    for (std::size_t i = 0; i < 3; ++i) cones[i] *= strengths[c] * daylight[i] / own_white[i];
    matrix[c] = solve(kCones, cones);
  }
  return matrix;
}

/// For HLG this is the light of the scene, up to 1.
double decoded(double value, const ColorSpace& space) {
  using namespace bt2100;
  if (space.is_linear) return value;
  if (!space.is_hdr()) return light_of(value, space.curve);
  value = std::clamp(value, 0.0, 1.0);
  if (space.transfer == ColorSpace::Transfer::hlg)
    return value <= 0.5 ? value * value / 3 : (std::exp((value - kC) / kA) + kB) / 12;
  const double root = std::pow(value, 1 / kM2);
  return kPqPeak * std::pow(std::max(root - kC1, 0.0) / (kC2 - kC3 * root), 1 / kM1);
}

/// The value that stands for this light, in a pixel of this luminance.
double encoded(double light, double luminance, const ColorSpace& space) {
  using namespace bt2100;
  if (space.transfer == ColorSpace::Transfer::pq) {
    const double power = std::pow(light / kPqPeak, kM1);
    return std::pow((kC1 + kC2 * power) / (1 + kC3 * power), kM2);
  }
  if (space.transfer == ColorSpace::Transfer::hlg) {
    const double scene =
        luminance > 0 ? light / kHlgPeak * std::pow(luminance / kHlgPeak, 1 / kHlgGamma - 1) : 0;
    return scene <= 1.0 / 12 ? std::sqrt(3 * scene) : kA * std::log(12 * scene - kB) + kC;
  }
  const auto [g, a, b, c, d] = space.curve;
  return light < c * d ? light / c : std::max((std::pow(light, 1 / g) - b) / a, 0.0);
}

double encoded_as_srgb(double light) {
  return light <= 0.0031308 ? light * 12.92 : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}

/// Shadows and mid-tones keep their light, diffuse white becomes 0.85, and highlights approach 1. One factor
/// for all channels keeps the hue.
void map_tones(Triple& light) {
  constexpr double kKnee = 0.7;
  const double brightest = std::ranges::max(light);
  if (brightest <= kKnee) return;
  const double excess = (brightest - kKnee) / (1 - kKnee);
  for (double& part : light) part *= (kKnee + (1 - kKnee) * excess / (1 + excess)) / brightest;
}

class LightConverter {
 public:
  LightConverter(const Meaning& from, bool to_linear)
      : from_(from.color_space),
        white_(from.white),
        to_linear_(to_linear),
        is_premultiplied_(from.is_premultiplied),
        luminances_(luminances_of(from_.primaries)) {
    const Matrix3 own = matrix_to_xyz(from_.primaries);
    for (std::size_t c = 0; c < 3; ++c) to_srgb_[c] = solve(matrix_to_xyz(kSrgbColors), own[c]);
  }

  void operator()(ConstBand source, Band target) const {
    with_file_sample_type(source.shape.format.type, [&]<class In>(In) {
      with_file_sample_type(target.shape.format.type, [&]<class Out>(Out) {
        for (int y = target.rows.begin; y < target.rows.end; ++y)
          convert_row(source.row<In>(y), target.row<Out>(y), target.shape);
      });
    });
  }

 private:
  template <class In, class Out>
  void convert_row(const In* in, Out* out, const Shape& shape) const {
    const auto channels = static_cast<std::size_t>(shape.format.channels());
    const std::size_t colors = shape.format.color.model == Color::Model::gray ? 1 : 3;
    const bool is_weighted = is_premultiplied_ && shape.format.has_alpha();
    const double white = white_.value_or(kWhite<In>);
    const double new_white = to_linear_ ? kWhite<Out> : white * kWhite<Out> / kWhite<In>;
    for (int x = 0; x < shape.width; ++x, in += channels, out += channels) {
      const double alpha = is_weighted && in[channels - 1] > 0 ? in[channels - 1] / white : 1;
      Triple light{};
      for (std::size_t c = 0; c < 3; ++c)
        light[c] = c < colors ? decoded(in[c] / (white * alpha), from_) : light[0];
      convert_light(light);
      for (std::size_t c = 0; c < colors; ++c)
        out[c] = to_sample<Out>((to_linear_ ? light[c] : encoded_as_srgb(light[c])) * alpha * new_white);
      for (std::size_t c = colors; c < channels; ++c) out[c] = to_sample<Out>(in[c] * new_white / white);
    }
  }

  void convert_light(Triple& light) const {
    if (from_.transfer == ColorSpace::Transfer::hlg && !from_.is_linear) {
      const double gain =
          bt2100::kHlgPeak * std::pow(std::max(dot(luminances_, light), 0.0), bt2100::kHlgGamma - 1);
      for (double& part : light) part *= gain;
    }
    if (from_.primaries != kSrgbColors) {
      light = times(to_srgb_, light);
      for (double& part : light) part = to_linear_ ? part : std::max(part, 0.0);
    }
    if (from_.is_hdr() && !to_linear_) map_tones(light);
  }

  ColorSpace from_;
  std::optional<double> white_;
  bool to_linear_;
  bool is_premultiplied_;
  Triple luminances_;
  Matrix3 to_srgb_{};
};

}  // namespace

double light_of(double value, const ToneCurve& curve) {
  const auto [g, a, b, c, d] = curve;
  return value < d ? c * value : std::pow(a * value + b, g);
}

std::array<double, 3> luminances_of(const Chromaticities& colors) {
  const Matrix3 matrix = matrix_to_xyz(colors);
  return {matrix[0][1], matrix[1][1], matrix[2][1]};
}

bool spans_colors(const Chromaticities& colors) {
  const Matrix3 matrix = matrix_to_xyz(colors);
  return std::isnormal(static_cast<float>(dot(matrix[0], cross(matrix[1], matrix[2]))));
}

bool are_alike(const Chromaticities& one, const Chromaticities& other) {
  return std::ranges::equal(one, other, [](double a, double b) { return std::fabs(a - b) < 0.002; });
}

Chromaticities adapted_to_daylight(const Chromaticities& colors) {
  Chromaticities adapted = kSrgbColors;
  for (std::size_t place = 2; const Triple& xyz : matrix_to_xyz(colors)) {
    for (std::size_t i = 0; i < 2; ++i) adapted[place++] = xyz[i] / dot(xyz, {1, 1, 1});
  }
  return adapted;
}

void check_has_formula(const ColorSpace& space) {
  if (space.transfer != ColorSpace::Transfer::other) return;
  if (space.is_linear && space.source <= ColorSpace::Source::profile)
    throw RunError("linear cannot undo its colour space; put to-srgb before linear, or srgb after it");
  throw RunError(
      "its colour space is of an unknown kind, so it cannot be converted; keep its format, or write NPY");
}

Recoloring recoloring_by_formula(const Meaning& from, bool to_linear) {
  check_has_formula(from.color_space);
  return LightConverter(from, to_linear);
}

std::function<Triple(Triple)> conversion_from_srgb(const ColorSpace& space) {
  if (space.is_srgb() || (space.transfer == ColorSpace::Transfer::other && !space.is_linear))
    return std::identity();
  Matrix3 matrix = matrix_to_xyz(kSrgbColors);
  for (Triple& column : matrix) column = solve(matrix_to_xyz(space.primaries), column);
  return [matrix, space, luminances = luminances_of(space.primaries)](Triple color) {
    for (double& part : color) part = light_of(part, kSrgbCurve);
    color = times(matrix, color);
    const double luminance = dot(color, luminances);
    for (double& part : color) part = space.is_linear ? part : encoded(std::max(part, 0.0), luminance, space);
    return color;
  };
}

}  // namespace imgfilt
