// The filters that blur, sharpen and remove noise.

#include "core/filters/catalogue/rows.h"

namespace imgfilt::catalogue {

FilterGroup blurs_and_sharpeners() {
  CatalogueEntry unsharp =
      row("unsharp", "Sharpens, by an unsharp mask", "unsharp:sigma=1.5:amount=0.8",
          {computed, kLevel, kSymmetric}, lower_unsharp,
          sigma("The size of the detail to sharpen, in pixels"),
          number("amount", "How much of that detail to add", 1, -100, 100),
          number<Tone>("threshold",
                       "Weaker detail, such as noise, is left alone; a fraction of white, or in levels", 0, 0,
                       1e9))
          .defined_as("v + amount * (v - gaussian(v))");
  // Two numbers are ImageMagick's radius and sigma far more often than a sigma for each axis.
  unsharp.bind = [bind = unsharp.bind](std::span<const Argument> arguments) {
    Sigmas sigmas{};
    arguments[0].read(sigmas);
    if (sigmas[0] != sigmas[1] && sigmas[2] == 0)
      throw UsageError("give one number for sigma; ImageMagick's 0x2 is unsharp:2");
    return bind(arguments);
  };
  CatalogueEntry sharpen = row("sharpen", "Sharpens the finest detail (0 -1 0; -1 5 -1; 0 -1 0)", "sharpen",
                               {computed, kLevel, kHomogeneous | kSymmetric | kObeysRange}, lower_sharpen);
  sharpen.advice = ", or use unsharp, which has a sigma and an amount";
  return {
      row("gaussian", "Blurs smoothly", "gaussian:2", kAverages, lower_gaussian,
          sigma("The blur's width, in pixels"))
          .defined_as("The sampled Gaussian, scaled to sum 1. Its radius is ceil(3 sigma) on u8, and else "
                      "ceil(4 sigma)"),
      window_row("box", "Blurs, by the mean of a window", "box:9:disk", kAverages, lower_box),
      row("pixelate", "Hides detail, by the mean of each block", "pixelate:12:region=60x60+20+20",
          {bounded, kLevel, kHomogeneous | kReadsPlace}, lower_pixelate,
          number<int>("size", "A block's side, in pixels", 16, 1, limits::kWindowSide, Kind::whole))
          .defined_as("Blocks count from the top left"),
      unsharp,
      sharpen,
      row("deconvolve", "Undoes a known blur (Richardson-Lucy)", "deconvolve:1.5:20",
          {computed, kLevel, kHomogeneous}, lower_deconvolve,
          sigma<Spread>("The width of a Gaussian blur, in pixels, or the kernel file of any blur",
                        Kind::spread),
          number<int>("iterations", "More give more detail, and more noise", 10, 1, limits::kIterations,
                      Kind::whole))
          .defined_as("It starts from the image. The iterations times the blur's radius may be 2000 at most"),
  };
}

FilterGroup denoisers() {
  const auto smoothed = tone(
      "tone",
      "Smaller differences are smoothed; two or three times the noise, as a fraction of white or in levels",
      0.1, 1e-9);
  const auto median = [](GraphBuilder& builder, const Window3d& window) {
    lower_percentile(builder, window, 50);
  };
  const auto outliers = [](GraphBuilder& builder, Sides sides, Tone threshold, const Footprint& footprint) {
    lower_outliers(builder, window_of(sides, footprint), threshold);
  };
  return {
      row("nlmeans", "Removes grain, and keeps texture (non-local means)", "nlmeans:0.05", {bounded, kLevel},
          lower_nlmeans,
          tone("strength", "About the noise's deviation; a fraction of white, or in levels", 0.04, 1e-9),
          number<int>("patch", "The side of the patches that are compared, in pixels", 7, 1,
                      limits::kPatchSide, Kind::odd),
          number<int>("search", "The side of the square in which they are sought", 21, 3, limits::kSearchSide,
                      Kind::odd))
          .defined_as("A mean over the search square, with the weights exp(-m / strength^2), where m is the "
                      "mean squared difference of two patches"),
      row("bilateral", "Removes grain, and keeps edges; faster than nlmeans", "bilateral:2:0.15",
          {bounded, kLevel}, lower_bilateral,
          number("sigma", "How far it smooths, in pixels", 2, 0, limits::kBilateralSigma, Kind::positive),
          smoothed)
          .defined_as(
              "A mean within a radius of ceil(2 sigma), with the weights exp(-d^2 / 2 sigma^2 - D^2 / 2 "
              "tone^2), where d is the distance, and D the sum of the colours' absolute differences"),
      row("guided", "Smooths, and keeps edges; as fast at any size", "guided:9:0.05", {computed, kLevel},
          lower_guided, flat_size("The window's side, in pixels", 9), smoothed)
          .defined_as("He's guided filter, with each channel as its own guide, and tone^2 for epsilon"),
      window_row("median", "Removes specks, by the median of a window", "median:5",
                 {picked, kLevel, kHomogeneous | kSymmetric}, median, limits::kMedianSide)
          .defined_as("Of n sorted samples it is number n / 2, from 0. A window has up to 65,025 cells"),
      row("outliers", "Removes hot pixels and dust, and leaves the rest alone", "outliers:3:0.2",
          {picked, kLevel}, outliers, size_up_to(limits::kMedianSide),
          tone("threshold",
               "A sample so far from the median becomes the median; a fraction of white, or in levels", 0.1),
          window_shape()),
  };
}

}  // namespace imgfilt::catalogue
