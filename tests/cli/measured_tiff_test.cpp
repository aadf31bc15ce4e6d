// TIFF as maps, microscopes and scanners write it.

#include <bit>
#include <cmath>

#include "tests/cli/inventory.h"

namespace imgfilt::test {
namespace {

constexpr std::uint16_t kNodataTag = 42113;

Field description(const std::string& text) { return text_field(TIFFTAG_IMAGEDESCRIPTION, text); }

RawPage numbers_page(int bits, int format, const std::vector<std::uint64_t>& stored, Directory fields = {}) {
  fields.insert(fields.end(), {short_field(TIFFTAG_BITSPERSAMPLE, {static_cast<std::uint64_t>(bits)}),
                               short_field(TIFFTAG_SAMPLEFORMAT, {static_cast<std::uint64_t>(format)})});
  return {fields, little_numbers(stored, bits / 8), stored.size()};
}

RawPage floats_page(const std::vector<float>& values, Directory fields = {}) {
  std::vector<std::uint64_t> stored;
  stored.reserve(values.size());
  for (const float value : values) stored.push_back(std::bit_cast<std::uint32_t>(value));
  return numbers_page(32, SAMPLEFORMAT_IEEEFP, stored, std::move(fields));
}

RawPage bands_page(std::uint64_t photometric, std::uint64_t samples, const std::vector<std::uint64_t>& extras,
                   const std::vector<std::uint64_t>& stored) {
  RawPage page{
      {short_field(TIFFTAG_PHOTOMETRIC, {photometric}), short_field(TIFFTAG_SAMPLESPERPIXEL, {samples})},
      little_numbers(stored),
      stored.size() / samples};
  if (!extras.empty()) page.fields.push_back(short_field(TIFFTAG_EXTRASAMPLES, extras));
  return page;
}

TEST_CASE("a band is alpha only where the file says so, and keeps its label") {
  const Workspace here;
  const auto check_blur = [&](const RawPage& page, const Samples& expected) {
    const std::string tiff = raw_tiff({page});
    const Converted result = convert(here, tiff, "tif", {"-f", "box"});
    CHECK(samples_in(here, "out.tif") == expected);
    CHECK(value_in(result.bytes, TIFFTAG_EXTRASAMPLES) == value_in(tiff, TIFFTAG_EXTRASAMPLES));
    CHECK(value_in(result.bytes, TIFFTAG_PHOTOMETRIC) == value_in(tiff, TIFFTAG_PHOTOMETRIC));
  };
  check_blur(bands_page(PHOTOMETRIC_MINISBLACK, 2, {0}, {0, 0, 90, 90}), {30, 30, 60, 60});
  check_blur(bands_page(PHOTOMETRIC_MINISBLACK, 3, {0, 0}, {0, 0, 0, 90, 9, 3}), {30, 3, 1, 60, 6, 2});
  check_blur(bands_page(PHOTOMETRIC_MINISBLACK, 4, {0, 0, 2}, {0, 0, 0, 0, 90, 9, 3, 90}),
             {90, 9, 3, 30, 90, 9, 3, 60});
  const RawPage infrared = bands_page(PHOTOMETRIC_RGB, 4, {0}, {0, 0, 0, 0, 90, 9, 3, 90});
  check_blur(infrared, {30, 3, 1, 30, 60, 6, 2, 60});
  CHECK_THAT(convert(here, raw_tiff({infrared}), "png").warnings, ContainsSubstring("band 4 is left out"));
  CHECK(samples_in(here, "out.png") == Samples{0, 0, 0, 90, 9, 3});
}

TEST_CASE("nodata stays nodata and enters no mean or maximum, on every backend") {
  const Workspace here;
  const std::string backend = GENERATE("scalar", "tbb");
  const std::string terrain = raw_tiff(
      {numbers_page(16, SAMPLEFORMAT_INT, {10, 0x8000, 30, 50}, {text_field(kNodataTag, "-32768")})});
  CHECK(value_in(convert(here, terrain, "tif", {"-b", backend, "-f", "f32", "-f", "box", "--strip"}).bytes,
                 kNodataTag) == "-32768\0"s);
  CHECK_THAT(samples_in(here, "out.tif"), Catch::Matchers::Approx(Samples{10, -32768, 40, 130.0 / 3}));

  convert(here, raw_tiff({floats_page({7, NAN, 7, 7}, {text_field(kNodataTag, "nan")})}), "tif",
          {"-b", backend, "-f", "gaussian:2", "-f", "box"});
  const Samples flat = samples_in(here, "out.tif");
  CHECK((flat[0] == 7 && std::isnan(flat[1]) && flat[2] == 7 && flat[3] == 7));

  // Each band has voids of its own, and a mean that comes to the nodata value steps aside.
  const std::string bands = raw_tiff({bands_page(PHOTOMETRIC_MINISBLACK, 2, {0}, {5, 6, 9, 3})});
  convert(here, bands, "tif", {"-b", backend, "-f", "box", "--nodata", "5"});
  CHECK(samples_in(here, "out.tif") == Samples{5, 4, 9, 4});
  CHECK(Json::parse(here.run({"max", "--json", "-b", backend, "--nodata", "9", "in"}).out)["max"] == 6);
}

TEST_CASE("a result that equals nodata steps aside, and --nodata none drops the tag") {
  const Workspace here;
  const std::string flat =
      raw_tiff({numbers_page(8, SAMPLEFORMAT_UINT, {7, 7}, {text_field(kNodataTag, "0")})});
  convert(here, flat, "tif", {"-f", "sobel"});
  CHECK(samples_in(here, "out.tif") == Samples{1, 1});
  CHECK(value_in(convert(here, flat, "tif", {"-f", "sobel", "--nodata", "none"}).bytes, kNodataTag).empty());
  CHECK(samples_in(here, "out.tif") == Samples{0, 0});
}

TEST_CASE("the strips that a sparse file leaves out are nodata, or else zeros") {
  const Workspace here;
  RawPage page{{short_field(TIFFTAG_ROWSPERSTRIP, {1}), short_field(TIFFTAG_STRIPOFFSETS, {0, 8}),
                short_field(TIFFTAG_STRIPBYTECOUNTS, {0, 1})},
               "\7",
               1,
               2};
  convert(here, raw_tiff({page}), "tif");
  CHECK(samples_in(here, "out.tif") == Samples{0, 7});
  page.fields.push_back(text_field(kNodataTag, "255"));
  convert(here, raw_tiff({page}), "tif");
  CHECK(samples_in(here, "out.tif") == Samples{255, 7});
}

TEST_CASE("samples are never rounded or clipped without a word") {
  check_lost(raw_tiff({numbers_page(32, SAMPLEFORMAT_UINT, {(1 << 24) + 1})}), "rounded", true,
             {"-f", "box"});
  check_lost(raw_tiff({numbers_page(64, SAMPLEFORMAT_IEEEFP, {std::bit_cast<std::uint64_t>(0.1)})}),
             "rounded", true, {"-f", "box"});
  check_lost(raw_tiff({bands_page(PHOTOMETRIC_MINISBLACK, 2, {EXTRASAMPLE_ASSOCALPHA}, {200, 100})}),
             "premultiplied", true);
  check_lost(raw_tiff({floats_page({0.5, 300})}), "clipped", true, {"-f", "u16"});
  check_lost(raw_tiff({floats_page({0.5, -2})}), "clipped", true, {"-f", "normalize", "-f", "u8"});
  const Workspace here;
  CHECK(convert(here, raw_tiff({numbers_page(32, SAMPLEFORMAT_UINT, {1 << 24})}), "tif").warnings.empty());
  CHECK(convert(here, raw_tiff({floats_page({0.5, 300})}), "tif", {"-f", "normalize", "-f", "u16"})
            .warnings.empty());
}

TEST_CASE("every directory, field and byte of a TIFF is accounted for") {
  const auto beside_page = [](std::uint64_t kind, std::uint64_t width, std::uint64_t height,
                              const std::string& words = "") {
    return raw_tiff({{{}, std::string(64 * 64, 1), 64, 64},
                     {{short_field(TIFFTAG_SUBFILETYPE, {kind}), description(words)},
                      std::string(width * height, 1),
                      width,
                      height}});
  };
  check_lost(beside_page(FILETYPE_MASK, 48, 64), "mask", true);
  check_lost(beside_page(FILETYPE_REDUCEDIMAGE, 8, 8, "label 8x8"), "label", true);
  check_lost(beside_page(FILETYPE_REDUCEDIMAGE, 8, 30), "further image", true);
  check_lost(raw_tiff({{}}) + "a table of stage positions", "26 trailing bytes", true);
  check_lost(raw_tiff({{{short_field(TIFFTAG_STRIPBYTECOUNTS, {1})}, std::string(1000, 'a')}}),
             "none of its directories", true);
  check_lost(
      raw_tiff({{{description(R"({"shape": [5, 8, 8], "truncated": true})")}, std::string(64, 1), 8, 8}}),
      "first frame", true);
  check_lost(raw_tiff({{{Field::of_numbers(65000, FieldType::directory, {8})}}}), "65000", true);
  check_carried(raw_tiff({{{text_field(65010, "stage x=12.5")}}}), "stage x=12.5", "65010");
  const Workspace here;
  CHECK(convert(here, beside_page(FILETYPE_REDUCEDIMAGE, 8, 8), "tif").warnings.empty());
}

TEST_CASE("a nodata colour and overviews in a side file are not passed over in silence") {
  const Workspace here;
  here.write("voids.tif", raw_tiff({{{text_field(42112, R"(<Item name="NODATA_VALUES">0</Item>)")}}}));
  CHECK_THAT(expect_code(1, here.run({"-f", "box", "voids.tif", "-o", "x.tif"})).err,
             ContainsSubstring("nodata colour"));
  expect_code(0, here.run({"-f", "box", "--nodata", "none", "voids.tif", "-o", "x.tif"}));
  here.write("in.ovr", "");
  CHECK_THAT(convert(here, raw_tiff({{}}), "tif").warnings, ContainsSubstring("side file (.ovr)"));
}

TEST_CASE("signed, wide and real numbers keep their values in a min-is-white TIFF") {
  const Workspace here;
  const Field white = short_field(TIFFTAG_PHOTOMETRIC, {PHOTOMETRIC_MINISWHITE});
  const auto page_of = [&](std::uint64_t format, std::uint64_t bits, const std::string& sample) {
    return raw_tiff(
        {{{white, short_field(TIFFTAG_SAMPLEFORMAT, {format}), short_field(TIFFTAG_BITSPERSAMPLE, {bits})},
          sample}});
  };
  const std::pair<std::string, double> files[] = {
      {page_of(SAMPLEFORMAT_INT, 16, little_bytes(0xfffb, 2)), -5},
      {page_of(SAMPLEFORMAT_UINT, 32, little_bytes(70'000, 4)), 70'000},
      {raw_tiff({floats_page({0.25F}, {white})}), 0.25}};
  for (const auto& [file, value] : files) {
    const Converted copy = convert(here, file, "tif", {"-f", "copy", "--strict"});
    CHECK(samples_in(here, "out.tif") == Samples{value});
    CHECK(value_in(copy.bytes, TIFFTAG_PHOTOMETRIC) == white.value);
    CHECK(Json::parse(here.run({"max", "--json", "in"}).out)["max"] == value);
  }
  convert(here, files[2].first, "png");
  CHECK(samples_in(here, "out.png") == Samples{49151});
}

TEST_CASE("what editors leave behind is no loss") {
  const Workspace here;
  const std::string directory =
      serialize({short_field(TIFFTAG_IMAGELENGTH, {1}), text_field(TIFFTAG_ARTIST, std::string(900, 'a'))}, 0,
                false, true);
  CHECK(convert(here, raw_tiff({{{short_field(TIFFTAG_STRIPBYTECOUNTS, {2})}, "ab" + directory, 2}}), "tif")
            .warnings.empty());
  const std::string ratios = little_numbers({3, 1, 3, 1}, 4);
  CHECK(convert(here, raw_tiff({{{Field::of_bytes(65000, FieldType::rational, ratios)}}, {}}) + ratios, "tif")
            .warnings.empty());
}

TEST_CASE("LogLuv is read as float RGB") {
  const Workspace here;
  const Image daylight = make_image({1, 1, {SampleType::f32, Color::rgb}}, {95.05, 100, 108.9});  // as XYZ
  TiffPage page = tiff_page(
      daylight, {{TIFFTAG_COMPRESSION, COMPRESSION_SGILOG}, {TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT}});
  page.photometric = PHOTOMETRIC_LOGLUV;
  convert(here, make_tiff({page}), "tif");
  CHECK_THAT(samples_in(here, "out.tif"), Catch::Matchers::Approx(Samples{100, 100, 100}).margin(2));
}

TEST_CASE("tiles stay tiles") {
  const Workspace here;
  const Image image = make_image({37, 21, {SampleType::u16, Color::rgb}}, Content::noise, 1);
  TiffPage page = tiff_page(image, {{TIFFTAG_COMPRESSION, GENERATE(COMPRESSION_NONE, COMPRESSION_LZW)}});
  page.tile_side = 16;
  CHECK(field_number(fields_in(convert(here, make_tiff({page}), "tif").bytes), TIFFTAG_TILEWIDTH, 0) == 16);
  CHECK((bytes_of(here.load("out.tif").image) == bytes_of(image)));
}

TEST_CASE("Lab stays Lab under a blur, and else becomes sRGB with a warning") {
  const Workspace here;
  // Grey lies between a of -30 and a of 30.
  const std::string tiff = raw_tiff({bands_page(PHOTOMETRIC_CIELAB, 3, {}, {99, 256 - 30, 0, 99, 30, 0})});
  CHECK(convert(here, tiff, "tif", {"-f", "box"}).warnings.empty());
  CHECK(read_tiff(here.path("out.tif"))[0].data == little_numbers({99, 256 - 10, 0, 99, 10, 0}));
  const std::string white_and_red =
      raw_tiff({bands_page(PHOTOMETRIC_CIELAB, 3, {}, {255, 0, 0, 138, 81, 70})});
  CHECK_THAT(convert(here, white_and_red, "png").warnings, ContainsSubstring("Lab"));
  CHECK_THAT(samples_in(here, "out.png"),
             Catch::Matchers::Approx(Samples{255, 255, 255, 255, 0, 0}).margin(1));
}

TEST_CASE("descriptions are rewritten to fit the new pixels") {
  const Workspace here;
  RawPage color = bands_page(PHOTOMETRIC_RGB, 3, {}, {1, 2, 3, 4, 5, 6});
  RawPage first = color;
  first.fields.push_back(description(R"({"shape": [2, 1, 2, 3], "axes": "ZYXS", "by": "me"})"));
  const auto described = [&](const std::string& tiff, const Words& options,
                             std::uint16_t tag = TIFFTAG_IMAGEDESCRIPTION) {
    const std::string text = value_in(convert(here, tiff, "tif", options).bytes, tag);
    return text.substr(0, text.find('\0'));
  };
  CHECK(described(raw_tiff({first, color}), {"-f", "gray"}) == R"({"shape":[2,1,2],"axes":"ZYX","by":"me"})");
  CHECK(described(raw_tiff({first, color}), {"-f", "copy", "--page", "1"}) ==
        R"({"shape":[1,2,3],"axes":"YXS","by":"me"})");
  const std::string imagej =
      raw_tiff({{{description("ImageJ=1.54\nimages=2\nslices=2\nunit=um\nmax=51\n")}}, {}});
  CHECK(described(imagej, {"-f", "f32"}) == "ImageJ=1.54\nimages=2\nslices=2\nunit=um\nmax=0.2\n");
  CHECK(described(imagej, {"-f", "copy", "--page", "1"}) == "ImageJ=1.54\nunit=um\nmax=51\n");
  const std::string scale = R"(<Item name="SCALE" sample="0" role="scale">2</Item>)";
  const std::string map =
      raw_tiff({{{text_field(42112, R"(<Item name="STATISTICS_MEAN" sample="0">97</Item>)" + scale)}}});
  CHECK(described(map, {"-f", "dilate"}, 42112) == scale);
  check_lost(map, "scale and offset", true, {"-f", "invert"});
  check_lost(map, "scale and offset", true, {"-f", "copy", "--type", "bit"});
  check_lost(map, "scale and offset", true, {"-f", "f32", "--type", "same"});
}

TEST_CASE("ImageJ's big-endian labels and ranges are turned with the file") {
  const Workspace here;
  const std::string data =
      "IJIJlabl\0\0\0\1rang\0\0\0\1\0A"s + big_bytes(std::bit_cast<std::uint64_t>(255.0), 8);
  const std::string tiff = raw_tiff({{{Field::of_numbers(50838, FieldType::u32, {20, 2, 8}),
                                       Field::of_bytes(50839, FieldType::byte, data)}}});
  CHECK(value_in(convert(here, tiff, "tif", {"-f", "u16"}).bytes, 50839) ==
        "JIJIlbal\1\0\0\0gnar\1\0\0\0A\0"s + little_bytes(std::bit_cast<std::uint64_t>(65535.0), 8));
}

}  // namespace
}  // namespace imgfilt::test
