// Shape files and a filter's own settings, from the command line.

#include "core/base/difference.h"
#include "tests/cli/series.h"

namespace imgfilt::test {

TEST_CASE("shape and kernel files mix in one chain, each with settings of its own") {
  const Workspace here;
  const Image image = make_image({40, 30, kRgb}, Content::noise, 1);
  here.save("in.ppm", image);
  here.write("at 10:am.csv",
             "\xEF\xBB\xBF"
             "1,1,0\r\n0,1,0\r\n");
  here.write("spread.txt", "1 2 4");
  const Words chain{"-f", "open:shape=@at 10:am.csv:border=wrap",
                    "-k", "@spread.txt:range=fit:border=zero",
                    "-f", "deconvolve:@spread.txt:2",
                    "-k", "2x1: 1,-1:range=shift"};
  Words arguments = chain;
  arguments.insert(arguments.end(), {"in.ppm", "-o", "out.ppm", "--verify"});
  expect_code(0, here.run(arguments));
  Image expected = apply(reference_backend(), {"open:shape=@1 1 0; 0 1 0"}, image, {Border::wrap});
  expected = apply(reference_backend(), {"1 2 4"}, expected, {Border::zero, RangeMode::fit});
  expected = apply(reference_backend(), {"deconvolve:@1 2 4:2"}, expected);
  expected = apply(reference_backend(), {"2x1: 1,-1"}, expected, {.range = RangeMode::shift});
  CHECK_FALSE(first_difference(expected.band(), here.load("out.ppm").image.band()));

  arguments = chain;
  arguments.insert(arguments.begin(), {"explain", "-f", "canny"});
  CHECK_THAT(expect_code(0, here.run(arguments)).out, ContainsSubstring("trace the edges") &&
                                                          ContainsSubstring("3 cells within 3x3") &&
                                                          ContainsSubstring("border wrap"));
  CHECK_THAT(expect_code(2, here.run({"-f", "erode:shape=@none.txt", "in.ppm", "-o", "x.ppm"})).err,
             ContainsSubstring("none.txt"));
}

TEST_CASE("a resumed batch notices that a shape file has changed") {
  const Workspace here;
  here.save("in/a.ppm", make_image({40, 30, kRgb}, Content::noise, 1));
  const auto filtered_with = [&](const char* shape) {
    here.write("shape.txt", shape);
    expect_code(0, here.run({"-f", "dilate:shape=@shape.txt", "in", "-o", "out/", "--resume"}));
    return here.read("out/a.ppm");
  };
  const std::string first = filtered_with("1 1 1");
  CHECK(filtered_with("1 0 1") != first);
}

TEST_CASE("means that skip nodata may have shapes, and borders of their own") {
  const Workspace here;
  here.save("in.tif", make_image(gray(5, 1), {10, 0, 30, 50, 90}));
  expect_code(0, here.run({"-f", "box:3:cross:border=wrap", "-f", "box:3x1:alpha=plain", "--nodata", "0",
                           "in.tif", "-o", "out.tif"}));
  // The first filter gives 30, nodata, 35, 54, 66.
  CHECK(samples_of(here.load("out.tif").image.band()) == Samples{30, 0, 45, 52, 62});
}

}  // namespace imgfilt::test
