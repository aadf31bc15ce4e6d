#pragma once

#include <optional>
#include <vector>

#include "core/filters/kernel.h"

namespace imgfilt {

/// The sampled Gaussian with sum 1, from the centre (index 0) outwards to `radius`.
std::vector<double> gaussian_weights(double sigma, int radius);

/// Expands the taps from the centre outwards into the whole symmetric kernel.
std::vector<double> mirrored(const std::vector<double>& from_centre);

/// Whether the Gaussian has too many taps for a FixedSmooth.
bool is_wide_gaussian(const std::vector<double>& from_centre);

/// A Gaussian for u8 in whole numbers. After both passes the error is under one level for any image. The taps
/// of a wide Gaussian lie on a few straight segments, and have two zeros at each end, so that running sums
/// can compute it.
struct FixedGaussian {
  std::vector<double> across;  // all taps, not only one side
  std::vector<double> down;
  /// Between the passes a level is this many units, so that two samples fit 15 bits.
  double fine_level = 0;
  bool is_wide = false;
};

FixedGaussian fixed_point_gaussian(const std::vector<double>& across, const std::vector<double>& down);

/// The weights of a FixedSmooth. Empty if the Gaussian is too wide for one, or too narrow to change a level.
std::vector<std::int16_t> fixed_smooth_weights(const std::vector<double>& from_centre);

/// Rounds the kernel to 16-bit weights, if the error stays under one level for all samples up to `white`.
std::optional<Kernel> fixed_point_kernel(const Kernel& kernel, double white);

}  // namespace imgfilt
