#include <algorithm>
#include <array>

#include "core/formats/jpeg/kernels/ycc.h"
#include "core/formats/jpeg/scan_encoder.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/jpeg_layouts.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"
#include "tests/support/instruction_sets.h"

namespace imgfilt::test {
namespace {

/// Whether libjpeg codes the image to the same scan as ScanEncoder does.
bool has_scan_of_libjpeg(const Image& image, const JpegSettings& settings) {
  std::string scan;
  make_jpeg(image, settings, [&](jpeg_compress_struct& state, ConstBand rows) {
    REQUIRE(ScanEncoder::supports(state));
    ScanEncoder(state).encode(rows, scan);
  });
  const std::string whole = make_jpeg(image, settings);
  const std::size_t header = whole.find(marker_bytes(kStartOfScan)) + 2;
  return whole.substr(header + load_big(whole, header, 2)) == scan + marker_bytes(JPEG_EOI);
}

TEST_CASE("JPEG rows compress to libjpeg's own bytes, at every edge of a vector and a unit") {
  for (const InstructionSet& set : instruction_sets()) {
    set.select();
    for (const auto& [format, sampling] : kUsualJpegLayouts) {
      for (const int width : {1, 2, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130, 513, 1040}) {
        for (const int height : {1, 2, 7, 8, 10, 16, 17, 34}) {
          CAPTURE(set.name, format.channels(), sampling, width, height);
          REQUIRE(has_scan_of_libjpeg(make_image({width, height, format}, Content::noise, width + height),
                                      {100, sampling}));
        }
      }
    }
  }
  instruction_sets().front().select();
}

TEST_CASE("JPEG rows compress to libjpeg's own bytes at every quality") {
  // Black and white in runs of these lengths give the largest coefficients, and the longest runs of zeros.
  std::vector<Image> images;
  for (const int run : {1, 2, 4, 8}) {
    Samples samples(3 * run, 0);
    samples.resize(6 * run, 255);
    for (const int width : {48, 49}) images.push_back(make_image({width, 32, kRgb}, samples));
  }
  for (const Content content : {Content::noise, Content::extremes, Content::smooth})
    images.push_back(make_image({96, 48, kRgb}, content, 1));
  for (const InstructionSet& set : instruction_sets()) {
    set.select();
    for (int quality = 1; quality <= 100; ++quality) {
      for (const Image& image : images) {
        CAPTURE(set.name, quality, &image - images.data());
        REQUIRE(has_scan_of_libjpeg(image, {quality, {1 + quality % 2, 1 + quality % 2}}));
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
