// Rows that are made from planes, and from restart intervals on several threads, against libjpeg's own.

#include "core/base/thread_pool.h"
#include "core/formats/jpeg/kernels/ycc.h"
#include "core/formats/jpeg/library.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"
#include "tests/support/instruction_sets.h"

namespace imgfilt::test {
namespace {

using JpegSampling = std::array<int, 2>;

/// `interval` counts MCUs.
std::string jpeg_with_restarts(const Shape& shape, JpegSampling sampling, unsigned interval) {
  return make_jpeg(make_image(shape, Content::noise, shape.width), {85, sampling},
                   [&](jpeg_compress_struct& state, ConstBand rows) {
                     state.restart_interval = interval;
                     state.optimize_coding = interval % 2 == 1;
                     compress_rows(state, rows);
                   });
}

/// False if libjpeg warns.
bool has_pixels_of_libjpeg(const std::string& jpeg, const Image& image) {
  JpegState<jpeg_decompress_struct> state;
  state.errors.output_message = [](j_common_ptr) {};
  jpeg_mem_src(&state, unsigned_data(jpeg), jpeg.size());
  jpeg_read_header(&state, TRUE);
  jpeg_start_decompress(&state);
  std::vector<JSAMPLE> samples(image.shape().row_bytes());
  for (int y = 0; y < image.shape().height; ++y) {
    JSAMPROW row = samples.data();
    jpeg_read_scanlines(&state, &row, 1);
    if (!std::equal(samples.begin(), samples.end(), image.band().row<JSAMPLE>(y))) return false;
  }
  return state.errors.num_warnings == 0;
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

TEST_CASE("restart intervals of any length are decoded in pieces, to the same pixels") {
  const Workspace here;
  for (const JpegSampling sampling : {JpegSampling{1, 1}, {2, 1}, {2, 2}}) {
    for (const PixelFormat format : {kRgb, gray(1, 1).format}) {
      if (format.channels() == 1 && sampling[0] == 2) continue;
      const auto across = static_cast<unsigned>(divide_up(1675, 8 * sampling[0]));
      for (const unsigned interval : {1U, 4U, 7U, across, 2 * across}) {
        CAPTURE(sampling, format.channels(), interval);
        const std::string jpeg = jpeg_with_restarts({1675, 801, format}, sampling, interval);
        here.write("a.jpg", jpeg);
        for (const int threads : {1, 3}) {
          ThreadPool pool(threads);
          CHECK(has_pixels_of_libjpeg(jpeg, pool.run([&] { return here.load("a.jpg").image; })));
        }
      }
    }
  }
}

TEST_CASE("damage between restart markers is noticed, and padding is not damage") {
  const Workspace here;
  const std::string whole = jpeg_with_restarts({3300, 400, kRgb}, {2, 2}, 207);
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
