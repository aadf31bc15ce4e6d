// Cropping and resizing files: what is read, and what becomes of the metadata.

#include "core/base/difference.h"
#include "core/formats/metadata/exif.h"
#include "tests/cli/series.h"
#include "tests/cli/support/files.h"

namespace imgfilt::test {
namespace {

Field doubles_field(std::uint16_t tag, const std::vector<double>& numbers) {
  return {tag,
          static_cast<FieldType>(12),
          numbers.size(),
          {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)}};
}

/// The fields of a TIFF of 8x4 pixels, once it is cropped to 4x2 at (2, 1) and then halved.
Directory fields_after_shrinking(Directory fields, std::string* warnings = nullptr) {
  const Workspace here;
  here.write("a.tif", raw_tiff({{std::move(fields), std::string(32, 'a'), 8, 4}}));
  const Result result =
      expect_code(0, here.run({"-f", "crop:4x2+2+1", "-f", "resize:50%", "a.tif", "-o", "b.tif"}));
  if (warnings != nullptr) *warnings = result.err;
  CHECK((warnings != nullptr || result.err.empty()));
  return first_directory(here.read("b.tif"), any_tag);
}

std::vector<double> doubles_in(const Directory& fields, std::uint16_t tag) {
  const Field* field = find_field(fields, tag);
  REQUIRE(field != nullptr);
  std::vector<double> numbers(field->count);
  std::memcpy(numbers.data(), field->value.data(), field->value.size());
  return numbers;
}

}  // namespace

TEST_CASE("a crop of any layout is that part of the whole image") {
  const Workspace here;
  const Image image = make_image({100, 90, kRgb}, Content::smooth, 1);
  for (const char* name : {"a.ppm", "a.png", "a.jpg", "a.bmp", "a.tif"}) here.save(name, image);
  here.write("progressive.jpg", make_jpeg(image, {.progressive = true}));
  here.write(
      "strips.tif",
      make_tiff({tiff_page(image, {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}, {TIFFTAG_ROWSPERSTRIP, 7}})}));
  TiffPage tiled = tiff_page(image);
  tiled.tile_side = 16;
  here.write("tiles.tif", make_tiff({tiled}));
  for (const std::string& name : here.files()) {
    INFO(name);
    const Image expected = apply(reference_backend(), {"box:5", "crop:30x20+37+41"}, here.load(name).image);
    CHECK(expect_code(0, here.run({"-f", "box:5", "-f", "crop:30x20+37+41", name, "-o", "out.ppm"}))
              .err.empty());
    CHECK_FALSE(first_difference(expected.band(), here.load("out.ppm").image.band()));
  }
  expect_code(1, here.run({"-f", "crop:30x20+71+0", "a.ppm", "-o", "no.ppm"}));
  CHECK_FALSE(here.exists("no.ppm"));
}

TEST_CASE("a crop decodes only the tiles that it needs, and still notices what follows the image") {
  const Workspace here;
  const Image image = make_image({64, 64, kRgb}, Content::noise, 1);
  TiffPage tiled = tiff_page(image, {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}});
  tiled.tile_side = 16;
  here.write("a.tif", make_tiff({tiled}).replace(8, 20, 20, '\xff'));  // the first tile
  expect_code(1, here.run({"-f", "copy", "a.tif", "-o", "out.tif"}));
  expect_code(0, here.run({"-f", "crop:9x9+20+0", "a.tif", "-o", "out.tif"}));
  for (const std::string name : {"a.jpg", "a.ppm"}) {
    here.save(name, image);
    here.write(name, here.read(name) + here.read(name));
    CHECK_THAT(expect_code(1, here.run({"-f", "crop:9x9", name, "-o", "out.png", "--strict"})).err,
               ContainsSubstring("only the first of its images"));
  }
}

TEST_CASE("a GeoTIFF stays in its place on the map") {
  const Directory placed{doubles_field(33550, {10, 20, 0}), doubles_field(33922, {0, 0, 0, 1000, 5000, 0})};
  Directory found = fields_after_shrinking(placed);
  CHECK(doubles_in(found, 33550) == std::vector<double>{20, 40, 0});
  CHECK(doubles_in(found, 33922) == std::vector<double>{0, 0, 0, 1020, 4980, 0});

  Directory by_centres = placed;
  by_centres.push_back(short_field(34735, {1, 1, 0, 1, 1025, 0, 1, 2}));
  CHECK(doubles_in(fields_after_shrinking(by_centres), 33922) == std::vector<double>{0, 0, 0, 1025, 4970, 0});

  found =
      fields_after_shrinking({doubles_field(34264, {1, 2, 0, 100, 3, 4, 0, 200, 0, 0, 0, 0, 0, 0, 0, 1})});
  CHECK(doubles_in(found, 34264) == std::vector<double>{2, 4, 0, 104, 6, 8, 0, 210, 0, 0, 0, 0, 0, 0, 0, 1});
  std::string warnings;
  CHECK(find_field(fields_after_shrinking({doubles_field(33920, {1})}, &warnings), 33920) == nullptr);
  CHECK_THAT(warnings, ContainsSubstring("the new size outdates its georeferencing"));
}

