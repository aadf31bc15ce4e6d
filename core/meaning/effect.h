#pragma once

#include <string_view>

#include "core/base/border.h"
#include "core/meaning/meaning.h"

namespace imgfilt {

/// What becomes of negative results.
enum class RangeMode : std::uint8_t { clip, abs, shift, fit };
inline constexpr std::string_view kRangeNames[] = {"clip", "abs", "shift", "fit"};

/// The properties of a filter that code outside the catalogue needs to know.
enum Trait : std::int32_t {
  kHomogeneous = 1 << 0,     // multiplying its input by a number multiplies its result by that number
  kSymmetric = 1 << 1,       // it commutes with inversion, so it need not know which level is neutral
  kObeysRange = 1 << 2,      // the RangeMode applies to its result
  kKeepsBilevel = 1 << 3,    // it turns black and white into black and white, although it does not only pick
  kMixesChannels = 1 << 4,   // each sample of its result is made from several channels
  kSetsWhite = 1 << 5,       // it converts to another sample type, and takes white to that type's white
  kClipsFloats = 1 << 6,     // floats outside 0..1 do not survive it
  kReshapes = 1 << 7,        // it changes the size or the colour space, so an expression cannot call it
  kJoinsSlices = 1 << 8,     // it makes one image from all slices of a volume
  kMeasuresOthers = 1 << 9,  // it needs a statistic of other slices or other files
  kLetsDecoderShrink = 1 << 10,  // as the first filter, it accepts a JPEG decoded at a smaller size
  kTakesRatios = 1 << 11,        // its result is in the input's unit only if the input has no offset
  kUsesWhite = 1 << 12,          // its tone curve, or its result, runs from 0 to the sample type's white
  kSigned = 1 << 13,             // its result can be negative, and is no longer a level
  kRatio = 1 << 14,              // its result is a ratio, which integers would round to 0 or 1
  kNamesChannels = 1 << 15,     // it reads channels by their names, so it needs all of a hyperstack's at once
  kReadsSideImage = 1 << 16,    // it reads an image beside the input
  kFractional = 1 << 17,        // its result is so much smaller than its input that rounding would spoil it
  kMakesMask = 1 << 18,         // its result is 0 or white
  kReadsPlace = 1 << 19,        // it reads a pixel's place, or the image's size
  kRegional = 1 << 20,          // it leaves all but a region as it is
  kFindsLayout = 1 << 21,       // what the image shows decides how it is turned or cropped
  kTakesTurnLater = 1 << 22,    // it may be faster if a turn that comes before it is done after it
  kFlattensAlpha = 1 << 23,     // it lays the image on the background
  kFindsObjects = 1 << 24,      // it only tells foreground from background, which it can do in any type
  kMakesLabels = 1 << 25,       // its result is u32, so an expression cannot call it
  kSelects = 1 << 26,           // it is a formula that gives each sample of its input, or else 0
  kSelectsSideImage = 1 << 27,  // the same, of an image beside the input
};

// The usual weights of an Effect: flat ground keeps its level, becomes 0, or becomes something with no unit.
inline constexpr double kLevel = 1;
inline constexpr double kDifference = 0;
inline constexpr std::nullopt_t kNoUnit = std::nullopt;

/// What a filter does to the Meaning of its input. Every row of the catalogue states one. The changes that
/// depend on a filter's parameters, such as a crop's new place, are made by its lowering.
struct Effect {
  constexpr Effect(Fidelity fidelity, std::optional<double> weight, int traits = 0)
      : fidelity(fidelity), weight(weight), traits(traits) {}

  bool has(int any_of_traits) const { return (traits & any_of_traits) != 0; }
  Calibrations applied_to(const Calibrations& input, RangeMode range) const;
  Meaning applied_to(Meaning meaning, RangeMode range, Border border) const;

  Fidelity fidelity;
  /// The factor by which the filter multiplies a flat image, as in `Calibration::weight`.
  std::optional<double> weight;
  int traits;
};

}  // namespace imgfilt
