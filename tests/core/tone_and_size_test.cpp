// Thresholds, tone curves, cropping and resizing against their definitions.

#include <numbers>
#include <numeric>

#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/filters/catalogue.h"
#include "tests/core/exact.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

Image toned(const std::vector<std::string>& filters, const Image& image,
            const FilterSettings& settings = {}) {
  return apply(reference_backend(), filters, image, settings);
}

Samples toned(const std::string& filter, const Shape& shape, const Samples& samples) {
  return samples_of(toned({filter}, make_image(shape, samples)).band());
}

Real kernel_at(std::string_view kernel, Real x) {
  const auto sinc = [](Real t) {
    return t == 0 ? 1 : std::sin(std::numbers::pi * t) / (std::numbers::pi * t);
  };
  const Real d = std::fabs(x);
  if (kernel == "box") return x > -0.5 && x <= 0.5 ? 1 : 0;
  if (kernel == "linear") return std::max<Real>(1 - d, 0);
  if (kernel == "lanczos") return d < 3 ? sinc(x) * sinc(x / 3) : 0;
  return d < 1 ? 1.5 * d * d * d - 2.5 * d * d + 1 : d < 2 ? -0.5 * d * d * d + 2.5 * d * d - 4 * d + 2 : 0;
}

Exact resized(const Exact& image, int width, int height, std::string_view kernel) {
  const auto weight = [&](int from, int to, int from_size, int to_size) -> Real {
    const Real scale = Real(from_size) / to_size;
    if (kernel == "nearest") return from == (2 * to + 1) * from_size / (2 * to_size) ? 1 : 0;
    return kernel_at(kernel, (from + 0.5L - (to + 0.5L) * scale) / std::max<Real>(scale, 1));
  };
  return generate({width, height, image.shape.format}, [&](int x, int y, int c) {
    Real sum = 0;
    Real total = 0;
    for (int row = 0; row < image.shape.height; ++row) {
      for (int column = 0; column < image.shape.width; ++column) {
        const Real share =
            weight(column, x, image.shape.width, width) * weight(row, y, image.shape.height, height);
        sum += share * at(image, column, row, c);
        total += share;
      }
    }
    return sum / total;
  });
}

}  // namespace

TEST_CASE("resize gives its defined values with every kernel, shrinking and enlarging") {
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({19, 13, {type, Color::rgb}}, Content::noise, 1);
    for (const char* kernel : {"lanczos", "cubic", "linear", "box", "nearest"}) {
      for (const auto& [width, height] : {std::pair{7, 5}, {1, 1}, {23, 3}, {19, 17}}) {
        const std::string filter = fmt::format("resize:{}x{}:exact:kernel={}", width, height, kernel);
        CAPTURE(filter, type);
        const Exact truth = resized(exact_copy(image.band()), width, height, kernel);
        CHECK(errors_of(toned({filter}, image).band(), truth).largest < (is_integer(type) ? 0.6 : 1e-6));
      }
    }
  }
}

TEST_CASE("resize fits its box, and rounds the sides to the nearest") {
  const auto size = [](const char* filter) {
    const Shape shape = make_graph({filter}, {}, gray(600, 401)).output();
    return std::pair(shape.width, shape.height);
  };
  CHECK(size("resize:300x300") == std::pair(300, 201));
  CHECK(size("resize:x100") == std::pair(150, 100));
  CHECK(size("resize:1200x") == std::pair(1200, 802));
  CHECK(size("resize:1200x1200:shrink") == std::pair(600, 401));
  CHECK(size("resize:30x900:shrink:exact") == std::pair(30, 401));
  CHECK(size("resize:0.01%") == std::pair(1, 1));
  CHECK_THROWS_WITH(size("resize:1e9%"), ContainsSubstring("the limit is"));
  for (const char* wrong : {"resize", "resize:800", "resize:x", "resize:0x5", "resize:-5%",
                            "resize:5x5:fancy", "crop", "crop:5x", "crop:5x5+1", "crop:5x5-1+0"})
    CHECK_THROWS_AS(parse_filter(wrong), UsageError);
}

TEST_CASE("resize keeps flat areas flat at any ratio, and weights colour by alpha") {
  for (const SampleType type : kFileTypes) {
    const Image flat = make_image(gray(3, 30000, type), {is_integer(type) ? 201 : 0.7});
    const double level = samples_of(flat.band())[0];
    CHECK(samples_of(toned({"resize:2x1:exact"}, flat).band()) == Samples{level, level});
  }
  CHECK(toned("resize:1x1:exact", {2, 1, {SampleType::u8, Color::rgba}}, {255, 0, 0, 254, 0, 255, 0, 0}) ==
        Samples{255, 0, 0, 127});
}

TEST_CASE("crop takes its rectangle, and refuses one that leaves the image") {
  CHECK(toned("crop:2x1+1+1", gray(3, 2), {1, 2, 3, 4, 5, 6}) == Samples{5, 6});
  CHECK(toned("crop:1x2", gray(3, 2), {1, 2, 3, 4, 5, 6}) == Samples{1, 4});
  CHECK_THROWS_WITH(toned("crop:2x1+2+1", gray(3, 2), {0}),
                    ContainsSubstring("leaves the image, which is 3x2"));
}

