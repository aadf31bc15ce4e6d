// The reference backend against the definitions, and the promises of docs/arithmetic.md.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/filters/catalogue.h"
#include "core/filters/kernel.h"
#include "core/filters/quantize.h"
#include "core/filters/wide_gaussian.h"
#include "tests/core/definitions.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr RangeMode kRanges[] = {RangeMode::clip, RangeMode::abs, RangeMode::shift, RangeMode::fit};
constexpr AlphaMode kAlphas[] = {AlphaMode::automatic, AlphaMode::weight, AlphaMode::keep, AlphaMode::plain};

struct Case {
  std::string text;
  Definition definition;
  double levels = 0;       // that an integer result may be off; 0: it is exact
  double float_steps = 1;  // how much more than one step's rounding a float result may be off
  bool needs_light =
      false;  // it divides by a blur, which negative samples could bring as near 0 as they like
};

const std::vector<Case>& cases() {
  using namespace define;
  const Weights disk = drawn("..#.. .###. ##### .###. ..#..");
  const Weights hook = drawn("##.# ..#.");
  const std::string stem = std::string(100, '.') + "#" + std::string(100, '.');
  static const std::vector<Case> all = {
      {"emboss", kernel({3, 3, {0, 1, 0, 1, 0, -1, 0, -1, 0}}, Border::zero)},
      {"sharpen", sharpen()},
      {"laplacian", kernel({3, 3, {0, 1, 0, 1, -4, 1, 0, 1, 0}})},
      {"sobel", gradient(1, 2)},
      {"scharr", gradient(3, 10)},
      {"prewitt", gradient(1, 1)},
      {"sobel:x", kernel({3, 3, {-1, 0, 1, -2, 0, 2, -1, 0, 1}})},
      {"scharr:y", kernel({3, 3, {-3, -10, -3, 0, 0, 0, 3, 10, 3}})},
      {"box", box(square(3, 3))},
      {"box:13", box(square(13, 13))},
      {"box:3x15", box(square(3, 15))},
      {"box:7x1", box(square(7, 1))},
      {"box:5:shape=disk", box(disk)},
      {"box:201x3:cross", box(drawn(stem + " " + std::string(201, '#') + " " + stem))},
      {"gaussian", gaussian(1, 1), 1},
      {"gaussian:2.6", gaussian(2.6L, 2.6L), 1},
      {"gaussian:0.7x1.5", gaussian(0.7L, 1.5), 1},
      {"gaussian:2x0", gaussian(2, 0), 1},
      {"dog", difference_of_gaussians(1, 2), 1, 20},
      {"dog:0:0.8", difference_of_gaussians(0, 0.8L), 1, 20},
      {"log:0.9", laplacian_of_gaussian(0.9L), 1, 20},
      {"flatten:1.5", flatten(1.5), 1, 1, true},
      {"deconvolve:0.8:3", deconvolve(0.8L, {}, 3), 1, 10, true},
      {"deconvolve:@1 4 2; 0 3 0:2", deconvolve(0, {3, 2, {1, 4, 2, 0, 3, 0}, 10}, 2), 1, 10, true},
      {"bilateral:1:0.4", bilateral(1, 0.4L), 1, 10},
      {"bilateral:1:0.25", bilateral(1, 0.25L), 1, 10},
      {"nlmeans:0.3:3:3", nlmeans(0.3L, 3, 3), 1, 10},
      {"guided:5x3:0.2", guided(square(5, 3), 0.2L), 1},
      {"stddev", deviation(square(3, 3)), 1},
      {"stddev:5:disk", deviation(disk), 1},
      {"unsharp", unsharp(1, 1, 0), 2},
      {"unsharp:1.5:2.5", unsharp(1.5, 2.5, 0), 3.5},
      {"median", ranks(square(3, 3), {50})},
      {"median:5", ranks(square(5, 5), {50})},
      {"median:shape=@1 1 0 1; 0 0 1 0", ranks(hook, {50})},
      {"percentile:30:7x5:disk", ranks(drawn("...#... .#####. ####### .#####. ...#..."), {30})},
      {"percentile:100", ranks(square(3, 3), {100})},
      {"outliers:5:0.25:cross", outliers(drawn("..#.. ..#.. ##### ..#.. ..#.."), 0.25)},
      {"erode", ranks(square(3, 3), {0})},
      {"erode:7x5:diamond", ranks(drawn("...#... ..###.. ####### ..###.. ...#..."), {0})},
      {"dilate:5", ranks(square(5, 5), {100})},
      {"dilate:shape=@1 1 0 1; 0 0 1 0", ranks(hook, {100})},
      {"open:5x1", ranks(square(5, 1), {0, 100})},
      {"close", ranks(square(3, 3), {100, 0})},
      {"close:shape=@1 1 0 1; 0 0 1 0", ranks(hook, {100, 0})},
      {"tophat:5:disk", difference(copy(), ranks(disk, {0, 100}))},
      {"blackhat:1x3", difference(ranks(square(1, 3), {100, 0}), copy())},
      {"morph-gradient", difference(ranks(square(3, 3), {100}), ranks(square(3, 3), {0}))},
      {"morph-gradient:5:disk", difference(ranks(disk, {100}), ranks(disk, {0}))},
      {"gamma", define::gamma(2.2L), 1},
      {"gamma:0.5", define::gamma(0.5), 1},
      {"normalize", normalize()},
      {"gray", define::gray()},
      {"invert", invert()},
      {"threshold", threshold(1, 2)},
      {"threshold:0.6", threshold(6, 10)},
      {"copy", copy()},
      {"u8", conversion(SampleType::u8)},
      {"u16", conversion(SampleType::u16)},
      {"f32", conversion(SampleType::f32)},
      {"1 2 1; 2 4 2; 1 2 1 / 16", kernel({3, 3, {1, 2, 1, 2, 4, 2, 1, 2, 1}, 16})},
      {"1/2 -1/3; 1/5 1/7", kernel({2, 2, {105, -70, 42, 30}, 210})},
      {"3x2+2+0: 1 2 -3 4 5 -6 / -4", kernel({3, 2, {1, 2, -3, 4, 5, -6}, -4, 0, 2, 0})},
      {"900000001 -899999998 / 7", kernel({2, 1, {900000001, -899999998}, 7})},
      {"1 2 -2 1; 3 6 -6 3; 2 4 -4 2; 1 2 -2 1 / sum",
       kernel({4, 4, {1, 2, -2, 1, 3, 6, -6, 3, 2, 4, -4, 2, 1, 2, -2, 1}, 14})},
      {"0.25 0.5 0.25", kernel({3, 1, {1, 2, 1}, 4}), 1},
      {"0.2740686; 0.4518628; 0.2740686", kernel({1, 3, {2740686, 4518628, 2740686}, 1e7}), 1},
      {"-0.70710678118654757 1.4142135623730951 -0.3",
       kernel({3, 1, {-0.70710678118654757L, 1.4142135623730951L, -0.3L}}), 1},
  };
  return all;
}

