// Expressions, second images and statistics, from the command line.

#include <filesystem>

#include "core/base/difference.h"
#include "tests/cli/series.h"
#include "tests/cli/support/files.h"

namespace imgfilt::test {

TEST_CASE("every example on the page about expressions runs, with the same bytes as scalar") {
  const Workspace here;
  const auto noise = [](SampleType type, Color color, std::uint64_t seed) {
    return make_image({48, 36, {type, color}}, Content::smooth, seed);
  };
  for (const char* name : {"photo.jpg", "page.jpg", "before.png", "shoot/a.jpg", "shoot/b.jpg"})
    here.save(name, noise(SampleType::u8, Color::rgb, 1));
  here.save("depth.png", noise(SampleType::u8, Color::gray, 2));
  for (const char* name : {"cells.tif", "dark.tif", "flat.tif"})
    here.save(name, noise(SampleType::u16, Color::gray, name[0]));
  here.save("field.tif", noise(SampleType::u16, Color::rgb_band, 3));
  here.write("vignette.txt",
             "\xEF\xBB\xBF# darkens the corners\r\nd = x / width - 0.5;\r\n\r\nv * (1 - d * d)\r\n");
  std::istringstream page(here.read(IMGFILT_SOURCE_DIR "/docs/expressions.md"));
  int examples = 0;
  for (std::string line; std::getline(page, line);) {
    if (!line.starts_with("imgfilt ")) continue;
    INFO(line);
    expect_code(
        0, here.shell(R"(imgfilt() { "$IMGFILT" "$@" $([[ $1 == explain ]] || echo --verify); }; )" + line));
    ++examples;
  }
  CHECK(examples >= 8);
}

TEST_CASE("a mistake in an expression is wrong usage, with a caret") {
  const Workspace here;
  here.write("e.txt", "v +\n  whit\n");
  CHECK_THAT(expect_code(2, here.run({"-e", "@e.txt", "a.png", "-o", "b.png"})).err,
             ContainsSubstring("e.txt: line 2, column 3") && ContainsSubstring("'white'") &&
                 ContainsSubstring("\n    whit\n    ^\n"));
  CHECK_THAT(expect_code(2, here.run({"-e", "e.txt", "a.png", "-o", "b.png"})).err,
             ContainsSubstring("@e.txt"));
}

TEST_CASE("a chain has up to 64 filters, of which an expression is one") {
  const Workspace here;
  Words chain{"explain", "-e", "invert(invert(v))"};
  for (int count = 1; count < 64; ++count) chain = chain + Words{"-f", "invert"};
  expect_code(0, here.run(chain));
  CHECK_THAT(expect_code(2, here.run(chain + Words{"-k", "1"})).err,
             ContainsSubstring("the chain has 65 filters; the limit is 64"));
}

TEST_CASE("a second image is read beside the input, and must suit it") {
  const Workspace here;
  save_row(here, "in.png", {50, 60, 70});
  save_row(here, "dark.png", {1, 2, 3});
  save_row(here, "short.png", {1, 2});
  here.save("color.png", make_image({3, 1, kRgb}, {1}));
  const auto subtract = [&](const std::string& with, const std::string& output = "out.png") {
    return here.run({"-e", "v - dark", "--with", with, "in.png", "-o", output});
  };
  expect_code(0, subtract("dark=dark.png"));
  CHECK(samples_in(here, "out.png") == Samples{49, 58, 67});
  for (const std::string wrong : {"short.png", "color.png"})
    CHECK_THAT(expect_code(1, subtract("dark=" + wrong)).err,
               ContainsSubstring("in.png") && ContainsSubstring(wrong));
  CHECK_THAT(expect_code(1, subtract("dark=none.png")).err, ContainsSubstring("none.png"));
  expect_code(2, subtract("dark.png"));
  expect_code(2, subtract("v=dark.png"));
  expect_code(2, subtract("dark=dark.png", "./dark.png"));
  expect_code(2, here.run({"-e", "v - dark", "--with", "dark=dark.png", ".", "--in-place"}));
  CHECK(samples_in(here, "dark.png") == Samples{1, 2, 3});
}

TEST_CASE("a second image's nodata is never taken for a value") {
  const Workspace here;
  here.write("voids.tif", raw_tiff({{{text_field(42113, "97")}}}));
  save_row(here, "in.png", {100});
  const Words command{"-e", "v - other", "--with", "other=voids.tif", "in.png", "-o", "out.png"};
  CHECK_THAT(expect_code(1, here.run(command)).err, ContainsSubstring("voids.tif: it has nodata"));
  expect_code(0, here.run(command + Words{"--nodata", "none"}));
  CHECK(samples_in(here, "out.png") == Samples{3});
}

TEST_CASE("colour that an expression parts from its premultiplied alpha stays as it is") {
  const Workspace here;
  TiffPage page = tiff_page(make_image({1, 1, {SampleType::f32, Color::rgba}}, {0.125, 0.25, 0.375, 0.5}),
                            {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP}});
  page.extra_sample = EXTRASAMPLE_ASSOCALPHA;
  here.write("a.tif", make_tiff({page}));
  expect_code(0, here.run({"-e", "b, g, r", "a.tif", "-o", "b.tif"}));
  CHECK(samples_in(here, "b.tif") == Samples{0.375, 0.25, 0.125});
}

