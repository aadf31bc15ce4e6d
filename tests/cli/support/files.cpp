#include "tests/cli/support/files.h"

#include <tiffio.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <random>

#include "core/formats/bytes.h"
#include "core/formats/jpeg/library.h"
#include "core/formats/opencv/library.h"
#include "tests/cli/support/workspace.h"

namespace imgfilt::test {
namespace {

using Tiff = std::unique_ptr<TIFF, void (*)(TIFF*)>;

void require(bool succeeded) {
  if (!succeeded) throw std::logic_error("a library refused a test's file");
}

void write_tiff_pixels(TIFF* tiff, const TiffPage& page) {
  const auto planar = page.fields.find(TIFFTAG_PLANARCONFIG);
  const int planes =
      planar != page.fields.end() && planar->second == PLANARCONFIG_SEPARATE ? page.samples : 1;
  const std::size_t row_bytes = page.data.size() / planes / page.height;
  const std::size_t pixel_bytes = row_bytes / page.width;
  const int side = page.tile_side;
  for (int plane = 0; plane < planes; ++plane) {
    const auto sample = static_cast<std::uint16_t>(plane);
    const auto row = [&](int y) {
      return page.data.substr((plane * page.height + y) * row_bytes, row_bytes);
    };
    for (int y = 0; side == 0 && y < page.height; ++y)
      require(TIFFWriteScanline(tiff, row(y).data(), y, sample) == 1);
    for (int top = 0; side > 0 && top < page.height; top += side) {
      for (int left = 0; left < page.width; left += side) {
        std::string tile(side * side * pixel_bytes, 0);
        for (int y = top; y < std::min(top + side, page.height); ++y) {
          row(y).copy(&tile[(y - top) * side * pixel_bytes], side * pixel_bytes, left * pixel_bytes);
        }
        require(TIFFWriteTile(tiff, tile.data(), left, top, 0, sample) > 0);
      }
    }
  }
}

std::string png_chunk(const Chunk& chunk) {
  const std::string body = chunk.type + chunk.data;
  return big_bytes(chunk.data.size(), 4) + body + big_bytes(crc32_z(0, unsigned_data(body), body.size()), 4);
}

/// As the standard words it.
int png_prediction(int filter, int left, int above, int corner) {
  const auto distance = [&](int value) { return std::abs(left + above - corner - value); };
  const int paeth = distance(left) <= std::min(distance(above), distance(corner)) ? left
                    : distance(above) <= distance(corner)                         ? above
                                                                                  : corner;
  return std::array{0, left, above, (left + above) / 2, paeth}[filter];
}

std::vector<int> png_row(const PngPicture& picture, int channels, int y, int left, int across) {
  std::vector<int> bytes;
  for (int x = left, bit = 0; x < picture.width; x += across) {
    for (int channel = 0; channel < channels; ++channel) {
      const auto value = static_cast<int>(picture.samples.at((y * picture.width + x) * channels + channel));
      for (int place = picture.depth - 1; place >= 0; --place, ++bit) {
        if (bit % 8 == 0) bytes.push_back(0);
        bytes.back() |= (value >> place & 1) << (7 - bit % 8);
      }
    }
  }
  return bytes;
}

}  // namespace

std::string bytes_of(const Image& image) {
  std::string bytes;
  for (int y = 0; y < image.shape().height; ++y)
    bytes += as_text(image.band().row(y), image.shape().row_bytes());
  return bytes;
}

std::string little_numbers(const std::vector<std::uint64_t>& numbers, std::size_t size) {
  std::string bytes;
  for (const std::uint64_t number : numbers) bytes += little_bytes(number, size);
  return bytes;
}

TiffPage tiff_page(const Image& image, std::map<std::uint32_t, int> fields) {
  const PixelFormat format = image.shape().format;
  if (format.type == SampleType::f32) fields[TIFFTAG_SAMPLEFORMAT] = SAMPLEFORMAT_IEEEFP;
  return {image.shape().width,
          image.shape().height,
          format.channels(),
          static_cast<int>(8 * size_of(format.type)),
          format.color == Color::cmyk ? PHOTOMETRIC_SEPARATED
          : format.channels() >= 3    ? PHOTOMETRIC_RGB
                                      : PHOTOMETRIC_MINISBLACK,
          bytes_of(image),
          std::move(fields),
          format.has_alpha()        ? EXTRASAMPLE_UNASSALPHA
          : format.has_extra_band() ? EXTRASAMPLE_UNSPECIFIED
                                    : -1};
}

std::string make_tiff(const std::vector<TiffPage>& pages, const char* mode) {
  Descriptor file = open_scratch_file();
  Tiff tiff(TIFFFdOpen(dup(file.get()), "test", mode), TIFFClose);
  for (const TiffPage& page : pages) {
    auto fields = page.fields;
    fields.insert({{TIFFTAG_IMAGEWIDTH, page.width},
                   {TIFFTAG_IMAGELENGTH, page.height},
                   {TIFFTAG_SAMPLESPERPIXEL, page.samples},
                   {TIFFTAG_BITSPERSAMPLE, page.bits},
                   {TIFFTAG_PHOTOMETRIC, page.photometric},
                   {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}});
    if (page.tile_side > 0)
      fields.insert({{TIFFTAG_TILEWIDTH, page.tile_side}, {TIFFTAG_TILELENGTH, page.tile_side}});
    for (const auto& [tag, value] : fields) require(TIFFSetField(tiff.get(), tag, value) == 1);
    const auto extra = static_cast<std::uint16_t>(page.extra_sample);
    if (page.extra_sample >= 0) TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &extra);
    if (const std::size_t entries = page.palette.size() / 3; entries > 0) {
      TIFFSetField(tiff.get(), TIFFTAG_COLORMAP, page.palette.data(), &page.palette[entries],
                   &page.palette[2 * entries]);
    }
    write_tiff_pixels(tiff.get(), page);
    require(TIFFWriteDirectory(tiff.get()) == 1);
  }
  tiff.reset();
  const InputFile written(std::move(file));
  return written.read(0, written.size());
}