Image filtered(const std::vector<std::string>& filters, const Image& image,
               const FilterSettings& settings = {}) {
  return apply(reference_backend(), filters, image, settings);
}

Samples filtered(const std::string& filter, const Shape& shape, const Samples& samples,
                 const FilterSettings& settings = {}) {
  return samples_of(filtered({filter}, make_image(shape, samples), settings).band());
}

Errors errors_of(const Case& tried, const Image& image, const FilterSettings& settings = {}) {
  return errors_of(filtered({tried.text}, image, settings).band(),
                   tried.definition(exact_copy(image.band()), settings));
}

std::string describe(PixelFormat format, const FilterSettings& settings) {
  return fmt::format("{} {}, border {}, range {}, alpha {}", name_of(format.type), name_of(format.color),
                     settings.border ? kBorderNames[static_cast<int>(*settings.border)] : "default",
                     kRangeNames[static_cast<int>(settings.range)],
                     kAlphaNames[static_cast<int>(settings.alpha)]);
}

void require_as_defined(const Case& tried, const Image& image, const FilterSettings& settings) {
  if (tried.needs_light && std::ranges::min(samples_of(image.band())) < 0)
    return require_as_defined(tried, filtered({"1"}, image, {{}, RangeMode::abs, AlphaMode::plain}),
                              settings);
  // The definitions of statistics and of windows know no transparency. tests/readers/defaults_test.py covers
  // that.
  if ((tried.text.starts_with("flatten") || tried.text == "normalize" ||
       make_graph({tried.text}, settings, image.shape()).has<MarkVoids>()) &&
      image.shape().format.has_alpha() && std::ranges::count(samples_of(image.band()), 0) > 0)
    return require_as_defined(tried, filtered({"=v == 0 ? white : v"}, image, {.alpha = AlphaMode::plain}),
                              settings);
  const Errors errors = errors_of(tried, image, settings);
  const bool is_float = tried.text == "f32" ||
                        (!is_integer(image.shape().format.type) && tried.text != "u8" && tried.text != "u16");
  // Weighted colour that still has a range to go through is held in f32, which may tip a near tie.
  const bool exceeds_f32 =
      image.shape().format.has_alpha() && settings.range != RangeMode::clip &&
      std::ranges::any_of(make_graph({tried.text}, settings, image.shape()).nodes,
                          [](const Node& node) { return node.output.type == SampleType::f32; });
  // Weighted colour is the quotient of two sums, each with an error of its own.
  const double sums = image.shape().format.has_alpha() && settings.alpha != AlphaMode::plain ? 2 : 1;
  const double allowed = is_float ? 5e-7 * sums * errors.scale * std::max(tried.levels, tried.float_steps)
                                  : std::max(tried.levels, 0.52);
  INFO(tried.text << " on " << describe(image.shape().format, settings));
  REQUIRE(errors.largest < allowed);
  if (tried.levels == 0 && !exceeds_f32) REQUIRE(errors.misrounded == 0);
}

}  // namespace

