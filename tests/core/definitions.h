#pragma once

#include <functional>
#include <string_view>

#include "tests/core/exact.h"

// The filters as docs/reference.md defines them, in long double. Nothing here uses core's lowering, rounding
// or border mapping.
namespace imgfilt::test {

using Definition = std::function<Exact(const Exact& image, const FilterSettings& settings)>;

namespace define {

Definition kernel(const Weights& weights, Border default_border = Border::replicate);
Definition sharpen();
Definition gradient(Real side, Real middle);
Definition gaussian(Real sigma_x, Real sigma_y);
Definition unsharp(Real sigma, Real amount, Real threshold);
Definition gamma(Real gamma);
Definition normalize();
Definition gray();
Definition invert();
Definition threshold(Real numerator, Real denominator);
Definition conversion(SampleType type);
Definition copy();

/// A window, drawn with # for a cell and . for none, and with a space between its rows.
Weights drawn(std::string_view rows);
Weights square(int width, int height);

Definition box(const Weights& window);
/// One pass for each percentile. The second has the window's mirror image.
Definition ranks(const Weights& window, const std::vector<int>& percentiles);
Definition difference(const Definition& first, const Definition& second);
Definition outliers(const Weights& window, Real threshold);
Definition deviation(const Weights& window);
Definition difference_of_gaussians(Real first, Real second);
Definition laplacian_of_gaussian(Real sigma);
Definition flatten(Real sigma);
Definition bilateral(Real sigma, Real tone);
Definition guided(const Weights& window, Real tone);
Definition nlmeans(Real strength, int patch, int search);
/// With a Gaussian if the kernel is empty.
Definition deconvolve(Real sigma, const Weights& kernel, int iterations);

}  // namespace define

}  // namespace imgfilt::test
