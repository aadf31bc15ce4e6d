// What expressions mean, and how their mistakes are reported.

#include "core/filters/expression/expression.h"
#include <set>
#include "core/base/difference.h"
#include "core/filters/catalogue.h"
#include "tests/conformance/trial.h"
#include "tests/core/parsers_fuzzer.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

Image evaluated(const std::string& text, const Image& image, const FilterSettings& settings = {}) {
  return apply(reference_backend(), {"=" + text}, image, settings);
}

Samples evaluated(const std::string& text, const Shape& shape, const Samples& samples,
                  const FilterSettings& settings = {}) {
  return samples_of(evaluated(text, make_image(shape, samples), settings).band());
}

double value_of(const std::string& text, double v = 3) {
  return evaluated(text, gray(1, 1, SampleType::f32), {v})[0];
}

/// The message, the line, and a caret under it.
std::string mistake_in(const std::string& text) {
  try {
    parse_expression(text, "", {});
  } catch (const ExpressionError& error) {
    return fmt::format("{}\n{}\n{:>{}}", error.what(), error.line, "^", error.column + 1);
  }
  return "none";
}

std::string many_times(std::string_view text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

}  // namespace

TEST_CASE("operators have the precedence and the meaning that they have in C") {
  for (const auto& [text, expected] : std::initializer_list<std::pair<const char*, double>>{
           {"1 + v * 2 - 8 / 4 / 2", 6},
           {"-v * -v", 9},
           {"v - 1 - 1", 1},
           {"v < 4 == 1", 1},
           {"v >= 3 && v <= 3", 1},
           {"v > 3 || !v", 0},
           {"0 && 0 || v != 2", 1},
           {"v > 5 ? 1 : v > 2 ? 2 : 3", 2},
           {"k = v + 1; k = k * k; k;", 16},
           {"min(v, 7, 2) + max(v, 1)", 5},
           {"clamp(v, 4, 9)", 4},
           {"floor(-v / 2) + round(v / 2) + round(-v / 2)", -1},
           {"pow(v, 3) + pow(-v, 3) + pow(v, 0)", 1},
           {"sqrt(v * 3) + abs(1 - v)", 5},
           {"exp(v - 3) + log(v - 2)", 1},
           {".5e1 + width + height + x + y + white", 8}}) {
    CAPTURE(text);
    CHECK(value_of(text) == expected);
  }
}

TEST_CASE("exp, log, pow and atan2 are within a rounding of the library's, at their special values too") {
  const float values[] = {0,     1e-42F, 1e-9F,    0.3F,  0.9999F, 1,  2,    2.4F,      3,
                          87.5F, 1e30F,  INFINITY, -0.5F, -1,      -3, -100, -INFINITY, NAN};
  const auto agree = [](float ours, double truth) {
    const auto rounded = static_cast<float>(truth);
    return std::isnan(truth) ? std::isnan(ours) : ours == rounded || std::nextafter(ours, rounded) == rounded;
  };
  for (const float a : values) {
    CAPTURE(a);
    CHECK(agree(evaluate(Opcode::exp, a, 0, 0), std::exp(double{a})));
    CHECK(agree(evaluate(Opcode::log, a, 0, 0), std::log(double{a})));
    for (const float b : values) {
      CAPTURE(b);
      CHECK(agree(evaluate(Opcode::atan2, a, b, 0), std::atan2(double{a}, double{b})));
      if (a >= 0 || (std::isfinite(a) && std::isfinite(b)))
        CHECK(agree(evaluate(Opcode::pow, a, b, 0), std::pow(double{a}, double{b})));
    }
  }
}

TEST_CASE("a result is rounded and clamped to the type that came in, with NaN as 0") {
  CHECK(evaluated("v / 2 - 1", gray(4, 1), {0, 3, 4, 255}) == Samples{0, 1, 1, 127});
  CHECK(evaluated("300 / v * (v - 1) / (v - 1)", gray(3, 1), {1, 2, 0}) == Samples{0, 150, 255});
  CHECK(std::isnan(value_of("max(v, 1) + min(1, v)", NAN)));
}

TEST_CASE("neighbours follow the border, of images and of computed values alike") {
  CHECK(evaluated("v[1,0]", gray(3, 1), {1, 2, 3}) == Samples{2, 3, 3});
  CHECK(evaluated("v[-1,0] + 10 * x", gray(3, 1), {1, 2, 3}, {Border::wrap}) == Samples{3, 11, 22});
  CHECK(evaluated("m = v + 5; m[0,1]", gray(1, 2), {1, 2}, {Border::zero}) == Samples{7, 0});
}

