#pragma once

#include <vector>

#include "core/base/band.h"
#include "core/graph/builder.h"

// Images in long double, and the steps that the definitions are made of.
namespace imgfilt::test {

using Real = long double;

/// An image of true values, neither rounded nor clamped.
struct Exact {
  Shape shape;
  std::vector<Real> samples;
};

Exact exact_copy(ConstBand image);

/// The result is the weighted sum / divisor + offset.
struct Weights {
  int width = 1;
  int height = 1;
  std::vector<Real> cells;
  Real divisor = 1;
  Real offset = 0;
  int anchor_x = width / 2;
  int anchor_y = height / 2;
};

/// How a result departs from the true values, in units of its samples.
struct Errors {
  double largest = 0;
  double mean = 0;  // signed
  /// Integer samples that are not the true value with ties rounded up.
  int misrounded = 0;
  /// The largest true magnitude, or white if that is more.
  double scale = 0;
};

Errors errors_of(ConstBand result, const Exact& truth);

Real white(const Exact& image);
bool is_alpha(const Exact& image, int c);
Real at(const Exact& image, int x, int y, int c, Border border = Border::zero);

template <class Value>
Exact generate(const Shape& shape, const Value& value) {
  Exact image{shape, {}};
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      for (int c = 0; c < shape.format.channels(); ++c) image.samples.push_back(value(x, y, c));
    }
  }
  return image;
}

template <class Change>
Exact each_sample(const Exact& image, const Change& change) {
  return generate(image.shape, [&](int x, int y, int c) { return change(at(image, x, y, c)); });
}

Exact with_alpha_of(const Exact& alpha, const Exact& color);
AlphaMode mode_of(const Exact& image, const FilterSettings& settings, AlphaMode usual);
Exact keep_alpha_if(bool keep, const Exact& original, const Exact& filtered);
Exact sums(const Exact& image, const Weights& weights, Border border);
/// The passes in turn, divided by the last one's divisor.
Exact correlate(const Exact& image, const std::vector<Weights>& passes, Border border, bool by_alpha);
Exact stretch(const Exact& image);
Exact in_range(const Exact& image, RangeMode range);
/// A Gaussian as a column and a row.
std::vector<Weights> bell(Real sigma_x, Real sigma_y, SampleType type);
Exact blur(const Exact& image, const std::vector<Weights>& passes, const FilterSettings& settings,
           AlphaMode usual);

}  // namespace imgfilt::test
