#pragma once

#include <array>

#include "tests/support/images.h"

namespace imgfilt::test {

struct JpegLayout {
  PixelFormat format;
  std::array<int, 2> sampling;
};

/// Those that are coded without libjpeg.
inline constexpr JpegLayout kUsualJpegLayouts[] = {
    {{SampleType::u8, Color::gray}, {1, 1}}, {kRgb, {1, 1}}, {kRgb, {2, 1}}, {kRgb, {2, 2}}};

}  // namespace imgfilt::test