std::vector<TiffPage> read_tiff(const std::string& path) {
  const Tiff tiff(TIFFOpen(path.c_str(), "r"), TIFFClose);
  require(tiff != nullptr);
  const auto field = [&]<class Value>(std::uint32_t tag, Value value) {
    TIFFGetField(tiff.get(), tag, &value);
    return static_cast<int>(value);
  };
  std::vector<TiffPage> pages;
  do {
    constexpr std::uint16_t kShort = 1;
    TiffPage page{field(TIFFTAG_IMAGEWIDTH, 0U), field(TIFFTAG_IMAGELENGTH, 0U),
                  field(TIFFTAG_SAMPLESPERPIXEL, kShort), field(TIFFTAG_BITSPERSAMPLE, kShort),
                  field(TIFFTAG_PHOTOMETRIC, kShort)};
    for (const std::uint32_t tag : {TIFFTAG_COMPRESSION, TIFFTAG_PREDICTOR})
      page.fields[tag] = field(tag, kShort);
    std::uint16_t count = 0;
    const std::uint16_t* extras = nullptr;
    if (TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &extras) == 1) page.extra_sample = extras[0];
    std::string row(TIFFScanlineSize(tiff.get()), 0);
    for (int y = 0; y < page.height; ++y, page.data += row)
      require(TIFFReadScanline(tiff.get(), row.data(), y, 0) == 1);
    pages.push_back(std::move(page));
  } while (TIFFReadDirectory(tiff.get()) == 1);
  return pages;
}

Field text_field(std::uint16_t tag, const std::string& text) {
  return Field::of_bytes(tag, FieldType::text, text + '\0');
}
Field short_field(std::uint16_t tag, const std::vector<std::uint64_t>& numbers) {
  return Field::of_numbers(tag, FieldType::u16, numbers);
}

std::string raw_tiff(const std::vector<RawPage>& pages) {
  std::string pixels;
  for (const RawPage& page : pages) pixels += page.data + std::string(page.data.size() % 2, 0);
  std::string bytes = directory_file_header(8 + pixels.size(), false) + pixels;
  std::uint64_t offset = 8;
  for (const RawPage& page : pages) {
    Directory fields = page.fields;
    const std::pair<std::uint16_t, std::uint64_t> usual[] = {
        {TIFFTAG_IMAGEWIDTH, page.width}, {TIFFTAG_IMAGELENGTH, page.height},
        {TIFFTAG_BITSPERSAMPLE, 8},       {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_STRIPOFFSETS, offset},   {TIFFTAG_STRIPBYTECOUNTS, page.data.size()}};
    for (const auto& [tag, value] : usual) {
      if (find_field(fields, tag) == nullptr)
        fields.push_back(Field::of_numbers(tag, FieldType::u32, {value}));
    }
    offset += round_up<std::size_t>(page.data.size(), 2);
    bytes += serialize(fields, bytes.size(), false, &page == &pages.back());
  }
  return bytes;
}

std::string make_jpeg(const Image& image, const JpegSettings& settings) {
  return make_jpeg(image, settings, [&](jpeg_compress_struct& state, ConstBand rows) {
    jpeg_start_compress(&state, TRUE);
    for (const Chunk& segment : settings.segments) {
      jpeg_write_marker(&state, unsigned_data(segment.type)[0], unsigned_data(segment.data),
                        static_cast<unsigned>(segment.data.size()));
    }
    for (int y = 0; y < rows.shape.height; ++y) {
      auto* row = const_cast<JSAMPLE*>(rows.row<JSAMPLE>(y));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
  });
}

std::string make_jpeg(const Image& image, const JpegSettings& settings,
                      const std::function<void(jpeg_compress_struct&, ConstBand)>& compress) {
  JpegState<jpeg_compress_struct> state;
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &data, &size);
  const int channels = state.input_components = image.shape().format.channels();
  state.image_width = image.shape().width;
  state.image_height = image.shape().height;
  state.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, settings.quality, TRUE);
  state.comp_info[0].h_samp_factor = settings.sampling[0];
  state.comp_info[0].v_samp_factor = settings.sampling[1];
  if (settings.progressive) jpeg_simple_progression(&state);
  compress(state, image.band());
  std::string bytes(as_text(data, size));
  std::free(data);
  return bytes;
}

