#include <bit>
#include <cmath>

#include "core/formats/bytes.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using namespace std::string_literals;
using enum SampleType;

Image read(const std::string& bytes, std::optional<int> page = {}) {
  const Workspace here;
  here.write("no extension", bytes);
  return here.load("no extension", page).image;
}

void check_reads(const std::string& bytes, PixelFormat format, const Samples& expected) {
  const Image image = read(bytes);
  CHECK(image.shape().format == format);
  CHECK(samples_of(image.band()) == expected);
}

/// Noise from 0 to below 2 to the power of `depth`.
Samples stored_noise(int count, int depth) {
  Samples samples = samples_of(make_image(gray(count, 1, u16), Content::noise, depth).band());
  for (double& sample : samples) sample = std::floor(std::ldexp(sample, depth - 16));
  return samples;
}

TEST_CASE("PNG is read at every depth and colour type, with every row filter, interlaced or not") {
  const auto [type, depth] = GENERATE(table<int, int>(
      {{0, 1}, {0, 2}, {0, 4}, {0, 8}, {0, 16}, {2, 8}, {2, 16}, {4, 8}, {4, 16}, {6, 8}, {6, 16}}));
  const bool interlaced = GENERATE(false, true);
  const int width = GENERATE(1, 3, 21);
  const bool has_key = GENERATE(false, true) && type < 4;
  CAPTURE(type, depth, interlaced, width, has_key);
  const int channels = 1 + (type & 2) + type / 4;
  PngPicture picture{width, 11, depth, type, stored_noise(width * 11 * channels, depth), {}, interlaced};
  const auto first = picture.samples.begin();
  if (has_key) picture.chunks = {{"tRNS", ""}};
  for (int i = 0; has_key && i < channels; ++i) picture.chunks[0].data += big_bytes(std::lround(first[i]), 2);

  const double white = depth == 16 ? 65535 : 255;
  Samples expected;
  for (auto pixel = first; pixel != picture.samples.end(); pixel += channels) {
    for (int i = 0; i < channels; ++i) expected.push_back(pixel[i] * white / ((1 << depth) - 1));
    if (has_key) expected.push_back(std::equal(pixel, pixel + channels, first) ? 0 : white);
  }
  check_reads(make_png(picture), {depth == 16 ? u16 : u8, color_with_channels(channels + (has_key ? 1 : 0))},
              expected);
}

TEST_CASE("a PNG's palette becomes RGB, or RGBA where it has transparency") {
  PngPicture picture{3, 1, GENERATE(1, 2, 4, 8), 3, {1, 0, 1}, {{"PLTE", "\1\2\3\4\5\6"}}};
  check_reads(make_png(picture), {u8, Color::rgb}, {4, 5, 6, 1, 2, 3, 4, 5, 6});
  picture.chunks.push_back({"tRNS", "\7"});
  check_reads(make_png(picture), {u8, Color::rgba}, {4, 5, 6, 255, 1, 2, 3, 7, 4, 5, 6, 255});
  picture.chunks[0].data.resize(3);
  CHECK_THROWS_WITH(read(make_png(picture)), ContainsSubstring("not in its palette"));
}

TEST_CASE("a frame of an animated PNG is drawn on those before it") {
  const auto control = [](int sequence, int width, int left) {
    return Chunk{"fcTL", big_bytes(sequence, 4) + big_bytes(width, 4) + big_bytes(1, 4) + big_bytes(left, 4) +
                             std::string(10, 0)};
  };
  const std::string bytes = make_png(
      {.width = 2,
       .samples = {10, 20},
       .chunks = {{"acTL", big_bytes(2, 4) + big_bytes(0, 4)}, control(0, 2, 0)},
       .late_chunks = {control(1, 1, 1), {"fdAT", big_bytes(2, 4) + png_pixels({.samples = {99}})}}});
  CHECK(samples_of(read(bytes, 1).band()) == Samples{10, 255, 20, 255});
  CHECK(samples_of(read(bytes, 2).band()) == Samples{10, 255, 99, 255});
  const Workspace here;
  here.write("in.png", bytes);
  for (const Words& command : {Words{"info"}, Words{"max"}, Words{"-f", "copy", "-o", "out.png"}}) {
    Words words = command;
    words.insert(words.end(), {"--page", "3", "in.png"});
    CHECK_THAT(expect_code(1, here.run(words)).err, ContainsSubstring("there is no page 3"));
  }
}

