#include <isa-l/igzip_lib.h>

#include <cmath>

#include "core/formats/bytes.h"
#include "core/formats/conversion.h"
#include "core/formats/deflate.h"
#include "core/formats/formats.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using namespace std::string_literals;
using enum SampleType;

/// What a run that must succeed printed.
std::string copy(const Workspace& here, const std::string& input, const std::string& output,
                 Words options = {}) {
  options.insert(options.end(), {"-f", "copy", input, "-o", output});
  const Result result = here.run(options);
  INFO(result);
  REQUIRE(result.code == 0);
  return result.err;
}

bool is_same(const Image& first, const Image& second) {
  return first.shape() == second.shape() && bytes_of(first) == bytes_of(second);
}

/// Tall enough for several blocks.
Image tall_image(PixelFormat format, Content content = Content::smooth) {
  constexpr int kWidth = 1001;
  return make_image({kWidth, static_cast<int>(700'000 / kWidth / format.pixel_bytes()), format}, content, 1);
}

TEST_CASE("a lossless format gives back every kind of image that it holds") {
  const Workspace here;
  for (const std::string extension :
       {"png", "tif", "pgm", "ppm", "pnm", "pam", "webp", "bmp", "jp2", "exr", "pfm"}) {
    if (extension == "webp" && !has_opencv())
      return report_skipped("this build lacks the OpenCV or WebP module");
    const Capacity& capacity = format_by_extension(extension)->capacity;
    for (const SampleType type : capacity.types) {
      for (const Color color : capacity.colors) {
        if (extension == "exr" && PixelFormat{type, color}.has_alpha()) continue;  // premultiplying rounds
        CAPTURE(extension, name_of(type), name_of(color));
        const Image image = make_image({67, 33, {type, color}}, Content::noise, 1);
        here.write("in.tif", make_tiff({tiff_page(image)}));
        CHECK(copy(here, "in.tif", "out." + extension, {"--strict"}).empty());
        CHECK(is_same(here.load("out." + extension).image, image));
      }
    }
  }
}

TEST_CASE("lossless WebP keeps the colour of transparent pixels, and lossy WebP stays lossy") {
  if (!has_opencv()) return report_skipped("this build lacks the OpenCV or WebP module");
  const Workspace here;
  const Image image = make_image({40, 40, {u8, Color::rgba}}, Content::extremes, 1);
  here.save("in.png", image);
  copy(here, "in.png", "lossless.webp");
  copy(here, "lossless.webp", "again.webp");
  CHECK(is_same(here.load("again.webp").image, image));
  copy(here, "in.png", "lossy.webp", {"--quality", "50"});
  copy(here, "lossy.webp", "again.webp");
  CHECK_THAT(here.read("again.webp"), ContainsSubstring("VP8 "));
}

TEST_CASE("another reader sees the same pixels in a PNG of several blocks, at each compression") {
  if (!has_opencv()) return report_skipped("this build lacks the OpenCV or WebP module");
  const Workspace here;
  const Image image = tall_image(
      GENERATE(PixelFormat{u8, Color::gray}, PixelFormat{u8, Color::rgb}, PixelFormat{u16, Color::rgba}));
  here.save("in.pam", image);
  for (const std::string level : {"none", "fast", "small"}) {
    copy(here, "in.pam", level + ".PNG", {"--compression", level});
    CHECK(is_same(read_with_opencv(here.read(level + ".PNG")), image));
  }
  CHECK(here.read("none.PNG").size() > image.shape().bytes());
  CHECK(here.read("fast.PNG").size() < image.shape().bytes());
  CHECK(here.read("small.PNG").size() <= here.read("fast.PNG").size());
}

TEST_CASE("a TIFF keeps its lossless compression and its predictor, and libtiff reads the same samples") {
  const SampleType type = GENERATE(u8, u16, f32);
  const auto [compression, predicts] = GENERATE(table<int, bool>({{COMPRESSION_NONE, false},
                                                                  {COMPRESSION_PACKBITS, false},
                                                                  {COMPRESSION_LZW, true},
                                                                  {COMPRESSION_ADOBE_DEFLATE, false},
                                                                  {COMPRESSION_ADOBE_DEFLATE, true}}));
  CAPTURE(name_of(type), compression, predicts);
  const int predictor = !predicts     ? PREDICTOR_NONE
                        : type == f32 ? PREDICTOR_FLOATINGPOINT
                                      : PREDICTOR_HORIZONTAL;
  // Floats of every kind, NaN among them, must come back bit for bit.
  TiffPage page =
      tiff_page(tall_image({type, Color::rgb}, Content::special), {{TIFFTAG_COMPRESSION, compression}});
  if (predicts) page.fields[TIFFTAG_PREDICTOR] = predictor;
  const Workspace here;
  here.write("in.tif", make_tiff({page}));
  copy(here, "in.tif", "out.tif");
  const TiffPage written = read_tiff(here.path("out.tif"))[0];
  CHECK(written.fields.at(TIFFTAG_COMPRESSION) == compression);
  CHECK(written.fields.at(TIFFTAG_PREDICTOR) == predictor);
  CHECK((written.data == page.data));
}

TEST_CASE("a chosen compression overrides a TIFF's own") {
  const Workspace here;
  const TiffPage page =
      tiff_page(tall_image({u16, Color::gray}, Content::extremes), {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}});
  here.write("in.tif", make_tiff({page}));
  for (const std::string level : {"none", "fast", "small"}) {
    copy(here, "in.tif", level + ".tif", {"--compression", level});
    const TiffPage written = read_tiff(here.path(level + ".tif"))[0];
    CHECK(written.fields.at(TIFFTAG_COMPRESSION) ==
          (level == "none" ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE));
    CHECK((written.data == page.data));
  }
  CHECK(here.read("small.tif").size() < here.read("fast.tif").size());
}

TEST_CASE("the extension btf gives a BigTIFF, as a size past 4 GiB does") {
  const Workspace here;
  const TiffPage page = tiff_page(tall_image({u8, Color::rgb}));
  here.write("in.tif", make_tiff({{.data = "a"}, page}));
  copy(here, "in.tif", "out.BTF");
  CHECK(here.read("out.BTF").starts_with("II+"));
  CHECK((read_tiff(here.path("out.BTF")).at(1).data == page.data));
}

TEST_CASE("every page of a TIFF is filtered, and another format needs --page") {
  const Workspace here;
  const TiffPage thumbnail{.data = "t", .fields = {{TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE}}};
  const std::string original =
      make_tiff({{.data = "\1"}, thumbnail, {2, 1, 1, 16, 1, little_numbers({35, 0}, 2)}});
  here.write("in.tif", original);
  REQUIRE(here.run({"-f", "invert", "in.tif", "-o", "out.tif"}).code == 0);
  const std::vector<TiffPage> pages = read_tiff(here.path("out.tif"));
  REQUIRE(pages.size() == 2);
  CHECK(pages[0].data == "\xfe");
  CHECK(pages[1].data == little_numbers({65500, 65535}, 2));

  const Result refused = here.run({"-f", "copy", "in.tif", "-o", "out.png"});
  CHECK(refused.code == 1);
  CHECK_THAT(refused.err, ContainsSubstring("2 pages") && ContainsSubstring("--page"));
  CHECK(!here.exists("out.png"));
  copy(here, "in.tif", "out.png", {"--page", "2"});
  CHECK(samples_of(here.load("out.png").image.band()) == Samples{35, 0});

  CHECK(here.run({"-f", "copy", "in.tif", "--in-place", "--page", "1"}).code != 0);
  CHECK((here.read("in.tif") == original));
}

TEST_CASE("a JPEG made in blocks has the pixels of one that libjpeg makes whole, at the input's settings") {
  const JpegSettings settings =
      GENERATE(JpegSettings{95, {1, 1}}, JpegSettings{92, {2, 1}}, JpegSettings{60, {2, 2}});
  const Workspace here;
  // Over eight blocks, after which restart markers are used again.
  here.write("in.jpg", make_jpeg(make_image({1001, 850, {u8, Color::rgb}}, Content::smooth, 1), settings));
  const Image decoded = here.load("in.jpg").image;
  const auto check_equals_whole = [&](int quality, const Words& options) {
    CAPTURE(settings.quality, options);
    copy(here, "in.jpg", "out.jpg", options);
    here.write("whole.jpg", make_jpeg(decoded, {quality, settings.sampling}));
    CHECK(is_same(here.load("out.jpg").image, here.load("whole.jpg").image));
  };
  check_equals_whole(std::max(90, settings.quality), {"-f", "u8"});
  check_equals_whole(30, {"--quality", "30"});
  const std::size_t baseline_size = here.read("out.jpg").size();
  check_equals_whole(30, {"--quality", "30", "--compression", "small"});
  CHECK(here.read("out.jpg").size() < baseline_size);
}

TEST_CASE("CMYK stays CMYK in a JPEG") {
  const Workspace here;
  const Samples inks{10, 100, 200, 30};
  here.save("in.tif", make_image({1, 1, {u8, Color::cmyk}}, inks));
  CHECK(copy(here, "in.tif", "out.jpg", {"--quality", "100"}).empty());
  CHECK_THAT(samples_of(here.load("out.jpg").image.band()), Catch::Matchers::Approx(inks).margin(2));
}

TEST_CASE("Netpbm keeps its maxval and its plain form") {
  const std::string bytes = GENERATE("P1\n2 1\n1 0\n"s, "P2\n2 1\n100\n100 33\n"s, "P4\n9 1\n\xa5\x80"s,
                                     "P5\n2 1\n1023\n\3\xff\1\1"s, "P6\n1 1\n15\n\1\2\17"s);
  const Workspace here;
  CHECK(here.run({"-f", "copy", "-", "-o", "-"}, {bytes}).out == bytes);
}

TEST_CASE("the bytes of an output do not depend on threads, parts or memory") {
  const Workspace here;
  here.save("in.ppm", make_image({1001, 600, {u8, Color::rgb}}, Content::smooth, 1));
  const std::string name = GENERATE("out.jpg", "out.png", "out.tif");
  const auto output_with = [&](Words options) {
    options.insert(options.end(), {"--compression", "fast", "-f", "gaussian:2"});
    copy(here, "in.ppm", name, options);
    return here.read(name);
  };
  const std::string alone = output_with({"-j", "1"});
  CHECK((output_with({"-j", "5", "--parts", "7"}) == alone));
  CHECK((output_with({"-j", "3", "--memory", "2M"}) == alone));
}

TEST_CASE("deflated bytes do not depend on what the heap held before") {
  const Image image = make_image({300, 200, {u8, Color::rgb}}, Content::smooth, 1);
  const auto deflated_after = [&](std::uint16_t junk) {
    // Freed at once, for the stream to get. As a count of bits, 9 is a valid size of its window.
    std::vector<std::uint16_t>(sizeof(isal_zstream) / 2, junk).clear();
    std::string stream;
    stream.reserve(1 << 20);
    append_deflated(as_text(image.band().data, image.band().bytes()), Compression::fast, true, stream);
    return stream;
  };
  CHECK((deflated_after(0) == deflated_after(9)));
}

TEST_CASE("a pipe at either end gives the bytes that files give") {
  const Workspace here;
  const std::string extension = GENERATE("jpg", "png", "tif", "ppm");
  here.save("in." + extension, tall_image({u8, Color::rgb}));
  REQUIRE(here.run({"-f", "normalize", "in." + extension, "-o", "out." + extension}).code == 0);
  const Result piped = here.shell("cat in.* | \"$IMGFILT\" -f normalize - -o - | cat");
  INFO(piped);
  CHECK(piped.code == 0);
  CHECK((piped.out == here.read("out." + extension)));
}

TEST_CASE("pixels are converted with white staying white, and alpha laid on white") {
  const auto converted = [](PixelFormat from, const Samples& pixel, PixelFormat to) {
    constexpr int kWidth = 1100;
    const Image source = make_image({kWidth, 1, from}, pixel);
    Image target(source.shape().with(to));
    convert_rows(source.band(), target.band());
    const Samples all = samples_of(target.band());
    return Samples(all.end() - to.channels(), all.end());
  };
  CHECK(converted({u16, Color::rgb}, {32896, 65535, 128}, {u8, Color::rgb}) == Samples{128, 255, 0});
  CHECK(converted({u16, Color::gray}, {129}, {u8, Color::rgb}) == Samples{1, 1, 1});
  CHECK(converted({f32, Color::rgba}, {-1, NAN, INFINITY, 0.5}, {u16, Color::rgba}) ==
        Samples{0, 0, 65535, 32768});
  CHECK(converted({u8, Color::rgb}, {255, 51, 0}, {f32, Color::rgb}) == Samples{1, 0.2F, 0});
  CHECK(converted({u8, Color::rgba}, {200, 100, 0, 51}, {u8, Color::rgb}) == Samples{244, 224, 204});
  CHECK(converted({u8, Color::gray_alpha}, {7, 0}, {u8, Color::gray}) == Samples{255});
  CHECK(converted({u8, Color::gray_alpha}, {7, 9}, {u8, Color::rgba}) == Samples{7, 7, 7, 9});
  CHECK(converted({u8, Color::rgb}, {255, 0, 0}, {u8, Color::gray}) == Samples{76});
  CHECK(converted({u8, Color::cmyk}, {255, 0, 0, 51}, {u8, Color::rgb}) == Samples{0, 204, 204});
}

TEST_CASE("what an output cannot hold is named in a warning, and fails under --strict") {
  struct Loss {
    PixelFormat format;
    Samples pixel;
    std::string output;
    std::string warning;
    Samples result;
  };
  const Loss loss =
      GENERATE(values<Loss>({{{u16, Color::gray}, {32896}, "out.jpg", "16-bit", {128}},
                             {{f32, Color::gray}, {-0.5}, "out.png", "clipped", {0}},
                             {{u8, Color::gray_alpha}, {0, 0}, "out.jpg", "laid on white", {255}},
                             {{u8, Color::cmyk}, {0, 255, 0, 0}, "out.png", "CMYK", {255, 0, 255}},
                             {{u8, Color::rgb}, {0, 255, 0}, "out.pgm", "grey", {150}},
                             {{u8, Color::gray}, {128}, "out.pbm", "black or white", {255}}}));
  const Workspace here;
  here.save("in.tif", make_image({1, 1, loss.format}, loss.pixel));
  const Result strict = here.run({"-f", "copy", "in.tif", "-o", loss.output, "--strict"});
  CHECK(strict.code == 1);
  CHECK_THAT(strict.err, ContainsSubstring(loss.warning));
  CHECK(here.files() == Words{"in.tif"});
  CHECK_THAT(copy(here, "in.tif", loss.output),
             ContainsSubstring("warning") && ContainsSubstring(loss.warning));
  CHECK(samples_of(here.load(loss.output).image.band()) == loss.result);
}

}  // namespace
}  // namespace imgfilt::test