TEST_CASE("a large second image streams within the memory limit") {
  const Workspace here;
  here.save("a.pgm", make_image(gray(8000, 8000), Content::noise, 1));
  const Result result =
      expect_code(0, here.run({"-e", "abs(v[1,1] - other[1,1]) + image_min(other)", "--with", "other=a.pgm",
                               "a.pgm", "-o", "out.pgm", "--memory", "16M"}));
  CHECK(result.peak_kibibytes < 48 << 10);
  CHECK(Json::parse(here.run({"max", "out.pgm", "--json"}).out).at("max") == 0);
}

TEST_CASE("a resumed batch notices that a second image or an expression's file has changed") {
  const Workspace here;
  save_row(here, "in/a.png", {50});
  const auto filtered_with = [&](double dark, const char* expression) {
    save_row(here, "dark.png", {dark});
    here.write("e.txt", expression);
    return inputs_with("ok", expect_code(0, here.run({"-e", "@e.txt", "--with", "dark=dark.png", "in", "-o",
                                                      "out/", "--resume", "--json"})))
        .size();
  };
  CHECK(filtered_with(1, "v - dark") == 1);
  CHECK(filtered_with(1, "v - dark") == 0);
  CHECK(filtered_with(2, "v - dark") == 1);
  CHECK(filtered_with(2, "v + dark") == 1);
}

TEST_CASE("stats gives exact figures for every type, without NaN and nodata") {
  const Workspace here;
  const auto stats = [&](const Image& image, const Words& more = {}) {
    here.save("a.tif", image);
    return Json::parse(expect_code(0, here.run(Words{"stats", "a.tif", "--json"} + more)).out).at("channels");
  };
  for (const SampleType type : kFileTypes) {
    const Image image = make_image({50, 41, {type, Color::rgb}}, Content::noise, 1);
    const Samples all = samples_of(image.band());
    Samples green;
    for (std::size_t i = 1; i < all.size(); i += 3) green.push_back(all[i]);
    std::ranges::sort(green);
    double mean = 0;
    double variance = 0;
    for (const double sample : green) mean += sample / 2050;
    for (const double sample : green) variance += (sample - mean) * (sample - mean) / 2050;
    const Json found = stats(image).at(1);
    CHECK(found.at("count") == 2050);
    CHECK(found.at("min") == green.front());
    CHECK(found.at("max") == green.back());
    CHECK(found.at("percentiles") == Json{{"1", green[20]}, {"50", green[1025]}, {"99", green[2029]}});
    CHECK(std::fabs(found.at("mean").get<double>() / mean - 1) < 1e-12);
    CHECK(std::fabs(found.at("stddev").get<double>() / std::sqrt(variance) - 1) < 1e-12);
    CHECK(stats(image, {"-j", "3"}) == stats(image, {"-j", "1", "-b", "scalar"}));
  }
  const Json voids =
      stats(make_image(gray(4, 1, SampleType::f32), {-9999, NAN, -3, 5}), {"--nodata", "-9999"}).at(0);
  CHECK(
      voids ==
      Json::parse(
          R"({"min": -3, "max": 5, "mean": 1, "stddev": 4, "count": 2, "percentiles": {"1": -3, "50": 5, "99": 5}})"));
  CHECK(stats(make_image(gray(1, 1, SampleType::f32), {NAN})).at(0).at("mean").is_null());
  CHECK(stats(make_image(gray(2, 1, SampleType::f32), {-INFINITY, 1})).at(0).at("min") == "-inf");
  CHECK_THAT(here.run({"stats", "a.tif"}).out, ContainsSubstring("stddev"));
}

TEST_CASE("stretch:batch takes its percentiles over files of any type") {
  const Workspace here;
  save_row(here, "in/a.tif", {51, 102});
  here.save("in/b.tif", make_image(gray(2, 1, SampleType::u16), {39321, 52428}));
  expect_code(0, here.run({"-f", "stretch:0:100:batch", "in", "-o", "out/"}));
  CHECK(samples_in(here, "out/a.tif") == Samples{0, 85});
  CHECK(samples_in(here, "out/b.tif") == Samples{43690, 65535});
  here.save("in/c.tif", make_image(gray(2, 1, SampleType::f32), {0.9001F, 0.9002F}));
  expect_code(0, here.run({"-f", "stretch:0:70:batch", "in", "-o", "out/"}));
  CHECK(samples_in(here, "out/c.tif")[0] == 1);
  CHECK(samples_in(here, "out/c.tif")[1] > 1);
}

}  // namespace imgfilt::test