TEST_CASE("TIFF is read in strips and tiles, planar or not, in either byte order, and as BigTIFF") {
  const SampleType type = GENERATE(u8, u16, f32);
  const Color color = GENERATE(Color::gray_alpha, Color::rgb, Color::cmyk);
  const int compression = GENERATE(COMPRESSION_NONE, COMPRESSION_LZW);
  const int tile_side = GENERATE(0, 16);
  const bool planar = GENERATE(false, true);
  const char* mode = GENERATE("wl", "wb", "w8");
  CAPTURE(name_of(type), name_of(color), compression, tile_side, planar, mode);
  const Image image = make_image({37, 21, {type, color}}, Content::noise, 1);
  TiffPage page = tiff_page(image, {{TIFFTAG_COMPRESSION, compression}});
  page.tile_side = tile_side;
  if (tile_side == 0) page.fields[TIFFTAG_ROWSPERSTRIP] = 4;
  if (planar) {
    page.fields[TIFFTAG_PLANARCONFIG] = PLANARCONFIG_SEPARATE;
    const std::string pixels = std::exchange(page.data, {});
    const std::size_t step = image.shape().format.pixel_bytes();
    for (std::size_t first = 0; first < step; first += size_of(type)) {
      for (std::size_t at = first; at < pixels.size(); at += step)
        page.data.append(pixels, at, size_of(type));
    }
  }
  const Image result = read(make_tiff({page}, mode));
  CHECK(result.shape() == image.shape());
  CHECK((bytes_of(result) == bytes_of(image)));
}

TEST_CASE("a compressed TIFF of one tall strip is read row by row") {
  const Workspace here;
  TiffPage page{.width = 4200, .height = 4200, .fields = {{TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS}}};
  for (int y = 0; y < page.height; ++y) page.data.append(page.width, static_cast<char>(y));
  here.write("in.tif", make_tiff({page}));
  const Result result = here.run({"-f", "copy", "in.tif", "-o", "out.tif", "--memory", "8M"});
  INFO(result);
  REQUIRE(result.code == 0);
  CHECK((read_tiff(here.path("out.tif"))[0].data == page.data));
}

TEST_CASE("a TIFF's straight alpha stays as it is, and premultiplied alpha is made straight") {
  TiffPage page{1, 1, 4, 8, PHOTOMETRIC_RGB, little_numbers({200, 100, 50, 128}), {}, EXTRASAMPLE_UNASSALPHA};
  const Workspace here;
  here.write("in.tif", make_tiff({page}));
  REQUIRE(here.run({"-f", "copy", "in.tif", "-o", "out.tif"}).code == 0);
  const TiffPage written = read_tiff(here.path("out.tif"))[0];
  CHECK(written.data == page.data);
  CHECK(written.extra_sample == EXTRASAMPLE_UNASSALPHA);

  page.data = little_numbers({51, 20, 0, 51});
  page.extra_sample = EXTRASAMPLE_ASSOCALPHA;
  check_reads(make_tiff({page}), {u8, Color::rgba}, {255, 100, 0, 51});
}

TEST_CASE("a TIFF's low depths, min-is-white and palette are brought to full range") {
  const auto row = [](int width, int bits, int photometric, const std::string& data) {
    return make_tiff({{width, 1, 1, bits, photometric, data}});
  };
  constexpr int kBlack = PHOTOMETRIC_MINISBLACK;
  constexpr int kWhiteAtZero = PHOTOMETRIC_MINISWHITE;
  check_reads(row(9, 1, kBlack, "\xa0\x80"), {u8}, {255, 0, 255, 0, 0, 0, 0, 0, 255});
  check_reads(row(3, 1, kWhiteAtZero, "\xa0"), {u8}, {0, 255, 0});
  check_reads(row(4, 2, kBlack, "\x1b"), {u8}, {0, 85, 170, 255});
  check_reads(row(2, 4, kBlack, "\x1f"), {u8}, {17, 255});
  check_reads(row(2, 8, kWhiteAtZero, little_numbers({0, 55})), {u8}, {255, 200});
  check_reads(row(2, 12, kBlack, "\xff\xf0\x01"), {u16}, {4095, 1});
  check_reads(row(2, 16, kWhiteAtZero, little_numbers({0, 535}, 2)), {u16}, {65535, 65000});
  check_reads(make_tiff({{1, 1, 2, 8, kWhiteAtZero, little_numbers({55, 9}), {}, EXTRASAMPLE_UNASSALPHA}}),
              {u8, Color::gray_alpha}, {200, 9});
  check_reads(make_tiff({{2, 1, 1, 1, PHOTOMETRIC_PALETTE, "\x80", {}, -1, 0, {0, 65535, 257, 514, 771, 0}}}),
              {u8, Color::rgb}, {255, 2, 0, 0, 1, 3});
}