std::string png_pixels(const PngPicture& picture) {
  using Pass = std::array<int, 4>;
  const auto passes = picture.interlaced
                          ? std::vector<Pass>{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                              {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
                          : std::vector<Pass>{{0, 0, 1, 1}};
  const int channels = std::array{1, 0, 3, 1, 2, 0, 4}[picture.color_type];
  const std::size_t step = divide_up(channels * picture.depth, 8);
  std::string filtered;
  int filter = 0;
  for (const auto& [left, top, across, down] : passes) {
    std::vector<int> above;
    for (int y = top; y < picture.height && left < picture.width; y += down, filter = (filter + 1) % 5) {
      const std::vector<int> row = png_row(picture, channels, y, left, across);
      above.resize(row.size());
      filtered += static_cast<char>(filter);
      for (std::size_t i = 0; i < row.size(); ++i) {
        const int predicted =
            png_prediction(filter, i < step ? 0 : row[i - step], above[i], i < step ? 0 : above[i - step]);
        filtered += static_cast<char>(row[i] - predicted);
      }
      above = row;
    }
  }
  uLongf size = compressBound(filtered.size());
  std::string packed(size, 0);
  require(compress(unsigned_data(packed), &size, unsigned_data(filtered), filtered.size()) == Z_OK);
  return packed.substr(0, size);
}

std::string make_png(const PngPicture& picture) {
  constexpr std::size_t kChunkBytes = 100;  // so that rows straddle chunks
  std::string bytes = "\x89PNG\r\n\x1a\n" +
                      png_chunk({"IHDR", big_bytes(picture.width, 4) + big_bytes(picture.height, 4) +
                                             big_bytes(picture.depth, 1) + big_bytes(picture.color_type, 1) +
                                             big_bytes(picture.interlaced ? 1 : 0, 3)});
  for (const Chunk& chunk : picture.chunks) bytes += png_chunk(chunk);
  const std::string pixels = png_pixels(picture);
  for (std::size_t at = 0; at < pixels.size(); at += kChunkBytes)
    bytes += png_chunk({"IDAT", pixels.substr(at, kChunkBytes)});
  for (const Chunk& chunk : picture.late_chunks) bytes += png_chunk(chunk);
  return bytes + png_chunk({"IEND", ""});
}

std::string make_exif(int orientation) {
  const auto entry = [](int tag, TIFFDataType type, std::size_t count, std::uint64_t value) {
    return big_bytes(tag, 2) + big_bytes(type, 2) + big_bytes(count, 4) +
           big_bytes(type == TIFF_SHORT ? value << 16 : value, 4);
  };
  constexpr std::size_t kValues = 8 + 2 + 4 * 12 + 4;
  constexpr std::size_t kSecond = kValues + 16 + sizeof kCamera + 1;
  return "MM" + big_bytes(42, 2) + big_bytes(8, 4) + big_bytes(4, 2) +
         entry(TIFFTAG_MODEL, TIFF_ASCII, sizeof kCamera, kValues + 16) +
         entry(TIFFTAG_ORIENTATION, TIFF_SHORT, 1, orientation) +
         entry(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, kValues) +
         entry(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, kValues + 8) + big_bytes(kSecond, 4) +
         big_bytes(300, 4) + big_bytes(1, 4) + big_bytes(150, 4) + big_bytes(1, 4) + kCamera +
         big_bytes(0, 2) + big_bytes(2, 2) +
         entry(TIFFTAG_JPEGIFOFFSET, TIFF_LONG, 1, kSecond + 2 + 2 * 12 + 4) +
         entry(TIFFTAG_JPEGIFBYTECOUNT, TIFF_LONG, 1, sizeof kThumbnail - 1) + big_bytes(0, 4) + kThumbnail;
}

std::string make_icc(const std::string& space, std::size_t size) {
  std::minstd_rand random;
  std::string profile(size, 0);
  for (char& byte : profile) byte = static_cast<char>(random());
  return profile.replace(0, 4, big_bytes(size, 4)).replace(16, 4, space);
}

bool has_module(const std::string& name) {
  return std::filesystem::exists(
      std::filesystem::path(program_path()).replace_filename("imgfilt-" + name + ".so"));
}

Image read_with_opencv(const std::string& bytes) {
  const Raster raster = opencv_library().decode(bytes);
  Image image(raster.band.shape);
  copy_rows(raster.band, image.band());
  return image;
}

}  // namespace imgfilt::test