TEST_CASE("what an expression names decides its channels") {
  const Shape rgba{1, 1, {SampleType::u8, Color::rgba}};
  const Samples pixel{10, 20, 40, 99};
  CHECK(evaluated("v + r", rgba, pixel) == Samples{20, 30, 50, 99});
  CHECK(evaluated("v * 2", rgba, pixel, {.alpha = AlphaMode::plain}) == Samples{20, 40, 80, 198});
  CHECK(evaluated("7", rgba, pixel) == Samples{7, 7, 7, 99});
  CHECK(evaluated("b - c0", rgba, pixel) == Samples{30});
  CHECK(evaluated("b, g, a", rgba, pixel) == Samples{40, 20, 99});
  CHECK(evaluated("gray(v) + 1", rgba, pixel) == Samples{20, 99});
  CHECK(evaluated("image_max(v) + image_min(g) + image_mean(v * 3)", rgba, pixel) ==
        Samples{130, 130, 130, 99});
  const double mask = samples_of(side_image("one", rgba).band())[0];
  CHECK(evaluated("min(v * 99, one)", rgba, pixel) == Samples{mask, mask, mask, 99});
  CHECK_THROWS_WITH(evaluated("g", gray(1, 1), {0}), ContainsSubstring("this image is grey"));
  CHECK_THROWS_WITH(evaluated("v, r", rgba, pixel), ContainsSubstring("must name channels"));
}

TEST_CASE("every filter that keeps the size is a function, which gives on an image what the filter gives") {
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({12, 9, {type, Color::rgb}}, Content::smooth, 1);
    for (const CatalogueEntry& entry : filter_catalogue()) {
      if (entry.effect.has(kReshapes | kMakesLabels) || entry.name == "nlmeans" || entry.name == "overlay")
        continue;
      CAPTURE(entry.name, type);
      std::string arguments = entry.name == "levels"                         ? ":0.1:0.9"
                              : entry.name == "log" || entry.name == "sieve" ? ":1"
                                                                             : "";
      const Image expected = apply(reference_backend(), {std::string(entry.name) + arguments}, image);
      std::ranges::replace(arguments, ':', ',');
      const Image result = evaluated(fmt::format("{}(v{})", entry.name, arguments), image);
      REQUIRE(result.shape() == expected.shape());
      CHECK_FALSE(first_difference(expected.band(), result.band()));
    }
  }
}

TEST_CASE("on a computed value a filter works in f32, and white is still the image's") {
  CHECK(evaluated("median(v - 100, 3x1) + 100", gray(3, 1), {1, 9, 5}) == Samples{1, 5, 5});
  CHECK(evaluated("s = 1 + 2; box(v / 4, size=s) * 4", gray(2, 1), {0, 3}) == Samples{1, 2});
  CHECK(evaluated("invert(v + 1)", gray(1, 1), {4}) == Samples{250});
  CHECK(evaluated("srgb(linear(v) * 1)", gray(2, 1), {4, 200}) == Samples{4, 200});
}

TEST_CASE("a small mean of a computed value is a part of the arithmetic, and still the mean") {
  const Image bytes = make_image({23, 9, kRgb}, Content::noise, 3);
  const Image whole = apply(reference_backend(), {"f32", "=round(v * 255)"}, bytes);
  for (const char* window : {"3", "3x1", "1x5", "3, shape=cross", "5, shape=cross"}) {
    const auto mean_of = [&](const char* value, const char* more = "") {
      return fmt::format("box({}, {}{})", value, window, more);
    };
    CAPTURE(window);
    CHECK_FALSE(make_graph({"=" + mean_of("v * v")}, {}, whole.shape()).has<Convolve>());
    // Sums of whole numbers are exact in f32 too, so they give the bits of the filter on an image.
    for (const Border border : kBorders) {
      const char* product = "(v - v[1,1]) * v[0,-1]";
      const Image held = evaluated(product, whole, {border});
      CHECK(samples_of(evaluated(mean_of(product), whole, {border}).band()) ==
            samples_of(evaluated(mean_of("v"), held, {border}).band()));
      CHECK(samples_of(evaluated(mean_of(product, ", border=zero"), whole, {border}).band()) ==
            samples_of(evaluated(mean_of("v"), held, {Border::zero}).band()));
    }
    // A variance below 0 would have no root.
    const std::string deviation = fmt::format("m = {}; sqrt({} - m * m)", mean_of("v + 0"), mean_of("v * v"));
    for (int step = 1; step < 300; ++step) REQUIRE(value_of(deviation, std::pow(1.0377, step)) == 0);
  }
}