TEST_CASE("a TIFF's signed, 32-bit, half and double samples become floats with their values") {
  const auto sample = [](int bits, int format, std::uint64_t stored) {
    return make_tiff(
        {{.bits = bits, .data = little_bytes(stored, bits / 8), .fields = {{TIFFTAG_SAMPLEFORMAT, format}}}});
  };
  check_reads(sample(8, SAMPLEFORMAT_INT, 0xfe), {f32}, {-2});
  check_reads(sample(16, SAMPLEFORMAT_INT, 0x8000), {f32}, {-32768});
  check_reads(sample(32, SAMPLEFORMAT_UINT, 0x80000000), {f32}, {2147483648.0});
  check_reads(sample(16, SAMPLEFORMAT_IEEEFP, 0xc100), {f32}, {-2.5});
  check_reads(sample(16, SAMPLEFORMAT_IEEEFP, 1), {f32}, {std::ldexp(1, -24)});
  check_reads(sample(64, SAMPLEFORMAT_IEEEFP, std::bit_cast<std::uint64_t>(-0.75)), {f32}, {-0.75});
}

TEST_CASE("Netpbm is read in all seven kinds, and scaled by its maxval") {
  check_reads("P1\n# note\n3 1\n101", {u8}, {0, 255, 0});
  check_reads("P2 2 1 15\r\n15\r\n1\r\n", {u8}, {255, 17});
  check_reads("P3\n1 1\n65535\n1 2 65535\n", {u16, Color::rgb}, {1, 2, 65535});
  check_reads("P4\n3 2\n\xa0\x40", {u8}, {0, 255, 0, 255, 0, 255});
  check_reads("P5\n2 1\n1023\n\x03\xff\0\1"s, {u16}, {65535, 64});
  check_reads("P5\r\n2 1\r\n255\r\n\n\t", {u8}, {10, 9});
  check_reads("P6 1#note\n1 255\n \n#", {u8, Color::rgb}, {32, 10, 35});
  check_reads("P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n\1\2\3\4",
              {u8, Color::rgba}, {1, 2, 3, 4});
  CHECK_THROWS_WITH(read("P5 1 1 15\n\x10"), ContainsSubstring("above the maxval"));
  CHECK_THROWS_WITH(read("P2 1 1 255\n-1"), ContainsSubstring("where a number should"));
}

TEST_CASE("a progressive JPEG gives the pixels of the baseline one, and CMYK has 0 for no ink") {
  const Image image = make_image({40, 30, {u8, GENERATE(Color::gray, Color::rgb)}}, Content::smooth, 1);
  const Image baseline = read(make_jpeg(image, {.quality = 100}));
  CHECK((bytes_of(read(make_jpeg(image, {.quality = 100, .progressive = true}))) == bytes_of(baseline)));
  CHECK_THAT(samples_of(baseline.band()), Catch::Matchers::Approx(samples_of(image.band())).margin(4));
  check_reads(make_jpeg(make_image({1, 1, {u8, Color::cmyk}}, {255, 0, 200, 255}), {.quality = 100}),
              {u8, Color::cmyk}, {0, 255, 55, 0});
}

TEST_CASE("a BMP's bit fields are scaled to full range") {
  const std::string header = "BM" + little_numbers({74, 0, 66, 40, 1, 2}, 4) + little_numbers({1, 16}, 2) +
                             little_numbers({3, 8, 0, 0, 0, 0, 0xf800, 0x07e0, 0x001f}, 4);
  check_reads(header + little_numbers({0xf800, 0x07ff}, 4), {u8, Color::rgb}, {0, 255, 255, 255, 0, 0});
}

TEST_CASE("a file that cannot be read rightly is refused with its cause") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {"", "empty"},
      {"<html>not found</html>", "not an image"},
      {"GIF89a", "truncated"},
      {"\x1f\x8b\x08", "gzip"},
      {"....ftypisom", "ffmpeg"},
      {"\0\0\0\30ftypheic\0\0\0\0mif1heic"s, "damaged"},
      {"\0\0\0\34ftypavif\0\0\0\0avifmif1"s, "truncated"},
      {"II*\0\20\0\0\0CR\2\0"s, "camera raw"},
      {make_tiff({{.photometric = PHOTOMETRIC_CFA, .data = "a"}}), "camera raw"},
      {make_tiff({{.samples = 3, .photometric = PHOTOMETRIC_ITULAB, .data = "abc"}}), "Lab colour"},
      {make_tiff({{.samples = 5, .photometric = PHOTOMETRIC_SEPARATED, .data = "abcde", .extra_sample = 2}}),
       "5 samples"},
      {make_png({.samples = {0}, .chunks = {{"NEWS", ""}}}), "NEWS chunk"},
  }));
  const Workspace here;
  here.write("photo.jpg", bytes);
  const Result result = here.run({"-f", "copy", "photo.jpg", "-o", "out.png"});
  CHECK(result.code == 1);
  CHECK_THAT(result.err, ContainsSubstring("photo.jpg") && ContainsSubstring(cause));
  CHECK(here.files() == Words{"photo.jpg"});
}

}  // namespace
}  // namespace imgfilt::test
