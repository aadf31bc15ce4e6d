// Rows that are made from planes, and from scans that are decoded on several threads, against libjpeg's own.

#include <random>

#include "core/base/thread_pool.h"
#include "core/formats/jpeg/kernels/ycc.h"
#include "core/formats/jpeg/scan_decoder.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/jpeg_layouts.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/instruction_sets.h"

#include <jerror.h>  // after jpeglib.h, which it needs

namespace imgfilt::test {
namespace {

using JpegSampling = std::array<int, 2>;

/// `interval` counts MCUs, and is 0 for no restart markers.
std::string jpeg_with_restarts(const Image& image, const JpegSettings& settings, unsigned interval,
                               bool has_own_codes) {
  return make_jpeg(image, settings, [&](jpeg_compress_struct& state, ConstBand rows) {
    state.restart_interval = interval;
    state.optimize_coding = has_own_codes;
    jpeg_start_compress(&state, TRUE);
    for (int y = 0; y < rows.shape.height; ++y) {
      auto* row = const_cast<JSAMPLE*>(rows.row<JSAMPLE>(y));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
}

void start_decompressing(JpegState<jpeg_decompress_struct>& state, const std::string& jpeg, unsigned shrink) {
  // Our decoder judges stray bytes itself.
  state.errors.emit_message = [](j_common_ptr info, int level) {
    if (level < 0 && info->err->msg_code != JWRN_EXTRANEOUS_DATA) ++info->err->num_warnings;
  };
  jpeg_mem_src(&state, unsigned_data(jpeg), jpeg.size());
  jpeg_read_header(&state, TRUE);
  state.scale_denom = shrink;
  jpeg_start_decompress(&state);
}

/// False if libjpeg warns of damage.
bool has_pixels_of_libjpeg(const std::string& jpeg, const Image& image, unsigned shrink = 1) {
  JpegState<jpeg_decompress_struct> state;
  start_decompressing(state, jpeg, shrink);
  std::vector<JSAMPLE> samples(image.shape().row_bytes());
  for (int y = 0; y < image.shape().height; ++y) {
    JSAMPROW row = samples.data();
    jpeg_read_scanlines(&state, &row, 1);
    if (!std::equal(samples.begin(), samples.end(), image.band().row<JSAMPLE>(y))) return false;
  }
  return state.errors.num_warnings == 0;
}

enum class ScanOutcome : std::uint8_t { same_pixels, other_pixels, left_to_libjpeg };

/// Runs ScanDecoder with no help from libjpeg. A plan has the chunks of some number of threads, on any
/// machine.
ScanOutcome decode_scan(const std::string& jpeg, ScanDecoder::Plan plan, unsigned shrink = 1) {
  JpegState<jpeg_decompress_struct> state;
  start_decompressing(state, jpeg, shrink);
  if (!JpegPlanes::supports(state)) return ScanOutcome::left_to_libjpeg;
  Descriptor scratch = open_scratch_file();
  REQUIRE(write_fully(scratch.get(), jpeg));
  const InputFile file(std::move(scratch));
  ScanDecoder decoder(file, jpeg.size() - state.src->bytes_in_buffer, state, plan);
  JpegPlanes planes(state, plan.group_rows);
  Image image({static_cast<int>(state.output_width),
               static_cast<int>(state.output_height),
               {SampleType::u8, color_with_channels(state.num_components)}});
  for (Span rows; rows.end < image.shape().height; planes.convert(image.band().part(rows))) {
    const std::optional<int> read = decoder.read_group(planes);
    if (!read) return ScanOutcome::left_to_libjpeg;
    rows = {rows.end, planes.ready_rows(*read)};
  }
  return has_pixels_of_libjpeg(jpeg, image, shrink) ? ScanOutcome::same_pixels : ScanOutcome::other_pixels;
}

/// Bands of noise, of one colour, of a ramp and of a pattern that repeats in every MCU. Their MCUs differ a
/// hundredfold in size, and a wrong start in the regular ones may never synchronise.
Image banded_image(const Shape& shape, std::mt19937& random) {
  Image image = make_image(shape, Content::noise, random());
  const int period = 8 * shape.format.channels();
  for (int y = 0, kind = 0; y < shape.height; ++y) {
    if (y == 0 || random() % 100 == 0) kind = static_cast<int>(random() % 4);
    JSAMPLE* const row = image.band().row<JSAMPLE>(y);
    for (int x = 0; kind > 0 && x < static_cast<int>(shape.row_bytes()); ++x)
      row[x] = static_cast<JSAMPLE>(kind == 1   ? 90
                                    : kind == 2 ? x / 9 + y + row[x] % 4
                                                : x % period * 37 * (y % 8));
  }
  return image;
}

TEST_CASE("JPEG decodes to libjpeg's own pixels, at every edge of a vector and a unit") {
  const Workspace here;
  for (const InstructionSet& set : instruction_sets()) {
    set.select();
    for (const JpegSampling sampling : {JpegSampling{1, 1}, {2, 1}, {2, 2}, {1, 2}}) {
      for (const int width : {1, 4, 5, 6, 16, 17, 31, 64, 65, 130}) {
        for (const int height : {1, 2, 15, 16, 17, 34}) {
          CAPTURE(set.name, sampling, width, height);
          const std::string jpeg =
              make_jpeg(make_image({width, height, kRgb}, Content::extremes, width + height),
                        {95, sampling, height == 17});
          here.write("a.jpg", jpeg);
          REQUIRE(has_pixels_of_libjpeg(jpeg, here.load("a.jpg").image));
        }
      }
    }
  }
  instruction_sets().front().select();
}

TEST_CASE("every chroma gets JFIF's red, green and blue") {
  constexpr int kLevels = 256;
  std::uint8_t planes[3][kLevels];
  std::uint8_t rgb[kLevels][3];
  const auto level = [](int luma, int weighted) {
    return std::clamp(luma + ((weighted + 32768) >> 16), 0, 255);
  };
  int wrong = 0;
  for (const int luma : {0, 77, 128, 255}) {
    for (int cb = -128; cb < 128; ++cb) {
      for (int x = 0; x < kLevels; ++x) {
        for (int plane = 0; const int sample : {luma, cb + 128, x})
          planes[plane++][x] = static_cast<std::uint8_t>(sample);
      }
      convert_to_rgb({planes[0], {planes[1]}, {planes[2]}}, kLevels, 1, 1, rgb[0]);
      for (int cr = -128; const auto& pixel : rgb) {
        wrong += pixel[0] != level(luma, 91881 * cr) || pixel[1] != level(luma, -22554 * cb - 46802 * cr) ||
                 pixel[2] != level(luma, 116130 * cb);
        ++cr;
      }
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("a JPEG shrinks to libjpeg's own pixels") {
  for (const InstructionSet& set : instruction_sets()) {
    set.select();
    for (const auto& [format, sampling] : kUsualJpegLayouts) {
      for (const int width : {17, 64, 130, 2100}) {
        const std::string jpeg =
            make_jpeg(make_image({width, 21 + width % 16, format}, Content::extremes, width), {90, sampling});
        for (const unsigned shrink : {1U, 2U, 4U, 8U}) {
          CAPTURE(set.name, format.channels(), sampling, width, shrink);
          const bool is_left = shrink == 8 && sampling == JpegSampling{2, 1};
          REQUIRE(decode_scan(jpeg, {1, 1}, shrink) ==
                  (is_left ? ScanOutcome::left_to_libjpeg : ScanOutcome::same_pixels));
        }
      }
    }
  }
  instruction_sets().front().select();
}

TEST_CASE("a scan is decoded in any number of chunks to the same pixels, with or without restart markers") {
  const Workspace here;
  std::mt19937 random(27);
  for (const auto& [format, sampling] : kUsualJpegLayouts) {
    for (const unsigned interval : {0U, 0U, 0U, 1U, 7U, 100U, 3000U}) {
      const Shape shape{900 + static_cast<int>(random() % 900), 500 + static_cast<int>(random() % 300),
                        format};
      const int quality = 100 - static_cast<int>(random() % 8 * (random() % 10));
      const std::string jpeg =
          jpeg_with_restarts(banded_image(shape, random), {quality, sampling}, interval, random() % 2 == 0);
      for (const InstructionSet& set : instruction_sets()) {
        set.select();
        const ScanDecoder::Plan plan{1 << random() % 7, 1 + static_cast<int>(random() % 20)};
        CAPTURE(set.name, format.channels(), sampling, interval, shape.width, quality, plan.chunks,
                plan.group_rows);
        CHECK(decode_scan(jpeg, plan) == ScanOutcome::same_pixels);
      }
      instruction_sets().front().select();
      here.write("a.jpg", jpeg);
      for (const int threads : {1, 3})
        CHECK(has_pixels_of_libjpeg(jpeg, ThreadPool(threads).run([&] { return here.load("a.jpg").image; })));
    }
  }
}

TEST_CASE("a scan whose MCUs turn from large to a few bits each outgrows its chunks, and stays right") {
  for (const auto& [format, sampling] : kUsualJpegLayouts) {
    Image image = make_image({2048, 2600, format}, Content::noise, 1);
    for (int y = 200; y < 2500; ++y) std::fill_n(image.band().row<JSAMPLE>(y), image.shape().row_bytes(), 77);
    const std::string jpeg = jpeg_with_restarts(image, {98, sampling}, 0, true);
    for (const int chunks : {1, 2, 16}) {
      CAPTURE(format.channels(), sampling, chunks);
      CHECK(decode_scan(jpeg, {chunks, 3}) == ScanOutcome::same_pixels);
    }
  }
}

TEST_CASE("coefficients that no picture has give libjpeg's pixels, even where its arithmetic overflows") {
  const Workspace here;
  std::mt19937 random(28);
  int own = 0;
  constexpr int kTrials = 300;
  for (int trial = 0; trial < kTrials; ++trial) {
    const auto& [format, sampling] = kUsualJpegLayouts[trial % 4];
    const auto content = static_cast<Content>(random() % 3);
    std::string jpeg = make_jpeg(make_image({40, 24, format}, content, trial), {100, sampling});
    // Larger steps in the quantisation table magnify the coefficients.
    const std::size_t steps = jpeg.find("\xff\xdb") + 5;
    const auto largest = 2U << random() % 8;
    for (auto count = 1 + random() % 64; count > 0; --count)
      jpeg[steps + random() % count] = static_cast<char>(random() % largest);
    for (const InstructionSet& set : instruction_sets()) {
      set.select();
      const unsigned shrink = 1 << random() % 4;
      CAPTURE(set.name, trial, shrink);
      REQUIRE(decode_scan(jpeg, {1, 1}, shrink) != ScanOutcome::other_pixels);
    }
    instruction_sets().front().select();
    own += decode_scan(jpeg, {1, 1}) == ScanOutcome::same_pixels;
    here.write("a.jpg", jpeg);
    REQUIRE(has_pixels_of_libjpeg(jpeg, here.load("a.jpg").image));
  }
  CHECK(own > kTrials / 5);
  CHECK(own < kTrials * 4 / 5);
}

TEST_CASE("a damaged scan is left to libjpeg, unless that finds no fault and gives the same pixels") {
  std::mt19937 random(29);
  for (const auto& [format, sampling] : kUsualJpegLayouts) {
    for (const unsigned interval : {0U, 5U}) {
      const std::string whole = jpeg_with_restarts(banded_image({500, 400, format}, random), {60, sampling},
                                                   interval, interval == 0);
      const std::size_t scan = whole.find(marker_bytes(kStartOfScan)) + 14;
      for (int trial = 0; trial < 60; ++trial) {
        std::string jpeg = whole;
        const std::size_t at = scan + random() % (whole.size() - scan);
        const char bytes[] = {0, '\xff', static_cast<char>(whole[at] ^ 1 << random() % 8)};
        jpeg.replace(at, trial % 2 == 0 ? 1 : random() % 9, trial % 2 == 0 ? 1 : random() % 9,
                     bytes[random() % 3]);
        CAPTURE(format.channels(), sampling, interval, trial);
        REQUIRE(decode_scan(jpeg, {1 + trial % 5, 2}) != ScanOutcome::other_pixels);
      }
    }
  }
}

TEST_CASE("the zeros and stray bytes with which cameras end a scan do not need libjpeg") {
  const std::string whole = make_jpeg(make_image({200, 100, kRgb}, Content::smooth, 1));
  const auto padded = [&](const std::string& padding) {
    return decode_scan(std::string(whole).insert(whole.size() - 2, padding), {2, 2});
  };
  const std::string zeros(200000, 0);
  for (const std::string& padding : {zeros, std::string(kStrayBytes, 'x'), std::string(70000, '\xff')})
    CHECK(padded(padding) == ScanOutcome::same_pixels);
  for (const std::string& damage :
       {zeros + "x", "x" + zeros, std::string(kStrayBytes + 1, 'x'), marker_bytes(JPEG_RST0)})
    CHECK(padded(damage) == ScanOutcome::left_to_libjpeg);
}

TEST_CASE("damage between restart markers is noticed, and padding is not damage") {
  const Workspace here;
  const std::string whole =
      jpeg_with_restarts(make_image({3300, 400, kRgb}, Content::noise, 3300), {85, {2, 2}}, 207, true);
  const std::size_t marker = whole.find("\xff\xd3", whole.size() * 3 / 4);
  const auto changed = [&](std::size_t at, std::size_t count, const std::string& bytes) {
    here.write("a.jpg", std::string(whole).replace(at, count, bytes));
    return here.run({"-j", "2", "-f", "copy", "a.jpg", "-o", "a.ppm"});
  };
  for (const Result& result :
       {changed(marker, 2, "\xff\xd4"), changed(marker, 2, ""), changed(marker - 900, 500, ""),
        changed(marker, 0, std::string(40, 'x')), changed(marker, 2, "\xff\xd9")}) {
    CHECK(result.code == 1);
    CHECK(result.err.find("damaged") != std::string::npos);
  }
  CHECK(changed(marker, std::string::npos, "").err.find("truncated") != std::string::npos);
  CHECK_FALSE(here.exists("a.ppm"));

  for (const std::size_t at : {marker, whole.size() - 2}) {
    for (const std::string& padding : {std::string(300, '\0'), std::string("\xff\xff"), std::string("ab")}) {
      CAPTURE(at, padding.size());
      REQUIRE(changed(at, 0, padding).code == 0);
      CHECK(has_pixels_of_libjpeg(whole, here.load("a.ppm").image));
    }
  }
  CHECK(changed(whole.size() - 2, 0, segment_bytes(JPEG_COM, "late")).err.find("segments that follow") !=
        std::string::npos);
  CHECK(has_pixels_of_libjpeg(whole, here.load("a.ppm").image));
}

}  // namespace
}  // namespace imgfilt::test