TEST_CASE("every filter of the catalogue has a definition to be checked against") {
  std::set<std::string> defined{"canny", "clahe",  // OpenCV is their definition
                                                   // These are in tone_and_size_test.cpp.
                                "otsu", "sauvola", "stretch", "linear", "srgb", "crop", "resize",
                                // These are in tests/readers.
                                "hillshade", "slope", "aspect", "unscale", "project", "to-srgb", "pixelate",
                                "levels", "rgb", "pad", "trim", "rotate", "mirror", "deskew", "warp",
                                "overlay", "label", "watershed", "sieve", "largest", "fill-holes", "distance",
                                "majority", "fill-voids"};
  for (const Case& tried : cases()) defined.insert(tried.text.substr(0, tried.text.find(':')));
  for (const CatalogueEntry& entry : filter_catalogue()) CHECK(defined.contains(std::string(entry.name)));
}

TEST_CASE("every filter gives its defined values, in every format, border, range and alpha mode") {
  const SampleType type = GENERATE(from_range(std::begin(kFileTypes), std::end(kFileTypes)));
  const Color color = GENERATE(from_range(std::begin(kColors), std::end(kColors)));
  const Shape shape{5, 4, {type, color}};
  Samples samples = samples_of(make_image(shape, Content::noise, 1).band());
  // Floats leave black and white behind, and the first two pixels are transparent.
  for (double& sample : samples) sample = is_integer(type) ? sample : 3 * sample - 1;
  for (int pixel = 0; pixel < shape.pixels() && shape.format.has_alpha(); ++pixel) {
    double& alpha = samples[static_cast<std::size_t>((pixel + 1) * shape.format.channels() - 1)];
    alpha = pixel < 2 ? 0 : std::fabs(alpha);
  }
  const Image image = make_image(shape, samples);
  for (const Case& tried : cases()) {
    require_as_defined(tried, image, {});
    for (const Border border : kBorders) {
      for (const RangeMode range : kRanges) {
        for (const AlphaMode alpha : kAlphas) {
          if (shape.format.has_alpha() || alpha == AlphaMode::weight) {
            require_as_defined(tried, image, {border, range, alpha});
          }
        }
      }
    }
  }
}

