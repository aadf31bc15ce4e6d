// Damage that a checksum can show never becomes a picture.

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "tests/cli/inventory.h"

namespace imgfilt::test {
namespace {

std::string compressed_with_checksum(const std::string& plain, int compression) {
  std::string packed(plain.size() + plain.size() / 8 + 1024, 0);
  std::size_t size = packed.size();
  if (compression == COMPRESSION_ADOBE_DEFLATE) {
    compress2(unsigned_data(packed), &size, unsigned_data(plain), plain.size(), 1);
  } else if (compression == COMPRESSION_LZMA) {
    size = 0;
    REQUIRE(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, unsigned_data(plain), plain.size(),
                                    unsigned_data(packed), &size, packed.size()) == LZMA_OK);
  } else {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> state(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(state.get(), ZSTD_c_checksumFlag, 1);
    size = ZSTD_compress2(state.get(), packed.data(), packed.size(), plain.data(), plain.size());
  }
  return packed.substr(0, size);
}

/// Flips a bit at so many places of `part`, which lies in the file. Each time the file must be refused, or
/// read as it was before.
void check_flips(const std::string& file, const std::string& part, const std::string& filter,
                 std::size_t flips) {
  const Workspace here;
  const std::string expected = convert(here, file, "pgm", {"-f", filter}).bytes;
  const std::size_t first = file.find(part);
  REQUIRE(first != std::string::npos);
  for (std::size_t flip = 0; flip < flips; ++flip) {
    std::string damaged = file;
    damaged[first + 2 + flip * (part.size() - 3) / (flips - 1)] ^= 16;
    here.write(fmt::format("damaged/{}.tif", flip), damaged);
  }
  const Result result = here.run({"-f", filter, "damaged", "-o", "read/", "--format", "pgm", "--json"});
  CHECK(inputs_with("failed", result).size() > flips / 2);
  for (const Json& line : json_lines(result.out)) {
    if (line["status"] == "ok") CHECK((here.read(line["output"]) == expected));
  }
}

TEST_CASE("a flipped bit in a TIFF's deflate, xz or zstd stream is an error") {
  const int compression = GENERATE(COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LZMA, COMPRESSION_ZSTD);
  CAPTURE(compression);
  const std::string strip =
      compressed_with_checksum(bytes_of(make_image(gray(64, 48), Content::smooth, 1)), compression);
  const Field scheme = short_field(TIFFTAG_COMPRESSION, {static_cast<std::uint64_t>(compression)});
  check_flips(raw_tiff({{{scheme}, strip, 64, 48}}), strip, "copy", 200);
}

TEST_CASE("a crop checks the PNG chunk or the tall TIFF strip that its rows are in") {
  const PngPicture picture{128, 96, 8, 0, samples_of(make_image(gray(128, 96), Content::smooth, 1).band())};
  check_flips(make_png(picture), png_pixels(picture).substr(0, 20), "crop:128x9", 19);

  const std::string strip = compressed_with_checksum(bytes_of(make_image(gray(4200, 4200), {1, 2, 3, 5, 8})),
                                                     COMPRESSION_ADOBE_DEFLATE);
  const Field scheme = short_field(TIFFTAG_COMPRESSION, {COMPRESSION_ADOBE_DEFLATE});
  check_flips(raw_tiff({{{scheme}, strip, 4200, 4200}}), strip, "crop:99x9", 6);
}

TEST_CASE("what libtiff compresses is read with every predictor, in either byte order") {
  const SampleType type = GENERATE(SampleType::u8, SampleType::u16, SampleType::f32);
  const Color color = GENERATE(Color::gray, Color::gray_alpha, Color::rgb, Color::cmyk);
  const int predictor = GENERATE(PREDICTOR_NONE, PREDICTOR_HORIZONTAL, PREDICTOR_FLOATINGPOINT);
  if (predictor == PREDICTOR_FLOATINGPOINT && type != SampleType::f32) return;
  const Image image = make_image({37, 21, {type, color}}, Content::noise, 1);
  const Workspace here;
  for (const int compression : {COMPRESSION_ADOBE_DEFLATE, COMPRESSION_LZMA, COMPRESSION_ZSTD}) {
    for (const std::string mode : {"wl", "wb"}) {
      CAPTURE(name_of(type), name_of(color), predictor, compression, mode);
      TiffPage page = tiff_page(image, {{TIFFTAG_COMPRESSION, compression}, {TIFFTAG_PREDICTOR, predictor}});
      page.fields[TIFFTAG_FILLORDER] =
          compression == COMPRESSION_LZMA ? FILLORDER_LSB2MSB : FILLORDER_MSB2LSB;
      if (mode == "wl") page.tile_side = 16;
      if (mode == "wb") page.fields[TIFFTAG_ROWSPERSTRIP] = 4;
      here.write("in.tif", make_tiff({page}, mode.c_str()));
      // libtiff 4.5 writes big-endian floats wrongly with that predictor, so its own reading is the standard.
      const std::string expected = mode == "wb" ? read_tiff(here.path("in.tif"))[0].data : bytes_of(image);
      CHECK((bytes_of(here.load("in.tif").image) == expected));
    }
  }
}

TEST_CASE("no library's own lines reach standard error") {
  if (!has_module("jxl")) return report_skipped("this build lacks the JPEG XL module");
  const Workspace here;
  here.save("in.png", make_image(gray(64, 64), Content::smooth, 1));
  std::string bytes = convert(here, here.read("in.png"), "jxl").bytes;
  here.write("in.jxl", bytes.replace(bytes.size() / 3, 40, 40, '\xaa'));
  const std::string message = expect_code(1, here.run({"-f", "copy", "in.jxl", "-o", "a.png"})).err;
  CHECK(message.starts_with("imgfilt: error: in.jxl: "));
  CHECK(std::ranges::count(message, '\n') == 1);
}

}  // namespace
}  // namespace imgfilt::test
