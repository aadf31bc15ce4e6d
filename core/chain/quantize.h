#pragma once

#include <optional>
#include <vector>

#include "core/chain/kernel.h"

namespace imgfilt {

/// The sampled Gaussian with sum 1, from the centre (index 0) outwards to `radius`.
std::vector<double> gaussian_weights(double sigma, int radius);

inline constexpr double kFixedGaussianSum = 65536;

/// All taps of a symmetric blur as whole weights that sum to `kFixedGaussianSum`, without zeros at the ends.
/// Empty if two passes of them could put some u8 image more than one level off.
std::optional<std::vector<double>> fixed_point_gaussian(const std::vector<double>& from_centre);

/// The kernel with 16-bit weights, if no image with samples up to `white` can then be a level off.
std::optional<Kernel> fixed_point_kernel(const Kernel& kernel, double white);

}  // namespace imgfilt