TEST_CASE("every filter gives its defined values on black and white, down to one pixel") {
  for (const SampleType type : kFileTypes) {
    for (const auto& [width, height] : {std::pair{1, 1}, {1, 3}, {2, 1}, {9, 7}}) {
      const Image image = make_image({width, height, {type, Color::rgba}}, Content::extremes, 3);
      for (const Case& tried : cases()) {
        for (const Border border : kBorders) require_as_defined(tried, image, {border});
      }
    }
  }
}

TEST_CASE("a matrix's offset is added to the true value, before the range and the rounding") {
  const Weights weights{3, 1, {1, 2, 1}, 4, -100.25};
  const Filter filter = kernel_filter(parse_vips_matrix("3 1 4 -401/4\n1 2 1"), "matrix");
  for (const Color color : {Color::rgb, Color::rgba}) {
    for (const RangeMode range : {RangeMode::clip, RangeMode::abs, RangeMode::shift}) {
      const Image image = make_image({16, 4, {SampleType::u8, color}}, Content::noise, 4);
      Image result(image.shape());
      reference_backend()
          .prepare(build_graph({filter}, {.range = range}, image.shape()))
          ->filter(image.band(), result.band());
      INFO(describe(image.shape().format, {.range = range}));
      CHECK(errors_of(result.band(), define::kernel(weights)(exact_copy(image.band()), {.range = range}))
                .misrounded == 0);
    }
  }
}

TEST_CASE("Gaussians and decimal kernels are within a level, and unbiased") {
  using namespace define;
  const Case inexact[] = {
      {"gaussian:0.4", gaussian(0.4L, 0.4L)},
      {"gaussian:0.85", gaussian(0.85L, 0.85L)},
      {"gaussian:8.5", gaussian(8.5L, 8.5L)},
      {"gaussian:13.3", gaussian(13.3L, 13.3L)},
      {"gaussian:13.4", gaussian(13.4L, 13.4L)},
      {"gaussian:20x1", gaussian(20, 1)},
      {"0.5 0.5", kernel({2, 1, {1, 1}, 2})},
      {"0.25 0.5 0.25", kernel({3, 1, {1, 2, 1}, 4})},
      {"0.1 0.2 0.7", kernel({3, 1, {1, 2, 7}, 10})},
      {"0.05 0.9 0.05", kernel({3, 1, {1, 18, 1}, 20})},
      {"0.499999 0.500001", kernel({2, 1, {499999, 500001}, 1e6})},
      {"0.1065069 0.7869862 0.1065069", kernel({3, 1, {1065069, 7869862, 1065069}, 1e7})}};
  for (const SampleType type : {SampleType::u8, SampleType::u16}) {
    // Opaque pixels take the path that weights by alpha, and meet as many ties as those without.
    const Image plain = make_image(gray(96, 64, type), Content::noise, 5);
    Samples with_alpha;
    for (const double sample : samples_of(plain.band()))
      with_alpha.insert(with_alpha.end(), {sample, white_of(type)});
    const Image opaque = make_image({96, 64, {type, Color::gray_alpha}}, with_alpha);
    for (const Case& tried : inexact) {
      for (const Image* image : {&plain, &opaque}) {
        INFO(tried.text << " on " << describe(image->shape().format, {}));
        const Errors errors = errors_of(tried, *image);
        CHECK(errors.largest < 1);
        CHECK(std::fabs(errors.mean) * image->shape().format.channels() < 0.05);
      }
    }
  }
}

