// Values worked out from the definitions, and mistakes that are common in such code. The reference takes
// these tests beside every subject.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backends/factories.h"
#include "tests/conformance/subjects.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Catch2 runs the test case again for each backend.
class OnEveryBackend {
 protected:
  void select(std::size_t index, const BackendSettings& settings = {.threads = 2}) {
    const Subject subject = index == 0 ? Subject{"scalar", make_scalar_backend} : subjects()[index - 1];
    backend_ = subject.make(settings);
    name_ = subject.name;
  }

  Samples filtered(const std::vector<std::string>& filters, const Shape& shape, const Samples& samples,
                   const FilterSettings& settings = {}) {
    return samples_of(apply(*backend_, filters, make_image(shape, samples), settings).band());
  }

  bool stays_flat(const std::string& filter, const Shape& shape, const Samples& pixel) {
    return filtered({filter}, shape, pixel) == samples_of(make_image(shape, pixel).band());
  }

  Statistic maximum(const Shape& shape, const Samples& samples) {
    return maximum_of(*backend_, make_image(shape, samples).band());
  }

  std::unique_ptr<Backend> backend_;
  std::string name_;
};

#define ON_EVERY_BACKEND(...)                                                                \
  select(GENERATE(range(std::size_t{0}, subjects().size() + 1)) __VA_OPT__(, ) __VA_ARGS__); \
  INFO(name_)

constexpr Shape rgba(int width, int height, SampleType type = SampleType::u8) {
  return {width, height, {type, Color::rgba}};
}

}  // namespace

TEST_CASE_METHOD(OnEveryBackend, "the named kernels") {
  ON_EVERY_BACKEND();
  const Samples image = {90, 80, 70, 60, 50, 40, 30, 20, 10};
  CHECK(filtered({"emboss"}, gray(3, 3), image) == Samples{0, 0, 40, 10, 80, 110, 40, 70, 60});
  CHECK(filtered({"sharpen"}, gray(3, 3), image) == Samples{130, 110, 90, 70, 50, 30, 10, 0, 0});
  CHECK(filtered({"laplacian"}, gray(3, 3, SampleType::f32), image) ==
        Samples{-40, -30, -20, -10, 0, 10, 20, 30, 40});
}

TEST_CASE_METHOD(OnEveryBackend, "a kernel is applied as written, and --flip turns it") {
  ON_EVERY_BACKEND();
  const Samples impulse = {0, 0, 0, 0, 1, 0, 0, 0, 0};
  CHECK(filtered({"1 2 3; 4 5 6; 7 8 9"}, gray(3, 3), impulse) == Samples{9, 8, 7, 6, 5, 4, 3, 2, 1});
  CHECK(filtered({"1 2 3; 4 5 6; 7 8 9"}, gray(3, 3), impulse, {.flip = true}) ==
        Samples{1, 2, 3, 4, 5, 6, 7, 8, 9});
  CHECK(filtered({"1 2"}, gray(3, 1), {0, 1, 0}) == Samples{0, 2, 1});
  CHECK(filtered({"1 2"}, gray(3, 1), {0, 1, 0}, {.flip = true}) == Samples{1, 2, 0});
  CHECK(filtered({"2x1: 1 2"}, gray(3, 1), {0, 1, 0}) == Samples{2, 1, 0});
}

TEST_CASE_METHOD(OnEveryBackend, "a row's last pixel does not see the next row's first") {
  ON_EVERY_BACKEND();
  Samples image(128, 0);
  image[64] = 200;
  CHECK(filtered({"0 0 1"}, gray(64, 2), image) == Samples(128, 0));
}

TEST_CASE_METHOD(OnEveryBackend, "channels do not mix") {
  ON_EVERY_BACKEND();
  for (const char* filter : {"sharpen", "gaussian:2", "box:15", "median:5", "median:11", "dilate:15"}) {
    CHECK(stays_flat(filter, {43, 3, {SampleType::u8, Color::rgb}}, {10, 120, 250}));
  }
}

