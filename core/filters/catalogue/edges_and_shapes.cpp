// The filters that find edges, and those of morphology.

#include "core/filters/catalogue/rows.h"
#include "core/filters/expression/expression.h"

namespace imgfilt::catalogue {
namespace {

void unchanged(GraphBuilder& /*builder*/, const Window3d& /*window*/) {}

template <bool kDilates>
void extremum(GraphBuilder& builder, const Window3d& window) {
  lower_extremum(builder, window, kDilates);
}

template <bool kCloses>
void open_or_close(GraphBuilder& builder, const Window3d& window) {
  lower_extremum(builder, window, kCloses);
  lower_extremum(builder, window.mirrored(), !kCloses);
}

template <LowerWindow kFirst, LowerWindow kSecond>
void difference(GraphBuilder& builder, const Window3d& window) {
  kSecond(builder, window);
  const Value second = builder.result();
  builder.resume_from(builder.source());
  kFirst(builder, window);
  add_expression(builder, "v - second", builder.type(), {{"second", second}});
}

auto gradient(Gradient weights) {
  return
      [weights](GraphBuilder& builder, std::optional<Axis> axis) { lower_gradient(builder, weights, axis); };
}

auto kernel_3x3(const std::vector<double>& weights) {
  return [kernel = Kernel::centred(3, 3, weights)](GraphBuilder& builder) { lower_kernel(builder, kernel); };
}

}  // namespace

FilterGroup edge_finders() {
  const auto axis = word<std::optional<Axis>>(
      "axis", "Only this direction, with its sign; add --range abs or shift", {"x", "y"}, kSigned);
  CatalogueEntry emboss = row("emboss", "A relief (0 1 0; 1 0 -1; 0 -1 0)", "emboss:range=shift", kDerives,
                              kernel_3x3({0, 1, 0, 1, 0, -1, 0, -1, 0}));
  emboss.default_border = Border::zero;
  return {
      row("sobel", "Edge strength (1 2 1)", "sobel", kGradient, gradient({1, 2}), axis)
          .defined_as(
              "sqrt(gx^2 + gy^2), where gx is the kernel -1 0 1; -2 0 2; -1 0 1, and gy its transpose"),
      row("scharr", "Edge strength (3 10 3), the most even in direction", "scharr:x:range=shift", kGradient,
          gradient({3, 10}), axis),
      row("prewitt", "Edge strength (1 1 1)", "prewitt:y:range=abs", kGradient, gradient({1, 1}), axis),
      row("canny", "Thin, connected edges, in black and white", "canny:2:0.05:0.15", kBinarizes, lower_canny,
          sigma<double>("The blur that comes first, in pixels; 0 for none", Kind::number),
          tone("low", "An edge goes on while it is this strong; a fraction of white, or in levels", 0.1),
          tone("high", "An edge starts where it is this strong", 0.3))
          .defined_as("The peaks of the sobel gradient, after gray and gaussian. On u8 they are those of "
                      "OpenCV's Canny with the L2 gradient"),
      row("laplacian", "The second derivative (0 1 0; 1 -4 1; 0 1 0)", "laplacian:range=shift", kDerives,
          kernel_3x3({0, 1, 0, 1, -4, 1, 0, 1, 0})),
      row("log", "Finds blobs (Laplacian of Gaussian); bright ones are negative", "log:3:range=fit", kDerives,
          lower_laplacian_of_gaussian, sigma("About 0.7 of the blobs' radius, in pixels"))
          .defined_as("sigma^2 times SciPy's gaussian_laplace"),
      row("dog", "Picks out one scale of detail (difference of Gaussians)", "dog:1:4:range=shift", kDerives,
          lower_difference_of_gaussians,
          sigma("Finer detail is removed; in pixels", Kind::scales, 1, "sigma1"),
          sigma("Coarser detail is removed", Kind::scales, 2, "sigma2"))
          .defined_as("gaussian(sigma1) - gaussian(sigma2), with no rounding between"),
      window_row("stddev", "Shows texture, by a window's standard deviation", "stddev:5",
                 {computed, kDifference, kHomogeneous}, lower_deviation)
          .defined_as("That is the deviation of the population"),
      emboss,
  };
}

FilterGroup shapes_and_backgrounds() {
  const auto percentile = [](GraphBuilder& builder, double percent, Sides sides, const Footprint& footprint) {
    lower_percentile(builder, window_of(sides, footprint), percent);
  };
  return {
      row("flatten", "Evens out the lighting", "flatten:50", {computed, kLevel, kHomogeneous | kTakesRatios},
          lower_flatten,
          sigma<double>("Well above the size of what is to stay, in pixels", Kind::positive, 30))
          .defined_as(
              "v * mean / gaussian(v), with the channel's mean over the image; 0 where the blur is 0"),
      window_row("tophat", "Removes the background of bright things smaller than the window",
                 "tophat:51:disk", kSubtractsRanks, difference<unchanged, open_or_close<false>>)
          .defined_as("v - open(v)"),
      window_row("blackhat", "The same for dark things, which become bright", "blackhat:51:disk",
                 kSubtractsRanks, difference<open_or_close<true>, unchanged>)
          .defined_as("close(v) - v"),
      window_row("erode", "Shrinks what is bright, by the minimum of a window", "erode:5:disk", kPicks,
                 extremum<false>),
      window_row("dilate", "Grows what is bright, by the maximum of a window", "dilate:5:disk", kPicks,
                 extremum<true>)
          .defined_as("CMYK counts ink, so there it darkens"),
      window_row("open", "Removes bright specks (erode, then dilate)", "open:7:disk", kPicks,
                 open_or_close<false>)
          .defined_as("The second step takes the window's mirror image"),
      window_row("close", "Removes dark specks (dilate, then erode)", "close:7:disk", kPicks,
                 open_or_close<true>),
      window_row("morph-gradient", "Outlines shapes (dilate less erode)", "morph-gradient:3", kSubtractsRanks,
                 difference<extremum<true>, extremum<false>>),
      row("percentile", "Any rank of a window, from its minimum to its maximum", "percentile:20:7", kPicks,
          percentile, number("percent", "How much of the window lies below the result", 50, 0, 100),
          size_up_to(limits::kMedianSide), window_shape())
          .defined_as("Of n sorted samples it is number floor(n * percent / 100), or the last"),
  };
}

}  // namespace imgfilt::catalogue