TEST_CASE("a microscope's pixel size follows") {
  Directory imagej{text_field(270, "ImageJ=1.54\nunit=micron\nxorigin=6\n")};
  set_resolution(imagej, {1, 1});
  const Directory found = fields_after_shrinking(imagej);
  CHECK(resolution_in(found).value().x == 0.5);
  CHECK_THAT(find_field(found, 270)->value, ContainsSubstring("xorigin=2\n"));
  const Directory ome = fields_after_shrinking({text_field(
      270, R"(<OME><Pixels SizeX="8" SizeY="4" PhysicalSizeX="0.3" PhysicalSizeXUnit="nm"/></OME>)")});
  CHECK_THAT(find_field(ome, 270)->value,
             ContainsSubstring(R"(SizeX="2" SizeY="1" PhysicalSizeX="0.6" PhysicalSizeXUnit="nm")"));
}

TEST_CASE("a photograph's EXIF states the new size") {
  const Workspace here;
  Field details = Field::of_numbers(kExifDirectory, FieldType::u32, {0});
  details.children = {short_field(37396, {20, 10}), short_field(40962, {40}),
                      Field::of_numbers(40963, FieldType::u32, {30})};
  Directory main{details};
  set_resolution(main, {300, 300, Resolution::Unit::inch});
  here.save("a.jpg", make_image({40, 30, kRgb}, Content::smooth, 1), {.exif = serialize(main)});
  expect_code(0, here.run({"-f", "resize:20x", "a.jpg", "-o", "b.jpg"}));
  const Metadata metadata = here.load("b.jpg").header.metadata;
  const Directory found = first_directory(metadata.exif, any_tag);
  CHECK(metadata.resolution.value().x == 150);
  const Directory& children = find_field(found, kExifDirectory)->children;
  CHECK(field_number(children, 40962, 0) == 20);
  CHECK(field_number(children, 40963, 0) == 15);
  CHECK(find_field(children, 37396)->numbers() == std::vector<std::uint64_t>{10, 5});
}

TEST_CASE("a huge image shrinks within the memory limit, and a huge result is refused") {
  const Workspace here;
  here.save("a.pgm", make_image(gray(8000, 8000), {77}));
  for (const char* filter : {"resize:100x", "resize:8x", "resize:3000x"}) {
    CHECK(
        expect_code(0, here.run({"-f", filter, "a.pgm", "-o", "out.pgm", "--memory", "24M"})).peak_kibibytes <
        56 << 10);
    CHECK(Json::parse(here.run({"stats", "out.pgm", "--json"}).out).at("channels").at(0).at("mean") == 77);
  }
  CHECK_THAT(expect_code(1, here.run({"-f", "resize:900000x", "a.pgm", "-o", "out.pgm"})).err,
             ContainsSubstring("--max-pixels"));
}

TEST_CASE("crop keeps a palette, and nodata") {
  const Workspace here;
  here.write("a.png", make_png({2, 1, 8, 3, {0, 1}, {{"PLTE", "abcdef"}}}));
  expect_code(0, here.run({"-f", "crop:1x1+1+0", "a.png", "-o", "b.png"}));
  CHECK_THAT(here.read("b.png"), ContainsSubstring("PLTEabcdef"));
  CHECK(here.run({"-f", "resize:5x", "--indexed", "a.png", "-o", "b.png"}).err.empty());
  CHECK(here.run({"-f", "resize:5x:nearest", "--indexed", "a.png", "-o", "c.png"}).err.empty());
  CHECK(here.read("b.png") == here.read("c.png"));
  CHECK_THAT(here.run({"-f", "resize:5x:nearest", "a.png", "-o", "b.png"}).err,
             ContainsSubstring("--indexed"));
  here.save("a.tif", make_image(gray(5, 2), {9, 9, 9, 9, 9, 99, 10, 0, 30, 50}));
  expect_code(0, here.run({"-f", "crop:4x1+1+1", "-f", "box:3x1", "--nodata", "0", "a.tif", "-o", "b.tif"}));
  CHECK(samples_in(here, "b.tif") == Samples{10, 0, 40, 43});
}

}  // namespace imgfilt::test
