#include "core/formats/metadata/metadata.h"

#include "core/formats/bytes.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using namespace std::string_literals;

Chunk exif_segment(int orientation) { return {"\xe1", "Exif\0\0"s + make_exif(orientation)}; }
Chunk xmp_segment(const std::string& xmp) { return {"\xe1", "http://ns.adobe.com/xap/1.0/\0"s + xmp}; }

std::string jpeg_with(std::vector<Chunk> segments) {
  return make_jpeg(make_image({40, 36, kRgb}, Content::smooth, 1), {.segments = std::move(segments)});
}

/// What a run that must succeed printed.
std::string filter(const Workspace& here, const Words& arguments) {
  const Result result = here.run(arguments);
  INFO(result);
  REQUIRE(result.code == 0);
  return result.err;
}

/// How a camera stores the picture, from EXIF's table of the sides that the first row and column show.
Image stored_as(const Image& upright, int orientation) {
  const int right = upright.shape().width - 1;
  const int bottom = upright.shape().height - 1;
  const Shape shape = orientation < 5 ? upright.shape() : gray(bottom + 1, right + 1);
  Image stored(shape);
  for (int row = 0; row < shape.height; ++row) {
    for (int column = 0; column < shape.width; ++column) {
      const std::pair<int, int> places[] = {
          {column, row}, {right - column, row}, {right - column, bottom - row}, {column, bottom - row},
          {row, column}, {right - row, column}, {right - row, bottom - column}, {row, bottom - column}};
      const auto [x, y] = places[orientation - 1];
      stored.band().row(row)[column] = upright.band().row(y)[x];
    }
  }
  return stored;
}

TEST_CASE("all eight orientations come out upright, with emboss lit from the same side") {
  // Flat squares of 8 pixels, which JPEG holds exactly.
  Samples squares;
  for (int i = 0; i < 40 * 48; ++i)
    squares.push_back(static_cast<std::uint8_t>(i % 40 / 8 * 50 + i / 320 * 77));
  const Image upright = make_image(gray(40, 48), squares);
  const Image expected = test::apply(reference_backend(), {"emboss"}, upright);
  const int orientation = GENERATE(range(1, 9));
  const Image stored = stored_as(upright, orientation);
  const Workspace here;
  here.write("in.jpg", make_jpeg(stored, {.quality = 100, .segments = {exif_segment(orientation)}}));
  here.write("in.tif", make_tiff({tiff_page(stored, {{TIFFTAG_ORIENTATION, orientation}})}));
  here.write("in.png", make_png({stored.shape().width,
                                 stored.shape().height,
                                 8,
                                 0,
                                 samples_of(stored.band()),
                                 {{"eXIf", make_exif(orientation)}}}));
  for (const std::string input : {"in.jpg", "in.tif", "in.png"}) {
    CAPTURE(orientation, input);
    filter(here, {"-f", "emboss", input, "-o", "out.png"});
    // Were the tag not reset, loading would turn the picture again.
    const Loaded result = here.load("out.png");
    CHECK(result.image.shape() == expected.shape());
    CHECK((bytes_of(result.image) == bytes_of(expected)));
  }
}

TEST_CASE("turning a picture turns its resolution too, and resets the orientation in its XMP") {
  const Workspace here;
  here.write("in.jpg", jpeg_with({exif_segment(6), xmp_segment("<x tiff:Orientation=\"6\"/>")}));
  filter(here, {"-f", "copy", "in.jpg", "-o", "out.jpg"});
  const Metadata metadata = here.load("out.jpg").header.metadata;
  CHECK(metadata.xmp == "<x tiff:Orientation=\"1\"/>");
  const Directory exif = first_directory(metadata.exif, [](std::uint16_t) { return true; });
  CHECK(field_number(exif, TIFFTAG_ORIENTATION, 0) == 1);
  CHECK(field_number(exif, TIFFTAG_XRESOLUTION, 0) == 150);
  CHECK(metadata.resolution.value().x == 150);
  CHECK(metadata.resolution.value().y == 300);
}