TEST_CASE_METHOD(OnEveryBackend, "each border, with a kernel larger than the image") {
  ON_EVERY_BACKEND();
  const auto five_left = [&](Border border, const Shape& shape, const char* kernel) {
    return filtered({kernel}, shape, {1, 2, 3}, {.border = border});
  };
  for (const auto& [shape, kernel] :
       {std::pair{gray(3, 1), "6x1+5+0: 1 0 0 0 0 0"}, {gray(1, 3), "1x6+0+5: 1 0 0 0 0 0"}}) {
    CHECK(five_left(Border::replicate, shape, kernel) == Samples{1, 1, 1});
    CHECK(five_left(Border::zero, shape, kernel) == Samples{0, 0, 0});
    CHECK(five_left(Border::reflect, shape, kernel) == Samples{2, 3, 3});
    CHECK(five_left(Border::reflect101, shape, kernel) == Samples{2, 1, 2});
    CHECK(five_left(Border::wrap, shape, kernel) == Samples{2, 3, 1});
  }
  for (const Border border : {Border::reflect, Border::reflect101, Border::wrap}) {
    CHECK(filtered({"gaussian:3"}, gray(1, 1), {77}, {.border = border}) == Samples{77});
  }
}

TEST_CASE_METHOD(OnEveryBackend, "ties go up for fractions, and to even for short decimals") {
  ON_EVERY_BACKEND();
  CHECK(filtered({"1/2"}, gray(4, 1), {1, 3, 5, 255}) == Samples{1, 2, 3, 128});
  CHECK(filtered({"0.5"}, gray(4, 1), {1, 3, 5, 255}) == Samples{0, 2, 2, 128});
  CHECK(filtered({"-1/2"}, gray(2, 1), {1, 3}, {.range = RangeMode::shift}) == Samples{128, 127});
}

TEST_CASE_METHOD(OnEveryBackend, "a blur leaves a flat image exactly flat") {
  ON_EVERY_BACKEND();
  for (const SampleType type : kFileTypes) {
    const double white = white_of(type);
    for (const char* filter :
         {"gaussian:0.1", "gaussian:1", "gaussian:7.3", "box:7", "unsharp:2:50", "0.1 0.2 0.7"}) {
      INFO(filter << " " << name_of(type));
      CHECK(stays_flat(filter, gray(9, 5, type), {white}));
      CHECK(stays_flat(filter, rgba(9, 5, type), {0.3 * white, 0.7 * white, white, 0.1 * white}));
      CHECK(stays_flat(filter, rgba(9, 5, type), {0.3 * white, 0.7 * white, white, 0}));
    }
    CHECK(stays_flat("gaussian:250", gray(64, 64, type), {0.777 * white}));
  }
}

TEST_CASE_METHOD(OnEveryBackend, "a Gaussian of sigma 0.1 changes nothing") {
  ON_EVERY_BACKEND();
  const Samples image = {0, 255, 3, 200, 17, 90};
  CHECK(filtered({"gaussian:0.1"}, gray(3, 2), image) == image);
  CHECK(filtered({"gaussian:0.1"}, gray(3, 2, SampleType::u16), image) == image);
}

TEST_CASE_METHOD(OnEveryBackend, "opaque red beside transparent green blurs to pure red") {
  ON_EVERY_BACKEND();
  for (const SampleType type : kFileTypes) {
    for (const char* filter : {"gaussian:1", "box:3", "box:5", "1 2 1 / 4", "0.3 0.4 0.3"}) {
      const double white = white_of(type);
      Samples row;
      for (int x = 0; x < 12; ++x)
        row.insert(row.end(), {x < 6 ? white : 0, x < 6 ? 0 : white, 0, x < 6 ? white : 0});
      const Samples blurred = filtered({filter}, rgba(12, 1, type), row);
      INFO(filter << " " << name_of(type));
      CHECK(blurred[6 * 4 + 3] > 0);
      for (auto pixel = blurred.begin(); pixel != blurred.end(); pixel += 4) {
        if (pixel[3] > 0) CHECK(Samples(pixel, pixel + 3) == Samples{white, 0, 0});
      }
    }
  }
}

