#pragma once

#include "core/filters/kernel.h"
#include "core/graph/builder.h"

namespace imgfilt {

// Each `lower_` function adds the nodes of one whole filter, with its alpha and range handling.

void lower_kernel(GraphBuilder& builder, const Kernel& written);
void lower_sharpen(GraphBuilder& builder);
void lower_box(GraphBuilder& builder, const Window3d& window);
/// The magnitude, or with an axis that one signed direction.
void lower_gradient(GraphBuilder& builder, Gradient gradient, std::optional<Axis> axis);

/// Across, down and across slices. A sigma of 0 leaves its axis alone.
using Sigmas = std::array<double, 3>;

void lower_gaussian(GraphBuilder& builder, Sigmas sigmas);
void lower_unsharp(GraphBuilder& builder, Sigmas sigmas, double amount, double threshold);
void lower_difference_of_gaussians(GraphBuilder& builder, Sigmas first, Sigmas second);
void lower_laplacian_of_gaussian(GraphBuilder& builder, Sigmas sigmas);
void lower_flatten(GraphBuilder& builder, double sigma);
void lower_canny(GraphBuilder& builder, double sigma, double low, double high);
/// The point spread function is the kernel if there is one, and else a Gaussian.
void lower_deconvolve(GraphBuilder& builder, Sigmas sigmas, const Kernel* kernel, int iterations);

void lower_percentile(GraphBuilder& builder, const Window3d& window, double percent);
void lower_outliers(GraphBuilder& builder, const Window3d& window, double threshold);
/// Dilation or erosion. Calls may follow one another, as for `open`.
void lower_extremum(GraphBuilder& builder, const Window3d& window, bool greatest);

void lower_deviation(GraphBuilder& builder, const Window3d& window);
void lower_guided(GraphBuilder& builder, const Window& window, double tone);
void lower_bilateral(GraphBuilder& builder, double sigma, double tone);
void lower_nlmeans(GraphBuilder& builder, double strength, int patch, int search);

void lower_gray(GraphBuilder& builder);
void lower_threshold(GraphBuilder& builder, double fraction);
void lower_conversion(GraphBuilder& builder, SampleType type);
void lower_otsu(GraphBuilder& builder);
void lower_sauvola(GraphBuilder& builder, const Window& window, double k);
void lower_clahe(GraphBuilder& builder, int tiles, double limit);
void lower_linear_light(GraphBuilder& builder);
void lower_srgb(GraphBuilder& builder);
/// The angles are in degrees. `z` is the unit of height, in that of the cells.
void lower_hillshade(GraphBuilder& builder, double azimuth, double altitude, double z);

enum class ResizeKernel : std::uint8_t { lanczos, cubic, linear, box, nearest };

/// A side or a percentage that is not given is 0.
struct ResizeTarget {
  double width = 0;
  double height = 0;
  double percent = 0;
  bool is_exact = false;
  bool only_shrinks = false;
};

void lower_crop(GraphBuilder& builder, Region kept);
void lower_resize(GraphBuilder& builder, const ResizeTarget& target, ResizeKernel kernel);

// Parts of several filters.

/// The kernel with its divisor and offset, and no regard to alpha or range.
void add_kernel_passes(GraphBuilder& builder, const Kernel& kernel, bool magnitude);
/// The window's sum over the divisor.
Value add_window_sums(GraphBuilder& builder, const Window3d& window, double divisor, SampleType output);
/// Gives each colour channel the formula, and alpha only the new type.
void add_color_formula(GraphBuilder& builder, std::string_view formula, SampleType output);

/// The slices of the result that have the same window, which can therefore be joined before it is applied.
struct Layers {
  Window window;
  std::vector<Value> slices;
};
std::vector<Layers> layers_of(GraphBuilder& builder, const Window3d& window);

}  // namespace imgfilt
