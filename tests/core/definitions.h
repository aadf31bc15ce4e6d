#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/graph/builder.h"
#include "core/image/band.h"

// The filters as docs/filters.md defines them, in long double. Nothing here uses core's lowering, rounding or
// border mapping.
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

using Definition = std::function<Exact(const Exact& image, const FilterSettings& settings)>;

namespace define {

Definition kernel(const Weights& weights, Border default_border = Border::replicate);
Definition sharpen();
Definition gradient(Real side, Real middle);
Definition box(int size);
Definition gaussian(Real sigma);
Definition unsharp(Real sigma, Real amount, Real threshold);
/// One pass for each quantile: 0 is the least sample of the window and 1 the greatest.
Definition ranks(int size, const std::vector<Real>& quantiles);
Definition morphological_gradient(int size);
Definition gamma(Real gamma);
Definition normalize();
Definition gray();
Definition invert();
Definition threshold(Real numerator, Real denominator);
Definition conversion(SampleType type);
Definition copy();

}  // namespace define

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

}  // namespace imgfilt::test
