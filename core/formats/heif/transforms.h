#pragma once

#include <array>
#include <cmath>

#include "core/base/band.h"
#include "core/base/error.h"

// The crop, turn and mirror that an AVIF or HEIC file asks for.
namespace imgfilt {

/// The width, the height and the offsets from the centre of a `clap` box, each as a fraction.
using CleanAperture = std::array<std::uint32_t, 8>;

inline Region area_within(const CleanAperture& aperture, Size image) {
  const auto ratio = [&](std::size_t index) {
    return static_cast<std::int32_t>(aperture[2 * index]) / static_cast<double>(aperture[2 * index + 1]);
  };
  const auto span = [](int side, double size, double offset) {
    const double begin = std::floor((side - size) / 2 + offset);
    if (!(size >= 1 && begin >= 0 && begin + size <= side))
      throw RunError("the file is damaged: its crop leaves the image");
    return Span{0, static_cast<int>(size)}.moved(static_cast<int>(begin));
  };
  return {span(image.width, ratio(0), ratio(2)), span(image.height, ratio(1), ratio(3))};
}

/// The EXIF orientation for some quarter turns to the left, which a mirroring follows. That is 0 for none, 1
/// for top to bottom, and 2 for left to right.
inline int orientation_after(int turns, int mirror) {
  constexpr int kOrientations[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
  return kOrientations[turns][mirror];
}

}  // namespace imgfilt