TEST_CASE("sauvola marks what lies above its threshold") {
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({30, 20, {type, Color::rgb}}, Content::noise, 2);
    const Exact exact = exact_copy(image.band());
    const Exact result = exact_copy(toned({"sauvola:7x5:0.3"}, image).band());
    const Exact wrong = generate(image.shape(), [&](int x, int y, int c) -> Real {
      Real mean = 0;
      Real square = 0;
      for (int cell = 0; cell < 35; ++cell) {
        const Real sample = at(exact, x + cell % 7 - 3, y + cell / 7 - 2, c, Border::replicate);
        mean += sample / 35;
        square += sample * sample / 35;
      }
      const Real above =
          at(exact, x, y, c) - mean * (1 + 0.3L * (2 * std::sqrt(square - mean * mean) / white(exact) - 1));
      return std::fabs(above) > 1e-5 * white(exact) && at(result, x, y, c) != (above > 0 ? white(exact) : 0)
                 ? 1
                 : 0;
    });
    CHECK(std::ranges::count(wrong.samples, 1) == 0);
  }
}

TEST_CASE("otsu parts each channel, and floats of any range") {
  CHECK(toned("otsu", {4, 1, {SampleType::u8, Color::gray_band}}, {1, 200, 2, 100, 9, 210, 8, 90}) ==
        Samples{0, 255, 0, 0, 255, 255, 255, 0});
  CHECK(toned("otsu", gray(3, 1), {10, 20, 30}) == Samples{0, 255, 255});  // the lower of two equal levels
  for (const double unit : {1e-7, 0.1, 5000.0})
    CHECK(toned("otsu", gray(6, 1, SampleType::f32), {unit, 2 * unit, NAN, 8 * unit, 9 * unit, INFINITY}) ==
          Samples{0, 0, 0, 1, 1, 1});
}

TEST_CASE("stretch maps the exact percentiles of all colour samples") {
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({40, 30, {type, Color::rgb}}, Content::smooth, 3);
    Samples sorted = samples_of(image.band());
    std::ranges::sort(sorted);
    const Real low = sorted[72];
    const Real high = sorted[3492];
    const Exact exact = exact_copy(image.band());
    const Errors errors =
        errors_of(toned({"stretch:2:97"}, image).band(), generate(image.shape(), [&](int x, int y, int c) {
                    return (at(exact, x, y, c) - low) * white(exact) / (high - low);
                  }));
    CHECK(errors.largest < (is_integer(type) ? 0.501 : 1e-7));
    CHECK(errors.misrounded == 0);
  }
  CHECK(toned("stretch:0:100", {3, 1, {SampleType::u8, Color::gray_alpha}}, {10, 1, 20, 99, 5, 0}) ==
        Samples{0, 1, 255, 99, 0, 0});
  CHECK(toned("stretch", gray(2, 1), {7, 7}) == Samples{7, 7});
}

TEST_CASE("clahe equalises the luma of colours, and keeps their hue and alpha") {
  const Image image =
      toned({"=r, g, b, max(a, 1)"}, make_image({48, 40, {SampleType::u8, Color::rgba}}, Content::smooth, 1));
  const Image result = toned({"clahe:2:4"}, image);
  const Exact luma = exact_copy(toned({"gray", "clahe:2:4"}, image).band());
  CHECK(errors_of(toned({"gray"}, result).band(), luma).largest <= 1);
  const Samples before = samples_of(image.band());
  const Samples after = samples_of(result.band());
  for (std::size_t i = 0; i < before.size(); i += 4) {
    // The differences between channels shrink together, if at all.
    const double cross = (before[i] - before[i + 1]) * (after[i + 2] - after[i + 1]) -
                         (before[i + 2] - before[i + 1]) * (after[i] - after[i + 1]);
    REQUIRE(std::fabs(cross) <=
            std::fabs(before[i] - before[i + 1]) + std::fabs(before[i + 2] - before[i + 1]));
  }
}

TEST_CASE("linear follows the sRGB curve, and srgb brings every level back") {
  CHECK(std::fabs(toned("linear", gray(1, 1), {128})[0] - 0.2158605) < 2e-7);
  CHECK(toned("linear", {1, 1, {SampleType::u8, Color::gray_alpha}}, {255, 51}) == Samples{1, 0.2F});
  Samples levels(65536);
  std::iota(levels.begin(), levels.end(), 0);
  const Image all = make_image(gray(256, 256, SampleType::u16), levels);
  // The kernel between them keeps the two from cancelling.
  CHECK_FALSE(first_difference(all.band(), toned({"linear", "1", "srgb"}, all).band()));
  const Image floats = make_image(gray(9, 9, SampleType::f32), Content::noise, 1);
  CHECK_FALSE(first_difference(floats.band(), toned({"linear", "srgb"}, floats).band()));
}

}  // namespace imgfilt::test
