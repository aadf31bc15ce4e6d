#pragma once

#include <optional>
#include <vector>

#include "core/filters/kernel.h"

namespace imgfilt {

/// The sampled Gaussian with sum 1, from the centre (index 0) outwards to `radius`.
std::vector<double> gaussian_weights(double sigma, int radius);

/// All taps of a symmetric line.
std::vector<double> mirrored(const std::vector<double>& from_centre);

/// Whether it has too many taps for a FixedSmooth.
bool is_wide_gaussian(const std::vector<double>& from_centre);

/// A Gaussian for u8 in whole numbers. Its two passes leave no image as much as a level off. The taps of a
/// wide one lie on a few straight lines, and have two zeros at each end, so that running sums can follow
/// them.
struct FixedGaussian {
  std::vector<double> across;  // all taps
  std::vector<double> down;
  /// Between the passes a level is this many units, so that two samples fit 15 bits.
  double fine_level = 0;
  bool is_wide = false;
};

FixedGaussian fixed_point_gaussian(const std::vector<double>& across, const std::vector<double>& down);

/// The weights of a FixedSmooth. Empty if the Gaussian is too wide for one, or too narrow to change a level.
std::vector<std::int16_t> fixed_smooth_weights(const std::vector<double>& from_centre);

/// The kernel with 16-bit weights, if no image with samples up to `white` can then be a level off.
std::optional<Kernel> fixed_point_kernel(const Kernel& kernel, double white);

}  // namespace imgfilt