TEST_CASE("ICC, EXIF, XMP and resolution pass between any two formats that hold them, but no thumbnail") {
  const std::string icc = make_icc("RGB ", 70'000);  // more than one JPEG segment holds
  const std::string xmp = "<x:xmpmeta>caf\xc3\xa9</x:xmpmeta>";
  const Workspace here;
  here.write("in.jpg", jpeg_with({exif_segment(1),
                                  xmp_segment(xmp),
                                  {"\xe2", "ICC_PROFILE\0\2\2"s + icc.substr(60'000)},
                                  {"\xe2", "ICC_PROFILE\0\1\2"s + icc.substr(0, 60'000)}}));
  const std::string first = "first."s + GENERATE("jpg", "png", "tif", "webp");
  if (first == "first.webp" && !has_opencv())
    return report_skipped("this build lacks the OpenCV or WebP module");
  CHECK(filter(here, {"-f", "sharpen", "in.jpg", "-o", first}).empty());
  CHECK(here.read(first).find(kThumbnail) == std::string::npos);
  for (const std::string second : {"second.jpg", "second.png", "second.tif", "second.webp"}) {
    if (second == "second.webp" && !has_opencv()) continue;
    CAPTURE(first, second);
    CHECK(filter(here, {"-f", "sharpen", first, "-o", second}).empty());
    const Metadata metadata = here.load(second).header.metadata;
    CHECK((metadata.icc == icc));
    CHECK(metadata.xmp == xmp);
    CHECK_THAT(metadata.exif, ContainsSubstring(kCamera));
    CHECK(metadata.resolution.value().x == 300);
    CHECK(metadata.resolution.value().y == 150);
    CHECK(metadata.resolution.value().unit == Resolution::Unit::inch);
  }
}

TEST_CASE("stripping leaves colour information only") {
  const std::string icc = make_icc("RGB ", 500);
  const Workspace here;
  here.write("in.jpg", jpeg_with({exif_segment(6),
                                  xmp_segment("<private/>"),
                                  {"\xfe", "a private remark"},
                                  {"\xe2", "ICC_PROFILE\0\1\1"s + icc}}));
  filter(here, {"-f", "copy", "in.jpg", "-o", "kept.jpg"});
  CHECK_THAT(here.read("kept.jpg"), ContainsSubstring("a private remark"));
  filter(here, {"-f", "copy", "in.jpg", "-o", "out.jpg", "--strip"});
  CHECK_THAT(here.read("out.jpg"),
             ContainsSubstring(icc) && !ContainsSubstring("private") && !ContainsSubstring(kCamera));
  CHECK(here.load("out.jpg").image.shape().width == 36);
}

TEST_CASE("a PNG's colour chunks and text stay in a PNG, and become a profile unless they say sRGB") {
  const Workspace here;
  const auto write_with_gamma = [&](int gamma) {
    here.write("in.png", make_png({.samples = {1},
                                   .chunks = {{"gAMA", big_bytes(gamma, 4)}},
                                   .late_chunks = {{"tEXt", "Title\0Dunes"s}}}));
  };
  write_with_gamma(100'000);
  CHECK(filter(here, {"-f", "copy", "in.png", "-o", "out.png"}).empty());
  CHECK_THAT(here.read("out.png"),
             ContainsSubstring("gAMA" + big_bytes(100'000, 4)) && ContainsSubstring("tEXtTitle\0Dunes"s));
  if (has_module("color")) {
    filter(here, {"-f", "copy", "in.png", "-o", "out.jpg"});
    CHECK(here.load("out.jpg").header.meaning.is_light());
  }
  write_with_gamma(45'455);
  CHECK_THAT(filter(here, {"-f", "copy", "in.png", "-o", "out.jpg"}), !ContainsSubstring("colour chunks"));
}

TEST_CASE("a profile goes with the colours that it described") {
  const Workspace here;
  here.save("rgb.png", make_image({2, 2, kRgb}, {1}), {.icc = make_icc("RGB ", 500)});
  CHECK(filter(here, {"-f", "gray", "rgb.png", "-o", "out.png"}).empty());
  CHECK(here.load("out.png").header.metadata.icc.empty());
  here.save("cmyk.tif", make_image({2, 2, {SampleType::u8, Color::cmyk}}, {1}),
            {.icc = make_icc("CMYK", 500)});
  CHECK_THAT(filter(here, {"-f", "copy", "cmyk.tif", "-o", "out.png"}), ContainsSubstring("ICC profile"));
  CHECK(here.load("out.png").header.metadata.icc.empty());
}

TEST_CASE("whatever else of a file is left out gets a warning") {
  const Workspace here;
  const auto warning_for = [&](const std::string& bytes, const std::string& output) {
    here.write("in", bytes);
    return filter(here, {"-f", "copy", "in", "-o", output});
  };
  CHECK_THAT(warning_for(jpeg_with({exif_segment(1)}), "out.ppm"), ContainsSubstring("(EXIF)"));
  CHECK_THAT(warning_for(jpeg_with({{"\xe1", "Exif\0\0MM\0*\1\1\1\1"s}}), "out.jpg"),
             ContainsSubstring("EXIF data is damaged"));
  CHECK_THAT(warning_for(jpeg_with({{"\xe2", "ICC_PROFILE\0\1\2half"s}}), "out.jpg"),
             ContainsSubstring("incomplete"));
  CHECK_THAT(warning_for(jpeg_with({xmp_segment("<x GCamera:MotionPhoto=\"1\"/>")}), "out.jpg"),
             ContainsSubstring("video"));
  CHECK_THAT(warning_for(jpeg_with({xmp_segment("<x hdrgm:Version=\"1.0\"/>")}), "out.jpg"),
             ContainsSubstring("gain map"));
  const Chunk long_xmp{"iTXt", "XML:com.adobe.xmp\0\0\0\0\0<x/>"s + std::string(70'000, ' ')};
  CHECK_THAT(warning_for(make_png({.samples = {1}, .chunks = {long_xmp}}), "out.jpg"),
             ContainsSubstring("too large"));
  CHECK_THAT(warning_for(jpeg_with({{"\xfe", "By me"}}), "out.png"), ContainsSubstring("comments"));
  const auto png_with = [](const std::string& text) {
    return make_png({.samples = {1}, .chunks = {{"tEXt", text}}});
  };
  CHECK_THAT(warning_for(png_with("Copyright\0Mine"s), "out.jpg"), ContainsSubstring("PNG text"));
  CHECK(warning_for(png_with("Software\0Some"s), "out.jpg").empty());
  here.save("map.tif", make_image(gray(1, 1), {1}),
            {.records = {{Container::tiff, "",
                          serialize({Field::of_numbers(34735, FieldType::u16, {1, 1, 0, 0})})}}});
  CHECK_THAT(warning_for(here.read("map.tif"), "out.png"), ContainsSubstring("georeferencing"));
  CHECK(warning_for(here.read("map.tif"), "out.tif").empty());
  CHECK(filter(here, {"-f", "f32", "-e", "v / v[1,0]", "map.tif", "-o", "out.tif"}).empty());
  CHECK(filter(here, {"-e", "v * 255 / v[1,0]", "map.tif", "-o", "out.tif"}).empty());

  const Field layers = Field::of_bytes(37724, FieldType::undefined, "Adobe Photoshop Document Data Block");
  here.save("layers.tif", make_image(gray(1, 1), {1}),
            {.records = {{Container::tiff, "", serialize({layers})}}});
  CHECK_THAT(warning_for(here.read("layers.tif"), "out.tif"), ContainsSubstring("layers are left out"));
}

/// The index of a Multi-Picture file whose second picture is of this type.
Chunk pictures_segment(std::uint32_t type) {
  const std::string entries = little_bytes(0x030000, 4) + std::string(12, 0) + little_bytes(type, 4) +
                              little_bytes(jpeg_with({}).size(), 4) + std::string(8, 0);
  return {"\xe2", "MPF\0"s + serialize({Field::of_bytes(0xb002, FieldType::undefined, entries)})};
}

std::string described_tiff(const Workspace& here, const std::string& description) {
  here.save("described.tif", make_image(gray(8, 8), Content::noise, 1),
            {.exif = serialize({Field::of_bytes(270, FieldType::text, description + '\0')})});
  return here.read("described.tif");
}

TEST_CASE("pictures and videos after the first image get a warning, and are never lost in place") {
  const Workspace here;
  const std::pair<std::string, std::string> files[] = {
      {"P5 1 1 255\naP5 1 1 255\nb", "only the first"},
      {"P5 1 1 255\na\nP5 1 1 255\nb", "only the first"},
      {"P2 1 1 255\n1\n\nP2 1 1 255\n2\n", "only the first"},
      {jpeg_with({}) + jpeg_with({}), "only the first"},
      {jpeg_with({pictures_segment(0x020002)}) + jpeg_with({}), "only the first"},
      {jpeg_with({}) + "MotionPhoto_Data\0\0\0\x18"s + "ftypmp42", "video"},
      {described_tiff(here, "ImageJ=1.54\nimages=5\n"), "first frame"}};
  for (const auto& [bytes, loss] : files) {
    INFO(loss);
    here.write("in", bytes);
    CHECK_THAT(filter(here, {"-f", "copy", "in", "-o", "out.tif"}), ContainsSubstring(loss));
    if (bytes[0] == 'P') continue;  // Netpbm takes the whole run
    const Result result = here.run({"-f", "invert", "in", "--in-place"});
    CHECK(result.code == 1);
    CHECK_THAT(result.err, ContainsSubstring(loss));
    CHECK((here.read("in") == bytes));
  }
  for (const std::string& harmless :
       {jpeg_with({pictures_segment(0x010001)}) + jpeg_with({}), jpeg_with({}) + std::string(99, 0)}) {
    here.write("in", harmless);
    CHECK(filter(here, {"-f", "invert", "in", "--in-place"}).empty());
  }
}

TEST_CASE("a stack's description is kept only while it is true") {
  const Workspace here;
  here.write("in.tif", described_tiff(here, R"(<?xml version="1.0"?><OME><Pixels Type="uint8"/></OME>)"));
  CHECK(filter(here, {"-f", "median", "in.tif", "-o", "out.tif"}).empty());
  CHECK_THAT(here.read("out.tif"), ContainsSubstring("uint8"));
  CHECK(filter(here, {"-f", "u16", "in.tif", "-o", "out.tif"}).empty());
  CHECK_THAT(here.read("out.tif"), ContainsSubstring("uint16") && !ContainsSubstring("uint8"));
}

}  // namespace
}  // namespace imgfilt::test