/// In levels, over both passes. The worst image for a pass is white wherever its weights are too large, which
/// is half of their error.
double worst_error_of_taps(const std::vector<double>& exact, const std::vector<double>& taps) {
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  const auto weight = [](const std::vector<double>& line, std::ptrdiff_t offset) {
    return std::abs(offset) <= std::ssize(line) / 2 ? line.begin()[std::ssize(line) / 2 + offset] : 0;
  };
  double error = 0;
  for (std::ptrdiff_t offset = -std::ssize(exact); offset <= std::ssize(exact); ++offset)
    error += std::fabs(weight(exact, offset) - weight(taps, offset) / sum);
  return 2 * (255 * error / 2);
}

TEST_CASE("no image puts either fixed-point Gaussian a level off, at any sigma") {
  double worst_exact = 0;
  double worst_rounded = 0;
  int most_bends = 0;
  for (int step = 0; step <= 1500; ++step) {
    const double sigma = limits::kSigma * std::pow(0.9944, step);
    const std::vector<double> side = gaussian_weights(sigma, static_cast<int>(std::ceil(3 * sigma)));
    const FixedGaussian fixed = fixed_point_gaussian(side, side);
    // Rounding the first pass's divisor scales white by under 0.004 levels.
    worst_exact = std::max(worst_exact,
                           worst_error_of_taps(mirrored(side), fixed.down) + 0.5 / fixed.fine_level + 0.004);
    int bends = 0;
    for (std::size_t i = 2; i < fixed.down.size(); ++i)
      bends += fixed.down[i - 2] + fixed.down[i] != 2 * fixed.down[i - 1] ? 1 : 0;
    most_bends = std::max(most_bends, sigma > 13.4 ? bends : 0);

    const std::vector<std::int16_t> weights = fixed_smooth_weights(side);
    if (weights.empty()) continue;
    std::vector<double> taps(weights.begin(), weights.end());
    taps[0] *= 2;
    REQUIRE(2 * std::accumulate(weights.begin(), weights.end(), 0) == 65536);
    // Each term of each pass is off by a quarter of a fine unit at most, and the halving between by a half.
    const double roundings = (0.5 * static_cast<double>(weights.size()) + 0.5) / FixedSmooth::kFineLevel;
    worst_rounded = std::max(worst_rounded, worst_error_of_taps(mirrored(side), mirrored(taps)) + roundings);
  }
  CHECK(worst_exact < 0.5);
  CHECK(most_bends < 100);
  CHECK((worst_rounded > 0 && worst_rounded < 0.5));
}

TEST_CASE("a wide Gaussian in floats has the defined weights to three millionths, and all are above 0") {
  for (double sigma = 14; sigma <= limits::kSigma; sigma += sigma < 45 ? 0.125 : 4.1) {
    for (const int deviations : {3, 4}) {
      const auto radius = static_cast<int>(std::ceil(deviations * sigma));
      const std::vector<double> exact = gaussian_weights(sigma, radius);
      const WideSmooth op = wide_gaussian(Axis::x, sigma, exact, false).value();
      double error = 0;
      float least = 1;
      for (int place = 0; place <= radius; ++place) {
        const float weight = op.at<float>([&](int dx, int /*dy*/) { return dx == place ? 1.0F : 0.0F; });
        error += std::fabs(weight - exact.begin()[place]) / (place == 0 ? 2 : 1);
        least = std::min(least, weight);
      }
      CAPTURE(sigma, deviations);
      REQUIRE(error < 3e-6);
      REQUIRE(least > 0);
      REQUIRE(op.halo().x == radius);
      REQUIRE(static_cast<double>(op.weights.size()) < 4.5 * std::sqrt(radius) + 3);
    }
  }
}

