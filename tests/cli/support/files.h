#pragma once

#include <tiff.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/image.h"
#include "core/formats/header.h"
#include "core/formats/metadata/directory.h"

struct jpeg_compress_struct;

// Image files that the project's codecs have no hand in, so that a mistake in one cannot hide in its twin.
namespace imgfilt::test {

/// The samples as they lie in memory, without the rows' padding.
std::string bytes_of(const Image& image);

/// Each number as so many bytes, the lowest first.
std::string little_numbers(const std::vector<std::uint64_t>& numbers, std::size_t size = 1);

struct TiffPage {
  int width = 1;
  int height = 1;
  int samples = 1;
  int bits = 8;
  int photometric = PHOTOMETRIC_MINISBLACK;
  std::string data;                     // rows in this machine's byte order, plane after plane
  std::map<std::uint32_t, int> fields;  // set in the order of their tags
  int extra_sample = -1;
  int tile_side = 0;
  std::vector<std::uint16_t> palette;  // the reds, the greens, the blues
};

TiffPage tiff_page(const Image& image, std::map<std::uint32_t, int> fields = {});
/// `mode` is libtiff's: "wb" is big-endian and "w8" BigTIFF.
std::string make_tiff(const std::vector<TiffPage>& pages, const char* mode = "w");
/// Of the fields only the compression and the predictor are read.
std::vector<TiffPage> read_tiff(const std::string& path);

/// One strip of 8-bit grey, unless its fields say otherwise. They may be any, which libtiff would not allow.
struct RawPage {
  Directory fields;
  std::string data = "a";
  std::uint64_t width = 1;
  std::uint64_t height = 1;
};

Field text_field(std::uint16_t tag, const std::string& text);
Field short_field(std::uint16_t tag, const std::vector<std::uint64_t>& numbers);
/// The pixels start at offset 8.
std::string raw_tiff(const std::vector<RawPage>& pages);

struct JpegSettings {
  int quality = 90;
  std::array<int, 2> sampling{1, 1};  // of the first component
  bool progressive = false;
  std::vector<Chunk> segments;  // whose type is the marker's second byte
};

std::string make_jpeg(const Image& image, const JpegSettings& settings = {});
/// With the same set-up, but `compress` does all from starting to finishing.
std::string make_jpeg(const Image& image, const JpegSettings& settings,
                      const std::function<void(jpeg_compress_struct&, ConstBand)>& compress);

struct PngPicture {
  int width = 1;
  int height = 1;
  int depth = 8;
  int color_type = 0;
  std::vector<double> samples;  // as stored: a palette's are its indices
  std::vector<Chunk> chunks;    // before the pixels
  bool interlaced = false;
  std::vector<Chunk> late_chunks;
};

/// The zlib stream of its pixels. The rows take turns with the five filters.
std::string png_pixels(const PngPicture& picture);
std::string make_png(const PngPicture& picture);

inline constexpr char kCamera[] = "A camera";
inline constexpr char kThumbnail[] = "the unfiltered thumbnail";

/// Big-endian EXIF that names `kCamera`, has 300 by 150 pixels an inch, and ends with `kThumbnail`.
std::string make_exif(int orientation);
/// `space` is "RGB ", "GRAY" or "CMYK". All else in it is noise.
std::string make_icc(const std::string& space, std::size_t size);

/// False in a build without that module.
bool has_module(const std::string& name);
inline bool has_opencv() { return has_module("opencv") && has_module("webp"); }
Image read_with_opencv(const std::string& bytes);

}  // namespace imgfilt::test
