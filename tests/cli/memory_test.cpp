// What a run holds in memory, and what it keeps on disk.

#include "core/base/limits.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {

TEST_CASE("resident memory stays within the limit plus 32 MiB, or the file is refused") {
#ifdef IMGFILT_SANITIZE
  return report_skipped("ASan's own memory would count");
#endif
  struct Case {
    const char* arguments;
    int limit;  // in MiB
    bool must_fit;
  };
  const Workspace here;
  const std::string noise =
      "noise() { printf 'P6 %s %s 255\\n' $1 $2; yes \"$(seq 9999 | cksum)$(seq 3000)\" | head -c $((3 * $1 "
      "* $2)); }; ";
  here.shell(noise + "noise 100000 1 >line.ppm; noise 4000 2400 >large.ppm; noise 1500 1000 >small.ppm");
  for (const Case& tried : {Case{"-f close:2001 line.ppm -o a.ppm", 32, true},
                            {"-j 16 -f close:1001 large.ppm -o a.ppm", 100, true},
                            {"-j 64 -f gaussian:50 large.ppm -o a.png", 48, true},
                            {"-j 64 -f sharpen large.ppm -o a.tif --compression small", 8, true},
                            {"-j 32 -f median:31 small.ppm -o a.jpg", 8, true},
                            {"-j 8 -f sobel -f sobel -f sobel --range fit large.ppm -o a.ppm", 8, true},
                            {"-b scalar -j 8 -f f32 -f open:5 small.ppm -o a.pgm", 8, true},
                            {"-f copy small.ppm -o a.webp", 40, false},
                            {"-f copy small.ppm -o a.jp2", 40, false},
                            {"-f f32 small.ppm -o a.exr", 90, false},
                            {"-f f32 small.ppm -o a.hdr", 90, false}}) {
    const Result result =
        here.shell(fmt::format("exec \"$IMGFILT\" --memory {}M {}", tried.limit, tried.arguments));
    CAPTURE(tried.arguments, result);
    CHECK(result.peak_kibibytes <= (tried.limit + 32) * 1024);
    if (tried.must_fit) CHECK(result.code == 0);
  }
}

TEST_CASE("an image 60,000 pixels wide goes through each windowed filter in strips, within the limit") {
#ifdef IMGFILT_SANITIZE
  return report_skipped("ASan's own memory would count");
#endif
  const Workspace here;
  here.shell("{ echo P5 60000 900 255; yes \"$(seq 3000)\" | head -c 54000000; } >wide.pgm");
  for (const char* filter :
       {"tophat:31:disk", "box:31:disk", "median:15:disk", "percentile:20:5x1", "outliers", "stddev:9",
        "gaussian:3x0", "dog", "log", "flatten:5", "bilateral", "guided", "nlmeans:search=5",
        "deconvolve:1:2", "canny", "box:border=wrap:3x1 -f box"}) {
    const Result result =
        here.shell(fmt::format("exec \"$IMGFILT\" --memory 16M -f {} wide.pgm -o a.pgm", filter));
    CAPTURE(filter, result);
    CHECK(result.code == 0);
    CHECK(result.peak_kibibytes <= (16 + 32) * 1024);
  }
}

TEST_CASE("a refusal stays within the limit, and the amount that it names is enough") {
#ifdef IMGFILT_SANITIZE
  return report_skipped("ASan's own memory would count");
#endif
  const Workspace here;
  const Image dot = make_image(gray(4, 4), Samples{1});
  const Image picture = make_image({1100, 800, kRgb}, Content::smooth, 1);
  // A child's peak includes that of this process, so the large files are made by children.
  here.shell(R"sh({
    printf 'GIF89a\1\0\1\0\x80\0\0abcdef!\xff\x0bXMP DataXMP<x:xmpmeta xmlns:x="adobe:ns:meta/">%12000000s</x:xmpmeta>\1'
    for n in {255..0}; do printf "\\$(printf %o $n)"; done
    printf '\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;'
  } >xmp.gif)sh");
  for (const char* name : {"xmp.png", "xmp.tif", "xmp.avif"})
    expect_code(0, here.run({"-f", "copy", "xmp.gif", "-o", name}));
  here.write("comments.jpg",
             make_jpeg(dot, {.segments = std::vector(20, Chunk{"\xfe", std::string(65000, 'a')})}));
  here.write("progressive.jpg",
             make_jpeg(picture, {.progressive = true,
                                 .segments = {{"\xe1", std::string("Exif\0\0", 6) + make_exif(6)}}}));
  here.write("pages.tif", make_tiff(std::vector(3000, tiff_page(dot))));
  TiffPage tiled = tiff_page(picture, {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}});
  tiled.tile_side = 1024;
  here.write("tiles.tif", make_tiff({tiled}));
  here.shell("{ echo P5 1000000 4 255; head -c 4000000 /dev/zero; } >wide.pgm");
  for (const char* arguments :
       {"-f copy xmp.png -o a.png", "-f invert xmp.png -o a.tif", "-f copy xmp.tif -o a.png", "info xmp.gif",
        "-f copy xmp.avif -o a.png", "-f invert comments.jpg -o a.jpg",
        "-f gaussian:9 -f normalize progressive.jpg -o a.png", "-f box:301:border=wrap tiles.tif -o a.tif",
        "-f copy pages.tif -o a.tif", "-f resize:50% wide.pgm -o a.pgm",
        "compare -b tbb --runs 1 -f box progressive.jpg"}) {
    const Result refusal = here.shell(fmt::format("exec \"$IMGFILT\" {} --memory 2M", arguments));
    CAPTURE(arguments, refusal);
    CHECK(refusal.peak_kibibytes <= (2 + 32) * 1024);
    const std::size_t needs = refusal.err.find(" needs ");
    REQUIRE(needs != std::string::npos);
    const double mebibytes = std::stod(refusal.err.substr(needs + 7));
    const Result second = here.shell(fmt::format("exec \"$IMGFILT\" {} --memory {}M", arguments, mebibytes));
    CAPTURE(second);
    CHECK(second.code == 0);
    CHECK(static_cast<double>(second.peak_kibibytes) <= (mebibytes + 32) * 1024);
  }
}