TEST_CASE("unsharp on u8 is within a level, on both sides of the amount at which its blur becomes finer") {
  for (const Content content : {Content::noise, Content::extremes, Content::smooth}) {
    const Image image = make_image(gray(60, 40), content, 8);
    for (const auto& [sigma, amount] :
         {std::pair{1.0, 0.0007}, {1, 0.8}, {1, 5}, {1, -5}, {1, 5.1}, {0.3, 10}, {6, 1}}) {
      const Case tried{fmt::format("unsharp:{}:{}", sigma, amount), define::unsharp(sigma, amount, 0)};
      INFO(tried.text);
      CHECK(errors_of(tried, image).largest < 1);
    }
  }
}

TEST_CASE("the widest Gaussians are within a level on u16") {
  const Image image = make_image({24, 2, {SampleType::u16, Color::gray_alpha}}, Content::extremes, 6);
  for (const AlphaMode alpha : {AlphaMode::weight, AlphaMode::plain}) {
    for (const int sigma : {40, 250}) {
      const Case tried{fmt::format("gaussian:{}", sigma), define::gaussian(sigma, sigma)};
      CHECK(errors_of(tried, image, {Border::reflect, RangeMode::clip, alpha}).largest < 1);
    }
  }
}

TEST_CASE("weights that sum to 1 leave every flat image as it is") {
  std::vector<std::string> filters = {"box:2001",
                                      "box:301:disk",
                                      "gaussian:3x0",
                                      "gaussian:0.5x20",
                                      "bilateral",
                                      "nlmeans:0.1:3:5",
                                      "unsharp:30:100",
                                      "0.333333333333333333 0.333333333333333333 0.333333333333333333",
                                      "-0.1234567 1.2469134 -0.1234567",
                                      "1/3 1/7 11/21"};
  for (int step = 0; step < 40; ++step)
    filters.push_back(fmt::format("gaussian:{}", limits::kSigma * std::pow(0.82, step)));
  for (const SampleType type : kFileTypes) {
    for (const Color color : {Color::cmyk, Color::rgba}) {
      for (const std::string& filter : filters) {
        for (std::uint64_t seed = 0; seed < 12; ++seed) {
          const Shape shape{1, 1, {type, color}};
          const Image pixel =
              seed == 0 ? make_image(shape, {white_of(type)}) : make_image(shape, Content::noise, seed);
          INFO(filter << " on " << describe(shape.format, {}));
          REQUIRE(samples_of(filtered({filter}, pixel).band()) == samples_of(pixel.band()));
        }
      }
    }
  }
}

TEST_CASE("a mean written with too few digits leaves opaque pixels opaque") {
  const Shape shape{1, 1, {SampleType::u16, Color::gray_alpha}};
  CHECK(filtered("0.333 0.333 0.333", shape, {40000, 65535}) == Samples{40000, 65535});
}

TEST_CASE("unsharp leaves detail under its threshold alone") {
  // The steps of 8 and 80 leave a detail of 2.4 and 24 levels beside them; 0.05 of white is 12.75.
  const Samples row = {100, 100, 100, 100, 108, 108, 108, 108, 108, 108, 188, 188, 188, 188};
  Samples sharpened = row;
  sharpened[9] -= 48;
  sharpened[10] += 48;
  CHECK(filtered("unsharp:amount=2:threshold=0.05", gray(14, 1), row) == sharpened);
}

TEST_CASE("a separable kernel runs as a column and a row, with the same result") {
  const std::vector<Real> column = {0, -2, 6, 4, 2};
  const std::vector<Real> row = {3, -1, 5, 7, 2, 1};
  Weights weights{6, 5, {}, 90, 0, 1, 3};
  std::string cells;
  for (const Real above : column) {
    for (const Real beside : row) cells += fmt::format(" {}/90", weights.cells.emplace_back(above * beside));
  }
  const Case tried{"6x5+1+3:" + cells, define::kernel(weights)};
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({11, 9, {type, Color::rgb}}, Content::noise, 7);
    const Graph graph = make_graph({tried.text}, {}, image.shape());
    REQUIRE(graph.nodes.size() == 2);
    CHECK(graph.nodes[0].halo().x == 0);
    CHECK(graph.nodes[1].halo().y == 0);
    for (const Border border : kBorders) require_as_defined(tried, image, {border});
  }
  CHECK_FALSE(separate(parse_kernel("1 2 1; 2 4 2; 1 2 2")));
  CHECK_FALSE(separate(parse_kernel("0 1; 1 0")));
  CHECK_FALSE(separate(parse_kernel("0 0; 0 0")));
}