TEST_CASE("branches may have different borders, and may wait for statistics and traced edges") {
  const Image image = make_image(gray(20, 15), Content::smooth, 1);
  const auto alone = [&](const char* filter) {
    return samples_of(apply(reference_backend(), {filter}, image).band());
  };
  Samples expected = alone("emboss");
  for (const char* filter : {"box:5:border=wrap", "canny", "otsu", "dilate:border=reflect"})
    std::ranges::transform(expected, alone(filter), expected.begin(), std::plus());
  for (double& sum : expected) sum = std::floor(sum / 5 + 0.5);
  CHECK(samples_of(
            evaluated(
                "(emboss(v) + box(v, 5, border=wrap) + canny(v) + otsu(v) + dilate(v, border=reflect)) / 5",
                image)
                .band()) == expected);
}

TEST_CASE("common parts are computed once, and constants are folded") {
  const Graph graph = make_graph(
      {"=k = 2 * 3; sqrt(median(v) * k / 7) + sqrt(median(v) * 6 / 7) * (white / 255)"}, {}, gray(9, 9));
  REQUIRE(graph.nodes.size() == 2);
  CHECK(std::get<Expression>(graph.nodes[1].operation).instructions.size() == 7);
}

TEST_CASE("a linear stencil becomes a kernel only where that gives the samples of f32") {
  for (const auto& [sum, is_kernel] : {std::pair{"(v[-1,0] + v + v[1,0]) / 3", true},
                                       {"5 * v - v[0,1] - v[0,-1] * 2 + 7", true},
                                       {"abs(v[1,1] - v) / 6", true},
                                       {"0.25 * v[2,0] + v / 2 - 0.5", true},
                                       {"-(v - v[1,0]) / 1", true},
                                       {"0.1 * v + 0.9 * v[1,0]", false},
                                       {"(v + v[1,0]) / 70001", false},
                                       {"v * v / 9", false}}) {
    for (const SampleType type : {SampleType::u8, SampleType::u16}) {
      CAPTURE(sum, type);
      const Image image = make_image(gray(200, 20, type), Content::noise, 1);
      CHECK(std::holds_alternative<Convolve>(
                make_graph({fmt::format("={}", sum)}, {}, image.shape()).nodes[0].operation) == is_kernel);
      CHECK_FALSE(first_difference(evaluated(fmt::format("max({}, -1)", sum), image).band(),
                                   evaluated(sum, image).band()));
    }
  }
}

TEST_CASE("a mistake is shown with a caret under its place") {
  CHECK(
      mistake_in("v + gausian(v, 2)") ==
      "line 1, column 5: there is no function 'gausian'; did you mean 'gaussian'?\nv + gausian(v, 2)\n    ^");
  CHECK(mistake_in("\uFEFF# \u00E9\r\nmask = v;\r\n\tv * maks\r\n") ==
        "line 3, column 6: there is no name 'maks'; did you mean 'mask'?\n v * maks\n     ^");
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"", "a number, a name or '(' should come here"},
           {"(v + 1", "')' should come here"},
           {"v ^ 2", "pow(a, b)"},
           {"v ** 2", "pow(a, b)"},
           {"2v", "an operator"},
           {"k = v", "the result"},
           {"k = v\nk", "';' should come here"},
           {"v[x,0]", "a fixed number"},
           {"v[0.5,0]", "whole"},
           {"v[0,128]", "the limit for an offset is 127"},
           {"pow(v)", "takes 2 values, not 1"},
           {"median(v, 4)", "odd"},
           {"median", "is a function"},
           {"erode(v, shape=@a.txt)", "cannot name a file"},
           {"resize(v, 2x2)", "changes the size"},
           {"normalize(v, batch)", "batch"},
           {"1e99", "range of f32"},
           {many_times("r,", 1024) + "r", "1024 channels"},
           {many_times("(", 30000), "200 deep"},
           {many_times("-", 30000), "200 deep"},
           {many_times("v?v:", 300), "200 deep"},
           {many_times("v+", 4097) + "v", "4096 operations"}}) {
    CHECK_THAT(mistake_in(text), ContainsSubstring(cause));
  }
  CHECK_THROWS_WITH(parse_expression(many_times(" ", 65536) + "v", "", {}), ContainsSubstring("64 KiB"));
}

TEST_CASE("an expression at its limits runs") {
  CHECK(value_of(many_times("(", 200) + "v" + many_times(")", 200)) == 3);
  CHECK(value_of(many_times("v+", 4096) + "v") == 3 * 4097);
}

TEST_CASE("damaged expressions are refused or run") {
  Dice dice(60);
  int accepted = 0;
  for (int round = 0; round < 400; ++round) {
    std::string text = random_expression(dice, kRgb, false).substr(1);
    for (int change = dice.between(0, 2); change > 0; --change)
      text.replace(static_cast<std::size_t>(dice.between(0, static_cast<int>(text.size()) - 1)), 1,
                   dice.pick({"v", "(", ",", ";", "=", "9", "\n", "#", "\xE2"}));
    CAPTURE(text);
    accepted += try_every_parser(text);
  }
  CHECK(accepted > 50);
}

}  // namespace imgfilt::test
