// bench_libpng FILE.png...: decodes each file, and encodes its pixels again, with imgfilt's codec and with
// libpng. Both use one thread. libpng is set to the Sub filter, and to zlib's fastest level.

#include <png.h>

#include "core/base/timing.h"
#include "core/formats/codecs.h"
#include "core/formats/document.h"

namespace imgfilt {
namespace {

double median_ms(const std::function<void()>& run) { return 1e3 * measure({.runs = 7}, run).median(); }

std::vector<png_bytep> rows_of(Band image) {
  std::vector<png_bytep> rows(static_cast<std::size_t>(image.shape.height));
  for (int y = 0; png_bytep & row : rows) row = image.row<png_byte>(y++);
  return rows;
}

void decode_with_libpng(const char* path, Band image) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "rb"), std::fclose);
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file.get());
  png_read_info(png, info);
  png_set_expand(png);
  png_set_swap(png);
  png_read_image(png, rows_of(image).data());
  png_destroy_read_struct(&png, &info, nullptr);
}

void encode_with_libpng(Band image) {
  constexpr int kColorTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                 PNG_COLOR_TYPE_RGBA};
  const Shape& shape = image.shape;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(
      png, nullptr, [](png_structp, png_bytep, std::size_t) {}, [](png_structp) {});
  png_set_IHDR(png, info, shape.width, shape.height, static_cast<int>(8 * size_of(shape.format.type)),
               kColorTypes[shape.format.channels() - 1], 0, 0, 0);
  png_set_filter(png, 0, PNG_FILTER_SUB);
  png_set_compression_level(png, 1);
  png_write_info(png, info);
  png_set_swap(png);
  png_write_image(png, rows_of(image).data());
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
}

void encode_with_imgfilt(ConstBand image, MemoryLease& memory) {
  OutputFile file("/dev/null");
  Losses losses;
  const auto encoder = encode_png({file, "png", "png", {}, losses, memory});
  const int block_rows = encoder->begin_page({.shape = image.shape}, memory);
  for (int top = 0; top < image.rows.end; top += block_rows) {
    const ConstBand rows = image.part(Span{top, top + block_rows}.within(image.rows));
    encoder->write(rows, encoder->encode(rows));
  }
}

void race(const char* path) {
  MemoryBudget budget{.memory = UINT64_MAX};
  MemoryLease memory(budget);
  const Document document(path, {});
  Image image(Picture(document, 0, memory).shape());
  fmt::print("| {} | {:.0f} | {:.0f} ", path,
             median_ms([&] { Picture(document, 0, memory).read(image.band()); }),
             median_ms([&] { decode_with_libpng(path, image.band()); }));
  fmt::print("| {:.0f} | {:.0f} |\n", median_ms([&] { encode_with_imgfilt(image.band(), memory); }),
             median_ms([&] { encode_with_libpng(image.band()); }));
}

}  // namespace
}  // namespace imgfilt

int main(int argc, char** argv) {
  std::puts("| file | decode ms | libpng ms | encode ms | libpng ms |\n|---|--:|--:|--:|--:|");
  std::for_each(argv + 1, argv + argc, imgfilt::race);
}
