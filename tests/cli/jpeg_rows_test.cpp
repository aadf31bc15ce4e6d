#include <algorithm>
#include <array>

#include "core/formats/jpeg/kernels/ycc.h"
#include "core/formats/jpeg/library.h"
#include "tests/cli/support/files.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"
#include "tests/support/instruction_sets.h"

namespace imgfilt::test {
namespace {

TEST_CASE("JPEG rows compress to libjpeg's own bytes, at every edge of a vector and a unit") {
  using Sampling = std::array<int, 2>;
  for (const InstructionSet& set : instruction_sets()) {
    set.select();
    for (const Sampling sampling : {Sampling{1, 1}, {2, 1}, {2, 2}, {1, 2}, {4, 1}}) {
      for (const int width : {1, 2, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130}) {
        for (const int height : {1, 2, 7, 10, 16, 17, 34}) {
          CAPTURE(set.name, sampling, width, height);
          const Image image = make_image({width, height, kRgb}, Content::noise, width + height);
          REQUIRE((make_jpeg(image, {100, sampling}, compress_rows) == make_jpeg(image, {100, sampling})));
        }
      }
    }
  }
  instruction_sets().front().select();
}

TEST_CASE("every colour gets JFIF's luma and chroma") {
  constexpr int kLevels = 256;
  std::uint8_t rgb[kLevels][3];
  std::uint8_t planes[3][kLevels];
  const YccRows rows{.rgb = {rgb[0]}, .luma = {planes[0]}, .blue = planes[1], .red = planes[2]};
  int wrong = 0;
  for (int color = 0; color < kLevels * kLevels; ++color) {
    const int r = color / kLevels;
    const int g = color % kLevels;
    for (int b = 0; b < kLevels; ++b) std::ranges::copy(std::array{r, g, b}, rgb[b]);
    convert_to_ycc(rows, kLevels, 1, 1);
    for (int b = 0; b < kLevels; ++b) {
      wrong += planes[0][b] != (19595 * r + 38470 * g + 7471 * b + 32768) >> 16 ||
               planes[1][b] != 128 + ((-11059 * r - 21709 * g + 32768 * b + 32767) >> 16) ||
               planes[2][b] != 128 + ((32768 * r - 27439 * g - 5329 * b + 32767) >> 16);
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace imgfilt::test
