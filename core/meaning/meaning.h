#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/wide_numbers.h"
#include "core/meaning/color_space.h"
#include "core/meaning/grid.h"

namespace imgfilt {

/// What the samples of one channel measure. A sample s stands for `weight * offset + scale * s`, in `unit`.
struct Calibration {
  bool operator==(const Calibration&) const = default;

  double scale = 1;
  double offset = 0;
  std::string unit;
  /// The sum of the weights with which a sample was made from the file's samples: 1 for a mean or a median,
  /// and 0 for a difference. It is empty for any other result, such as a ratio, which has no known unit. If
  /// only the level is unknown, the scale still holds for differences.
  std::optional<double> weight = 1;
};

/// The calibration of each channel.
class Calibrations {
 public:
  Calibrations() = default;
  Calibrations(std::vector<Calibration> each) : each_(std::move(each)) {
    if (std::ranges::count(each_, each_[0]) == std::ssize(each_)) each_.resize(1);
  }
  static Calibrations unknown() { return {{Calibration{.weight = std::nullopt}}}; }
  bool operator==(const Calibrations&) const = default;

  /// The size is 1 if all channels have the same calibration.
  int size() const { return static_cast<int>(each_.size()); }
  const Calibration& operator[](int channel) const { return each_.begin()[std::min(channel, size() - 1)]; }
  template <class Change>
  Calibrations changed(const Change& change) const {
    std::vector<Calibration> each = each_;
    std::ranges::for_each(each, change);
    return each;
  }

 private:
  std::vector<Calibration> each_ = std::vector<Calibration>(1);
};

/// An axis along which the pages of a file lie.
struct StackAxis {
  char letter;  // Z, T, C, or I for pages of no stated meaning
  std::int64_t length;
};
/// The axis that varies slowest comes first.
using StackAxes = std::vector<StackAxis>;

inline std::int64_t count_pages(const StackAxes& axes) {
  std::int64_t pages = 1;
  for (const StackAxis& axis : axes) pages *= axis.length;
  return pages;
}

/// How a microscope has sampled its specimen, as far as the file says. A step of 0 is not known.
struct Sampling {
  std::array<double, 3> sides{};  // of the file's voxels, in x, y and z
  std::string unit;               // of the sides, by its symbol, such as um
  double time_step = 0;
  std::string time_unit;
  std::vector<std::string> channel_names;
  std::map<std::size_t, std::uint32_t> channel_colors;  // as 0xRRGGBB, for those that state one
};

/// How closely some samples follow the samples that they were made from.
enum class Fidelity : std::uint8_t {
  identical,
  moved,     // each is an original sample in a new place, as after a crop
  picked,    // each is one of the original samples, chosen by its value or its place
  bounded,   // each lies between the least and the greatest of the original samples
  computed,  // nothing is known of them
};

/// What the samples of an image stand for. A decoder states it, each filter's Effect changes it, and an
/// encoder writes what is then true.
struct Meaning {
  /// A picture holds light, to be looked at. Classes are numbers that name things, such as the indices of a
  /// palette. Labels number objects, and 0 is their background. Flags mark the quality of another image, and
  /// only follow its geometry.
  enum class Kind : std::uint8_t { picture, measurement, classes, labels, flags };

  Kind kind = Kind::picture;
  Calibrations calibrations;

  /// The level that a format for viewing must show as white, if the file declares one, as 4095 for 12 bits.
  std::optional<double> white;
  /// The level that filters take for white, if it is not that of the sample type. It is set for 12-bit
  /// numbers, and for floats that hold the levels of an integer image.
  std::optional<double> full_scale;
  std::optional<SampleType> converted_from;  // the file's type, once `u8`, `u16` or `f32` has changed it
  bool is_unscaled = false;                  // the file's scale and offset have been applied
  bool needs_floats = false;                 // integers would lose its fractions or its sign
  bool has_own_transparency = true;          // a pixel is transparent only if one near it in the file is
  bool is_mask = false;                      // every sample is 0 or 1
  bool zero_is_white = false;                // viewers show low numbers as white
  bool is_labelled_by_slice = false;         // the same label is another object in another slice
  /// Set for new labels, and if the filters only pick among a file's numbers that f32 would round
  /// (core/plan/ranked.h).
  std::optional<WideNumbers> wide;

  Fidelity fidelity = Fidelity::identical;  // to the file's samples
  bool is_bilevel = false;                  // every sample is known to be black or white
  bool is_remixed = false;                  // the channels are not the file's, even if they are as many

  bool is_premultiplied = false;  // colour is weighted by alpha already
  ColorSpace color_space;

  StackAxes axes;              // of the series of pages that the image belongs to
  std::size_t slice_axis = 0;  // the one of those axes that filters reach across
  int depth = 1;               // the number of slices along that axis

  /// Whether the file states that the slices are a volume, and not merely pages.
  bool is_volume() const { return depth > 1 && !axes.empty() && axes[slice_axis].letter == 'Z'; }

  /// The level that filters take for white in samples of this type.
  double white_level(SampleType type) const { return full_scale.value_or(white_of(type)); }

  /// Follows a multiplication of the samples by `to / from`.
  void rescale(double from, double to) {
    calibrations =
        calibrations.changed([&](Calibration& channel) { channel.scale = channel.scale * from / to; });
    if (white) white = *white * to / from;
    if (full_scale) full_scale = *full_scale * to / from;
  }

  Placement placement;
  MapGrid grid;
  Sampling sampling;

  /// Whether the samples are a picture's linear light, in which values above 1 are highlights.
  bool is_light() const { return kind == Kind::picture && color_space.is_linear; }
};

}  // namespace imgfilt