TEST_CASE_METHOD(OnEveryBackend, "edge filters keep alpha unless told otherwise") {
  ON_EVERY_BACKEND();
  for (const char* filter : {"laplacian", "sobel", "scharr:x", "-1 -1 -1; -1 8 -1; -1 -1 -1"}) {
    CHECK(filtered({filter}, rgba(1, 1), {9, 8, 7, 255}) == Samples{0, 0, 0, 255});
    CHECK(filtered({filter}, rgba(1, 1), {9, 8, 7, 255}, {.alpha = AlphaMode::plain}) == Samples{0, 0, 0, 0});
  }
  const Shape pair{2, 1, {SampleType::u8, Color::gray_alpha}};
  CHECK(filtered({"box:3"}, pair, {30, 255, 90, 0}, {.alpha = AlphaMode::keep}) == Samples{50, 255, 70, 0});
  CHECK(filtered({"box:3"}, pair, {30, 255, 90, 0}, {.alpha = AlphaMode::plain}) == Samples{50, 170, 70, 85});
  CHECK(filtered({"box:3"}, pair, {30, 200, 90, 100}) == Samples{42, 167, 60, 133});
}

TEST_CASE_METHOD(OnEveryBackend, "a median leaves flat images alone, corners included") {
  ON_EVERY_BACKEND();
  CHECK(stays_flat("median:5", gray(11, 11), {140}));
  CHECK(stays_flat("median:7", gray(11, 11), {0}));
  CHECK(stays_flat("median:21", gray(11, 11), {255}));
  CHECK(filtered({"median:3"}, gray(5, 1), {1, 9, 2, 8, 3}) == Samples{1, 2, 8, 3, 3});
}

TEST_CASE_METHOD(OnEveryBackend, "morphology") {
  ON_EVERY_BACKEND();
  const Samples row = {5, 5, 9, 5, 5, 5, 1, 5, 5};
  CHECK(filtered({"erode"}, gray(9, 1), row) == Samples{5, 5, 5, 5, 5, 1, 1, 1, 5});
  CHECK(filtered({"dilate"}, gray(9, 1), row) == Samples{5, 9, 9, 9, 5, 5, 5, 5, 5});
  CHECK(filtered({"open"}, gray(9, 1), row) == Samples{5, 5, 5, 5, 5, 5, 1, 5, 5});
  CHECK(filtered({"close"}, gray(9, 1), row) == Samples{5, 5, 9, 5, 5, 5, 5, 5, 5});
}

TEST_CASE_METHOD(OnEveryBackend, "a NaN reaches only the windows that hold it, in one form") {
  ON_EVERY_BACKEND();
  Samples image(15 * 15, 0.5);
  image[7 * 15 + 7] = -kNan;
  for (const auto& [filter, reached] :
       {std::pair{"box:3", 9}, {"box:11", 121}, {"gaussian:0.5", 25}, {"dilate:3", 9}}) {
    const Image result = apply(*backend_, {filter}, make_image(gray(15, 15, SampleType::f32), image));
    int canonical = 0;
    for (int y = 0; y < 15; ++y)
      canonical += static_cast<int>(std::count(result.band().row<std::uint32_t>(y),
                                               result.band().row<std::uint32_t>(y) + 15, 0x7FC00000U));
    CHECK(canonical == reached);
    CHECK(std::ranges::count(samples_of(result.band()), 0.5) == 15 * 15 - reached);
  }
}

TEST_CASE_METHOD(OnEveryBackend, "gradients and ranges") {
  ON_EVERY_BACKEND();
  const Samples rising = {0, 0, 10, 10};
  const Samples falling = {10, 10, 0, 0};
  CHECK(filtered({"sobel:x"}, gray(4, 1), rising) == Samples{0, 40, 40, 0});
  CHECK(filtered({"sobel:x"}, gray(4, 1), falling) == Samples{0, 0, 0, 0});
  CHECK(filtered({"sobel:x"}, gray(4, 1), falling, {.range = RangeMode::abs}) == Samples{0, 40, 40, 0});
  CHECK(filtered({"sobel:x"}, gray(4, 1), falling, {.range = RangeMode::shift}) == Samples{128, 88, 88, 128});
  CHECK(filtered({"scharr:y"}, gray(1, 4), rising) == Samples{0, 160, 160, 0});
  CHECK(filtered({"prewitt"}, gray(2, 2), {0, 0, 0, 10}) == Samples{14, 22, 22, 28});
  CHECK(filtered({"sobel:x"}, gray(4, 1), {200, 200, 0, 50}, {.range = RangeMode::fit}) ==
        Samples{0, 255, 191, 64});
}

