#include "core/formats/tiff/layout.h"

#include <cmath>

namespace imgfilt {
namespace {

/// Inverts the function that CIE 1976 applies to X, Y and Z: a cube root with a linear segment near 0.
double relative_light(double root) {
  constexpr double kKnee = 6.0 / 29;
  return root > kKnee ? root * root * root : 3 * kKnee * kKnee * (root - 4.0 / 29);
}

double srgb_encoded(double light) {
  return light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}

}  // namespace

void flip_lab_signs(std::byte* pixels, std::size_t width, PixelFormat format) {
  const std::size_t size = size_of(format.type);
  for (std::size_t x = 0; x < width; ++x, pixels += format.pixel_bytes()) {
    pixels[2 * size - 1] ^= std::byte{0x80};
    pixels[3 * size - 1] ^= std::byte{0x80};
  }
}

void lab_to_srgb(std::byte* pixels, std::size_t width, PixelFormat format, double lightest) {
  // This matrix converts XYZ under D50 to linear sRGB, with Bradford's chromatic adaptation.
  constexpr double kToRgb[3][3] = {{3.1338561, -1.6168667, -0.4906146},
                                   {-0.9787684, 1.9161415, 0.0334540},
                                   {0.0719453, -0.2289914, 1.4052427}};
  constexpr double kWhiteX = 0.96422;
  constexpr double kWhiteZ = 0.82521;
  with_file_sample_type(format.type, [&]<class Sample>(Sample) {
    constexpr double kUnit = (kWhite<Sample> + 1) / 256;
    auto* pixel = reinterpret_cast<Sample*>(pixels);
    for (std::size_t i = 0; i < width; ++i, pixel += format.channels()) {
      const double root = (100 * pixel[0] / (lightest * kWhite<Sample>)+16) / 116;
      const double x = kWhiteX * relative_light(root + (pixel[1] / kUnit - 128) / 500);
      const double y = relative_light(root);
      const double z = kWhiteZ * relative_light(root - (pixel[2] / kUnit - 128) / 200);
      for (int c = 0; c < 3; ++c)
        pixel[c] = to_sample<Sample>(kWhite<Sample> *
                                     srgb_encoded(kToRgb[c][0] * x + kToRgb[c][1] * y + kToRgb[c][2] * z));
    }
  });
}

}  // namespace imgfilt
