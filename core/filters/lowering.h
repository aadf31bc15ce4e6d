#pragma once

#include "core/filters/kernel.h"
#include "core/graph/builder.h"

namespace imgfilt {

// Each `lower_` function adds the nodes of one whole filter, with its alpha and range handling.

void lower_kernel(GraphBuilder& builder, const Kernel& written);
void lower_sharpen(GraphBuilder& builder);
void lower_box(GraphBuilder& builder, const Window3d& window);
/// The gradient's magnitude or, with an axis, its signed component along that axis.
void lower_gradient(GraphBuilder& builder, Gradient gradient, std::optional<Axis> axis);

/// The sigmas along x, y and z. A sigma of 0 leaves its axis alone.
using Sigmas = std::array<double, 3>;
/// A point spread function: a Gaussian, or any kernel.
using Spread = std::variant<Sigmas, Kernel>;

void lower_gaussian(GraphBuilder& builder, Sigmas sigmas);
void lower_unsharp(GraphBuilder& builder, Sigmas sigmas, double amount, Tone threshold);
void lower_difference_of_gaussians(GraphBuilder& builder, Sigmas first, Sigmas second);
void lower_laplacian_of_gaussian(GraphBuilder& builder, Sigmas sigmas);
void lower_flatten(GraphBuilder& builder, double sigma);
void lower_canny(GraphBuilder& builder, double sigma, Tone given_low, Tone given_high);
void lower_deconvolve(GraphBuilder& builder, const Spread& spread, int iterations);

/// The sides of a window. One that lies in a single slice has a depth of 1.
struct Sides {
  int width;
  int height;
  int depth;
  bool is_given;
};

void lower_percentile(GraphBuilder& builder, const Window3d& window, double percent);
void lower_majority(GraphBuilder& builder, const Window3d& window);
void lower_outliers(GraphBuilder& builder, const Window3d& window, Tone given);
/// Dilation or erosion. Calls may follow one another, as for `open`.
void lower_extremum(GraphBuilder& builder, const Window3d& window, bool greatest);

void lower_deviation(GraphBuilder& builder, const Window3d& window);
void lower_guided(GraphBuilder& builder, Sides sides, Tone given);
void lower_bilateral(GraphBuilder& builder, double sigma, Tone given);
void lower_nlmeans(GraphBuilder& builder, Tone given, int patch, int search);

void lower_gray(GraphBuilder& builder);
void lower_threshold(GraphBuilder& builder, Tone tone);
void lower_type(GraphBuilder& builder, SampleType type);
void lower_unscale(GraphBuilder& builder);
void lower_normalize(GraphBuilder& builder, std::optional<PendingStatistic::Scope> scope);
void lower_stretch(GraphBuilder& builder, double low, double high,
                   std::optional<PendingStatistic::Scope> scope);
void lower_levels(GraphBuilder& builder, Tone low, Tone high);
void lower_gamma(GraphBuilder& builder, double gamma);
void lower_invert(GraphBuilder& builder);
void lower_otsu(GraphBuilder& builder, bool by_slice);
void lower_sauvola(GraphBuilder& builder, Sides sides, double k, bool is_auto);
void lower_clahe(GraphBuilder& builder, int tiles, double limit, bool is_auto);
void lower_linear_light(GraphBuilder& builder);
void lower_srgb(GraphBuilder& builder);
void lower_to_srgb(GraphBuilder& builder);
void lower_rgb(GraphBuilder& builder);
/// What heights are multiplied by. One that is given takes them to the map's own unit, even if that is the
/// degree.
struct HeightFactor {
  double value = 1;
  bool is_given = false;
};
/// The angles are in degrees.
void lower_hillshade(GraphBuilder& builder, double azimuth, double altitude, HeightFactor z);
void lower_slope(GraphBuilder& builder, HeightFactor z);
void lower_aspect(GraphBuilder& builder, HeightFactor z);

void lower_projection(GraphBuilder& builder, Project::Kind kind);

// Parts of several filters.

/// The tone as a fraction of the type's white. If it comes from the image, it is this many deviations of the
/// noise.
double tone_from_noise(GraphBuilder& builder, Tone tone, double deviations);
/// The tones as fractions of the type's white. One that comes from the image is its usual fraction of the
/// image's range instead, counted from the least sample if they `are_levels`.
std::vector<double> tones_from_range(GraphBuilder& builder, const std::vector<Tone>& tones,
                                     bool are_levels = false);
/// Kernels square differences in f32, which fails for numbers as small as an astronomer's fluxes. For such a
/// tone this multiplies the filter's source by a power of two, and returns it. Otherwise it returns 1.
double bring_to_usual_scale(GraphBuilder& builder, double tone);
/// Bands may differ in noise and in range. So if the tone comes from the image, this applies the current
/// filter to each band as a grey image, and returns true.
bool lower_bands_apart(GraphBuilder& builder, Tone tone);
/// The levels that stand for black and white in the result, as far as its samples show them.
Bounds black_and_white_of(GraphBuilder& builder, bool is_auto);
/// For a filter that needs colours: makes sRGB of a picture in CMYK, or in RGB that only a profile's tables
/// describe, as `to-srgb` does.
void apply_color_tables(GraphBuilder& builder);
/// Adds the luma of the samples as they are, whatever profile they have.
void add_luma(GraphBuilder& builder);
/// Converts the samples to another type, and takes white to white.
void add_conversion(GraphBuilder& builder, SampleType type);
/// Gives each transparent pixel the mean colour of the visible ones within this reach, for a filter that
/// cannot leave pixels out.
void fill_transparent(GraphBuilder& builder, Halo reach);
/// Applies the kernel with its divisor and offset, and ignores the alpha and range modes.
void add_kernel_passes(GraphBuilder& builder, const Kernel& kernel, bool magnitude);
/// Adds the window's sum, divided by `divisor`.
Value add_window_sums(GraphBuilder& builder, const Window3d& window, double divisor, SampleType output);
/// Applies the formula to each colour channel, and only converts alpha to the new type.
void add_color_formula(GraphBuilder& builder, std::string_view formula, SampleType output);

/// The slices in which a 3D window has the same cells. They can be combined before the 2D window is applied.
struct Layers {
  Window window;
  std::vector<Value> slices;
};
std::vector<Layers> layers_of(GraphBuilder& builder, const Window3d& window);

}  // namespace imgfilt