TEST_CASE("a chain equals its filters run one by one") {
  const std::vector<Case>& all = cases();
  for (std::size_t first = 0; first < all.size(); ++first) {
    for (std::size_t second = 0; second < all.size(); ++second) {
      const std::size_t n = first * all.size() + second;
      const std::vector<std::string> filters = {all[first].text, all[second].text,
                                                all[n * n % all.size()].text};
      FilterSettings settings{std::nullopt, kRanges[n % 4], kAlphas[n / 4 % 4], n % 7 == 0};
      if (n % 11 < 5) settings.border = kBorders[n % 11];
      Image image = make_image({6, 5, {kFileTypes[n % 3], kColors[n % 5]}}, Content::special, n);
      INFO(filters[0] << " | " << filters[1] << " | " << filters[2] << " on "
                      << describe(image.shape().format, settings));
      const Image at_once = filtered(filters, image, settings);
      for (const std::string& filter : filters) image = filtered({filter}, image, settings);
      REQUIRE(at_once.shape() == image.shape());
      REQUIRE_FALSE(first_difference(image.band(), at_once.band()));
    }
  }
}

TEST_CASE("gamma is within a level of every 16-bit sample, and right for the smallest and largest floats") {
  Samples levels(65536);
  std::iota(levels.begin(), levels.end(), 0);
  const Image image = make_image(gray(256, 256, SampleType::u16), levels);
  for (const double gamma : {0.01, 0.1, 0.45, 1.001, 2.2, 10.0, 100.0})
    CHECK(errors_of({fmt::format("gamma:{}", gamma), define::gamma(gamma)}, image).largest <
          (gamma < 0.1 ? 1 : 0.6));
  const Shape row = gray(6, 1, SampleType::f32);
  CHECK(filtered("gamma:2", row, {0x1p-140, 0x1p126, -4, 0, 1, kInfinity}) ==
        Samples{0x1p-70, 0x1p63, -2, 0, 1, kInfinity});
  CHECK(filtered("gamma:0.5", row, {0x1p-70, 0x1p-100, 0x1p100}) ==
        Samples{0x1p-140, 0, kInfinity, 0x1p-140, 0, kInfinity});
}

TEST_CASE("NaN and infinities") {
  const Shape row = gray(3, 1, SampleType::f32);
  CHECK(filtered("erode", row, {2, kNan, 1}) == Samples{2, 1, 1});
  CHECK(filtered("median", row, {2, -kNan, 1}) == Samples{2, 2, 1});
  CHECK(filtered("threshold", row, {1, kNan, 0}) == Samples{1, 0, 0});
  CHECK(filtered("1 0 1", row, {1, kNan, 2})[1] == 3);
  CHECK(filtered("gaussian", row, {1, kInfinity, 2}) == Samples(3, kInfinity));
  CHECK(filtered("normalize", row, {4, kInfinity, 2}) == Samples{4, kInfinity, 2});
  CHECK(filtered("-1/4", row, {4, kInfinity, 2}, {.range = RangeMode::fit}) == Samples{1, kInfinity, 0.5});

  Image payload(gray(1, 1, SampleType::f32));
  *payload.band().row<std::uint32_t>(0) = 0xFFC01234U;
  CHECK(*filtered({"copy"}, payload).band().row<std::uint32_t>(0) == 0xFFC01234U);
  CHECK(*filtered({"invert"}, payload).band().row<std::uint32_t>(0) == 0x7FC00000U);
}

}  // namespace imgfilt::test