TEST_CASE_METHOD(OnEveryBackend, "pointwise filters") {
  ON_EVERY_BACKEND();
  CHECK(filtered({"gray"}, rgba(2, 1), {255, 0, 0, 7, 10, 200, 30, 8}) == Samples{76, 7, 124, 8});
  CHECK(filtered({"gray"}, {2, 1, {SampleType::u8, Color::cmyk}}, {0, 0, 0, 55, 0, 255, 255, 0}) ==
        Samples{200, 76});
  CHECK(filtered({"invert"}, rgba(1, 1), {0, 100, 255, 9}) == Samples{255, 155, 0, 9});
  CHECK(filtered({"threshold:0.2"}, gray(3, 1), {50, 51, 52}) == Samples{0, 0, 255});
  CHECK(filtered({"threshold:-1"}, gray(1, 1), {0}) == Samples{255});
  CHECK(filtered({"u16"}, gray(3, 1), {0, 128, 255}) == Samples{0, 32896, 65535});
  CHECK(filtered({"u8"}, gray(4, 1, SampleType::u16), {128, 129, 32896, 65535}) == Samples{0, 1, 128, 255});
  CHECK(filtered({"f32"}, gray(2, 1), {51, 255}) == Samples{0.2F, 1});
  CHECK(filtered({"u8"}, gray(5, 1, SampleType::f32), {-1, 0.5, 7, kNan, kInfinity}) ==
        Samples{0, 128, 255, 0, 255});
  CHECK(filtered({"normalize"}, rgba(1, 1), {10, 50, 100, 200}) == Samples{26, 128, 255, 200});
  CHECK(filtered({"normalize"}, gray(2, 1, SampleType::f32), {-1, 49}) == Samples{-1.0F / 49, 1});
  CHECK(filtered({"normalize"}, gray(2, 1, SampleType::f32), {-3, -2}) == Samples{-3, -2});
}

TEST_CASE_METHOD(OnEveryBackend, "the maximum of negative data, NaN, infinities and zeros") {
  ON_EVERY_BACKEND();
  const Shape shape = gray(70, 3, SampleType::f32);
  CHECK(maximum(shape, {-5, -2, -9}).channels[0] == -2);
  CHECK(maximum(shape, {kNan, -7, -kNan}).channels[0] == -7);
  CHECK(maximum(shape, {kNan, -kInfinity}).channels[0] == -kInfinity);
  CHECK(maximum(shape, {kNan, kInfinity}).channels[0] == kInfinity);
  CHECK_FALSE(maximum(shape, {kNan}).channels[0].has_value());
  CHECK_FALSE(std::signbit(maximum(shape, {-0.0, 0.0, -0.0}).channels[0].value()));
  CHECK(std::signbit(maximum(shape, {-0.0, -1}).channels[0].value()));
  CHECK(maximum(gray(1, 1), {0}).channels[0] == 0);
  CHECK(maximum(rgba(9, 2), {1, 30, 2, 255}).of_color() == 30);
}

TEST_CASE_METHOD(OnEveryBackend, "the minimum of every sample type, NaN and zeros") {
  ON_EVERY_BACKEND();
  const auto minimum = [&](SampleType type, const Samples& samples) {
    return backend_->reduce(Statistic::Kind::minimum, make_image(gray(37, 3, type), samples).band())
        .of_color();
  };
  for (const SampleType type :
       {SampleType::u8, SampleType::u16, SampleType::i32, SampleType::f32, SampleType::f64})
    CHECK(minimum(type, {200, 3, 255}) == 3);
  CHECK(minimum(SampleType::f32, {kNan, -7, 2}) == -7);
  CHECK(std::signbit(minimum(SampleType::f32, {0.0, -0.0, 1}).value()));
  CHECK_FALSE(std::signbit(minimum(SampleType::f32, {0.0, 1}).value()));
  CHECK_FALSE(minimum(SampleType::f32, {kNan}).has_value());
}

TEST_CASE_METHOD(OnEveryBackend, "19 rows go into nine parts of 2 and one of 1") {
  ON_EVERY_BACKEND(BackendSettings{.threads = 2, .parts = 10});
  const std::vector<Span> parts =
      backend_->prepare(make_graph({"emboss"}, {}, gray(100, 19)))->split({0, 19});
  REQUIRE(parts.size() == 10);
  for (int part = 0; part < 10; ++part)
    CHECK(parts[static_cast<std::size_t>(part)] == Span{2 * part, std::min(2 * part + 2, 19)});
}

}  // namespace imgfilt::test
