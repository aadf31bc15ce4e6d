// BMP, OpenEXR, JPEG 2000, WebP and Radiance: unusual files, and what each holds besides its pixels.

#include <bit>

#include "tests/cli/inventory.h"

namespace imgfilt::test {
namespace {

/// Without the file's own header.
std::string make_dib(std::uint64_t width, std::uint64_t bits, std::uint64_t compression,
                     const std::string& palette, const std::string& pixels) {
  return little_numbers({40, width, 1}, 4) + little_numbers({1, bits}, 2) +
         little_numbers({compression, 0, 0, 0, palette.size() / 4, 0}, 4) + palette + pixels;
}

TEST_CASE("a bare DIB is read, with runs that cover a row's padding") {
  const Workspace here;
  const std::string palette = "\3\2\1\0\6\5\4\0"s;
  convert(here, make_dib(3, 8, 1, palette, "\1\0\3\1\0\0\0\1"s), "tif");
  CHECK(samples_in(here, "out.tif") == Samples{1, 2, 3, 4, 5, 6, 4, 5, 6});
  convert(here, make_dib(3, 4, 2, palette, "\x08\x10\0\1"s), "tif");
  CHECK(samples_in(here, "out.tif") == Samples{4, 5, 6, 1, 2, 3, 4, 5, 6});
  here.write("in", make_dib(3, 8, 1, palette, "\5\0\0\1"s));
  CHECK_THAT(expect_code(1, here.run({"max", "in"})).err, ContainsSubstring("leaves the image"));
  check_lost(make_dib(1, 32, 0, "", "\1\2\3\4"), "fourth channel", true);
}

TEST_CASE("another reader sees the same pixels in a BMP of several blocks") {
  if (!has_opencv()) return report_skipped("this build lacks the OpenCV or WebP module");
  const Workspace here;
  const Image image = make_image(
      {1001, 600, {SampleType::u8, GENERATE(Color::gray, Color::rgb, Color::rgba)}}, Content::noise, 1);
  here.save("out.bmp", image);
  CHECK((bytes_of(read_with_opencv(here.read("out.bmp"))) == bytes_of(image)));
}

/// One pixel of uncompressed floats. The channels must be in the order of their names.
std::string make_exr(const std::vector<std::pair<std::string, float>>& channels,
                     std::uint64_t display_side = 1, const std::string& more = "") {
  const auto attribute = [](const std::string& name, const std::string& type, const std::string& value) {
    return name + '\0' + type + '\0' + little_bytes(value.size(), 4) + value;
  };
  std::string list;
  std::string pixel;
  for (const auto& [name, value] : channels) {
    list += name + '\0' + little_numbers({2, 0, 1, 1}, 4);
    pixel += little_bytes(std::bit_cast<std::uint32_t>(value), 4);
  }
  const std::string one = little_bytes(std::bit_cast<std::uint32_t>(1.0F), 4);
  const std::string head =
      "v/1\1\2\0\0\0"s + attribute("channels", "chlist", list + '\0') +
      attribute("compression", "compression", "\0"s) + attribute("dataWindow", "box2i", std::string(16, 0)) +
      attribute("displayWindow", "box2i", little_numbers({0, 0, display_side - 1, display_side - 1}, 4)) +
      attribute("lineOrder", "lineOrder", "\0"s) + attribute("pixelAspectRatio", "float", one) +
      attribute("screenWindowCenter", "v2f", std::string(8, 0)) +
      attribute("screenWindowWidth", "float", one) +
      (more.empty() ? "" : attribute("chromaticities", "chromaticities", more)) + '\0';
  return head + little_bytes(head.size() + 8, 8) + little_numbers({0, pixel.size()}, 4) + pixel;
}

TEST_CASE("OpenEXR keeps its depths, its light at alpha 0, its windows and its primaries") {
  if (!has_module("exr")) return report_skipped("this build has no OpenEXR module");
  const Workspace here;
  CHECK_THAT(convert(here, make_exr({{"Z", 250}}), "exr").bytes, ContainsSubstring("Z\0\2\0\0\0"s));
  CHECK(samples_in(here, "out.exr") == Samples{250});
  const std::string glow = make_exr({{"A", 0}, {"B", 3}, {"G", 2}, {"R", 1}});
  for (const std::string extension : {"exr", "tif"}) {
    CHECK(convert(here, glow, extension, {"-f", "box", "--border", "reflect"}).warnings.empty());
    CHECK(samples_in(here, "out." + extension) == Samples{1, 2, 3, 0});
    CHECK(here.load("out." + extension).header.meaning.is_premultiplied);
  }
  CHECK_THAT(convert(here, glow, "png").warnings, ContainsSubstring("light where alpha is 0"));
  convert(here, make_exr({{"A", 0.5F}, {"Y", 0.1F}}), "png");
  CHECK(samples_in(here, "out.png") == Samples{31754, 32768});
  check_carried(make_exr({{"Y", 1}}, 100), little_numbers({0, 0, 99, 99}, 4), "display window");
  CHECK_THAT(convert(here, make_exr({{"Y", 1}}, 1, std::string(32, '>')), "exr").bytes,
             ContainsSubstring(std::string(32, '>')));
  check_lost(make_exr({{"Y", 1}, {"Z", 2}}), "only 1 of its 2 channels", true);
  check_lost(make_exr({{"Y", 1}}) + "a reading", "trailing", true);
}

TEST_CASE("JPEG 2000 is read in sYCC and under 8 bits, and keeps its boxes") {
  if (!has_module("jpeg2000")) return report_skipped("this build has no JPEG 2000 module");
  const Workspace here;
  here.save("plain.jp2", make_image({1, 1, kRgb}, {100, 128, 178}));
  const std::string plain = here.read("plain.jp2");
  std::string sycc = plain;
  sycc[sycc.find("colr") + 10] = 18;
  convert(here, sycc, "tif");
  CHECK(samples_in(here, "out.tif") == Samples{170, 64, 100});

  // Samples are coded as their distance from the middle level, so 128 + 7 of 8 bits is 15 of 4.
  here.save("gray.jp2", make_image(gray(2, 1), {128 + 7, 128 - 7}));
  std::string narrow = here.read("gray.jp2");
  narrow.erase(0, narrow.find("jp2c") + 4)[42] = 3;
  convert(here, narrow, "tif");
  CHECK(samples_in(here, "out.tif") == Samples{255, 17});

  const std::string map = "uuid\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03tie points";
  check_carried(plain + big_bytes(4 + map.size(), 4) + map, map, "georeferencing");
  check_lost(plain + "a reading", "trailing", true);
}

TEST_CASE("WebP keeps its unknown chunks, and Radiance its exposure") {
  if (!has_opencv()) return report_skipped("this build lacks the OpenCV or WebP module");
  const Workspace here;
  const Image image = make_image({9, 2, kRgb}, Content::noise, 1);
  here.save("in.webp", image, {.records = {{Container::webp, "NOTE", "a note"}}});
  check_carried(here.read("in.webp"), "a note", "NOTE chunk");
  check_lost(here.read("in.webp") + "a reading", "trailing", true);
  const std::string radiance =
      "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\nEXPOSURE=2\n\n-Y 1 +X 1\n\x40\x40\x40\x80";
  check_carried(radiance, "EXPOSURE=2\n", "exposure");
  check_lost(radiance + "a reading", "9 trailing", true);
}

}  // namespace
}  // namespace imgfilt::test
