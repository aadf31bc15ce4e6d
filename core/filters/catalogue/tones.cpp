// The filters that change tones, colours and sample types.

#include "core/filters/catalogue/rows.h"

namespace imgfilt::catalogue {
namespace {

ParameterOf<bool> from_image() {
  return word<bool>("levels", "Takes black and white from the image on u8 too, as it does on other types",
                    {"auto"});
}

auto conversion(SampleType type) {
  return [type](GraphBuilder& builder) { lower_type(builder, type); };
}

}  // namespace

FilterGroup tones_and_colors() {
  const auto scope =
      word<std::optional<PendingStatistic::Scope>>("scope",
                                                   "One scale for all inputs, for all slices, or for each "
                                                   "slice. By default a volume with a Z axis has one",
                                                   {"batch", "stack", "slice"}, kMeasuresOthers);
  return {
      row("stretch", "Raises contrast, by taking two percentiles to black and white", "stretch:1:99",
          kRetones, lower_stretch, number("low", "The percentile that becomes black", 0.5, 0, 100),
          number("high", "The percentile that becomes white", 99.5, 0, 100), scope)
          .defined_as("They are those of all colour samples. If the two are equal, nothing changes"),
      row("normalize", "Brightens until the largest sample is white", "normalize", kRetones, lower_normalize,
          scope)
          .defined_as("If that sample is infinite or not above 0, nothing changes"),
      row("levels", "Takes two levels of your choice to black and white", "levels:0.1:0.9", kRetones,
          lower_levels,
          required(
              number<Tone>("low", "What becomes black; a fraction of white, or in levels", 0, -3e38, 3e38)),
          required(number<Tone>("high", "What becomes white", 1, -3e38, 3e38))),
      row("clahe", "Raises local contrast", "clahe:8:3", kRetones, lower_clahe,
          number<int>("tiles", "How many regions there are along each side", 8, 1, limits::kTilesPerSide,
                      Kind::whole),
          number("limit", "More gives more contrast, and more noise; 0 is no limit", 2, 0, 65536),
          from_image())
          .defined_as("As OpenCV's CLAHE on 8 bits. Colour keeps its hue"),
      row("gamma", "Brightens or darkens the mid-tones", "gamma:1.5", kRetones, lower_gamma,
          number("gamma", "Above 1 brightens, and below 1 darkens", 2.2, 0.01, 100, Kind::positive))
          .defined_as(
              "white * (v / white)^(1 / gamma). A negative float keeps its sign, and CMYK brightens too"),
      row("invert", "The negative", "invert", {computed, kNoUnit, kUsesWhite | kKeepsBilevel}, lower_invert)
          .defined_as("white - v"),
      row("gray", "Colour to grey (Rec. 601 luma)", "gray",
          {computed, kLevel, kMixesChannels | kKeepsBilevel}, lower_gray)
          .defined_as("0.299 R + 0.587 G + 0.114 B. CMYK, and RGB whose profile is made of tables, become "
                      "sRGB first"),
      row("to-srgb", "Applies the colour profile, so that it looks right without one", "to-srgb",
          {computed, kNoUnit, kUsesWhite | kReshapes}, lower_to_srgb),
      row("rgb", "Three sRGB channels from any picture, laid on the background", "rgb u8",
          {computed, kNoUnit, kUsesWhite | kReshapes | kFlattensAlpha}, lower_rgb)
          .defined_as("Further bands are left out"),
      row("linear", "To linear light, in floats", "linear resize:50% srgb",
          {computed, kNoUnit, kUsesWhite | kSetsWhite}, lower_linear_light)
          .defined_as("It undoes the file's own curve, or else that of sRGB. Blurs and resize then mix light "
                      "as a lens does"),
      row("srgb", "Undoes linear; for colour profiles, see to-srgb", "linear gaussian:3 srgb", kRetones,
          lower_srgb),
  };
}

FilterGroup thresholds() {
  constexpr double kLargestFloat = 3e38;
  return {
      row("sauvola", "At a level that follows the lighting; for pages", "gray sauvola:31", kBinarizes,
          lower_sauvola, flat_size("The window's side, in pixels; it should span a few letters", 25),
          number("k", "More gives thinner strokes and fewer specks", 0.2, -10, 10), from_image())
          .defined_as(
              "White where v > m * (1 + k * (2 s / white - 1)), for the window's mean m and deviation s"),
      row("otsu", "At the level that best parts the histogram", "gray otsu", kBinarizes, lower_otsu,
          word<bool>("scope", "One level for each slice. By default a volume with a Z axis has one for all",
                     {"slice"}))
          .defined_as(
              "Floats get 65,536 bins over 0..1, or over their own range if that is wider or under 1/256"),
      row("threshold", "At a level of your choice", "gray threshold:0.4", kBinarizes, lower_threshold,
          tone("level", "What is above it becomes white; a fraction of white, or in levels", 0.5,
               -kLargestFloat, kLargestFloat)),
  };
}

FilterGroup types() {
  return {
      row("copy", "No change; for converting between formats", "copy",
          {identical, kLevel, kHomogeneous | kSymmetric}, [](GraphBuilder& /*builder*/) {}),
      row("u8", "To 8-bit samples, white to white; --type u8 keeps the values instead", "stretch u8",
          kMakesIntegers, conversion(SampleType::u8)),
      row("u16", "To 16-bit samples, likewise", "u16", kMakesIntegers, conversion(SampleType::u16)),
      row("f32", "To floats from 0 to 1, which later filters neither round nor clip",
          "f32 gaussian:1 sobel u8", {computed, kLevel, kSetsWhite | kKeepsBilevel},
          conversion(SampleType::f32)),
      row("unscale", "Applies the file's scale and offset, in floats", "unscale", {computed, kLevel},
          lower_unscale)
          .defined_as("Second images are converted too, and voids become NaN"),
  };
}

}  // namespace imgfilt::catalogue