TEST_CASE("metadata past a limit, or of a size that the file cannot hold, is refused unread") {
  const Workspace here;
  const Image dot = make_image(gray(4, 4), Samples{1});
  here.save("large.png", dot, {.xmp = std::string(limits::kMetadataBytes + 1, ' ')});
  here.write("many.jpg",
             make_jpeg(dot, {.segments = std::vector(limits::kMetadataPieces + 1, Chunk{"\xfe", "a"})}));
  here.write("claims.exr", std::string("v/1\1\2\0\0\0owner\0string\0\0\0\0\x40text", 29));
  here.write("hides.exr", std::string("v/1\1\2\0\0\0a\0int\0\x11\0\0\0"
                                      "1234b\0string\0\0\0\0\x40\0",
                                      36));
  for (const auto& [name, cause] : {std::pair{"large.png", "limit of 64 MiB"},
                                    {"many.jpg", "limit of 100000"},
                                    {"claims.exr", "truncated"},
                                    {"hides.exr", "larger than its value"}}) {
    const Result result = expect_code(1, here.shell(fmt::format("exec \"$IMGFILT\" info {}", name)));
    CHECK_THAT(result.err, ContainsSubstring(cause));
  }
}

TEST_CASE("canny gives the same pixels when its edges and alpha wait in temporary files") {
  const Workspace here;
  here.save("in.tif", make_image({2600, 1900, {SampleType::u8, Color::gray_alpha}}, Content::smooth, 1));
  const std::string chain =
      "\"$IMGFILT\" -j 2 -f canny:1:0.01:0.12:alpha=keep -f dilate -f flatten:2 in.tif ";
  REQUIRE(here.shell(chain + "-o kept.tif").code == 0);
  REQUIRE(here.shell(chain + "-o spilled.tif --memory 4M").code == 0);
  CHECK(here.read("kept.tif") == here.read("spilled.tif"));
}

TEST_CASE("an image that is spilled between two maxima gives the same pixels, and leaves no file") {
  const Workspace here;
  here.save("in.ppm", make_image({900, 700, kRgb}, Content::smooth, 1));
  here.write("scratch/.keep", "");
  const std::string chain =
      "\"$IMGFILT\" -j 2 -f sobel -f laplacian -f normalize -f prewitt --range fit in.ppm ";
  REQUIRE(here.shell(chain + "-o kept.ppm").code == 0);
  REQUIRE(here.shell("TMPDIR=scratch " + chain + "-o spilled.ppm --memory 6M").code == 0);
  CHECK(here.read("kept.ppm") == here.read("spilled.ppm"));
  CHECK(here.files("scratch") == Words{".keep"});
  CHECK_THAT(here.shell("TMPDIR=missing " + chain + "-o spilled.ppm --memory 6M").err,
             ContainsSubstring("TMPDIR"));
}

TEST_CASE("Netpbm rows go from pipe to pipe without a copy on disk, unless they are needed twice") {
  const Workspace here;
  here.save("in.ppm",
            make_image({GENERATE(640, 701), 500, {GENERATE(SampleType::u8, SampleType::u16), Color::rgb}},
                       Content::smooth, 1));
  const auto piped = [&](const std::string& limit, const std::string& filters) {
    return here.shell(fmt::format(
        R"(cat in.ppm | (ulimit -f {}; "$IMGFILT" {} - -o -) | cmp - <("$IMGFILT" {} in.ppm -o -))", limit,
        filters, filters));
  };
  CHECK(piped("64", "-f sharpen").code == 0);
  CHECK(piped("unlimited", "-f normalize").code == 0);
  CHECK_THAT(piped("64", "-f normalize").err, ContainsSubstring("TMPDIR"));
  const Result cut = here.shell("head -c 500000 in.ppm | \"$IMGFILT\" -f sharpen - -o out.ppm");
  CHECK_THAT(cut.err, ContainsSubstring("truncated"));
  CHECK_FALSE(here.exists("out.ppm"));
  CHECK_THAT(here.shell("cat in.ppm in.ppm | \"$IMGFILT\" -f sharpen - -o out.tif").err,
             ContainsSubstring("only the first of its images"));
}

}  // namespace imgfilt::test
