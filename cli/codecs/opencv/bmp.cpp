#include <bit>
#include <cstdlib>

#include "cli/codecs/bytes.h"
#include "cli/codecs/metadata/metadata.h"
#include "cli/codecs/opencv/opencv.h"
#include "cli/codecs/opencv/raster_decoder.h"
#include "cli/codecs/samples.h"
#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::uint32_t kOs2HeaderBytes = 12;
constexpr std::uint32_t kWindowsHeaderBytes = 40;
constexpr std::uint32_t kBitFields = 3;
constexpr std::uint32_t kAlphaBitFields = 6;

struct BmpHeader {
  std::uint32_t pixels_offset = 0;
  std::uint32_t size = 0;  // of the header after the file's own
  std::uint32_t width = 0;
  std::int64_t height = 0;  // negative if the top row comes first
  std::uint32_t bits = 0;
  std::uint32_t compression = 0;
  std::vector<std::uint32_t> masks;  // of red, green, blue and any alpha; empty where bytes or a palette do
};

BmpHeader parse_header(std::string_view start) {
  const auto field = [&](std::size_t offset, std::size_t size = 4) {
    return load_little(start, offset, size);
  };
  if (field(14) == kOs2HeaderBytes) return {field(10), field(14), field(18, 2), field(20, 2), field(24, 2)};
  BmpHeader header{field(10),    field(14), field(18), static_cast<std::int32_t>(field(22)),
                   field(28, 2), field(30)};
  const bool is_os2_version2 = header.size < kWindowsHeaderBytes || header.size == 64;
  if (is_os2_version2 || (header.compression > kBitFields && header.compression != kAlphaBitFields)) {
    throw RunError("a BMP from OS/2 2, or with a JPEG or a PNG inside, is not supported");
  }
  if (header.compression >= kBitFields) {
    if (header.bits != 16 && header.bits != 32) throw_damaged("it has bit fields, but not 16 or 32 bits");
    header.masks = {field(54), field(58), field(62)};
    if ((header.size >= 56 || header.compression == kAlphaBitFields) && field(66) != 0)
      header.masks.push_back(field(66));
  } else if (header.bits == 16) {
    header.masks = {0x7c00, 0x3e0, 0x1f};
  }
  return header;
}

Header describe(const InputFile& file, std::string_view start, const BmpHeader& bmp) {
  constexpr std::uint32_t kVersion5Bytes = 124;
  Header header;
  if (bmp.size < kWindowsHeaderBytes) return header;
  header.metadata.resolution = from_pixels_a_metre(load_little(start, 38, 4), load_little(start, 42, 4));
  if (bmp.size >= kVersion5Bytes && load_little(start, 70, 4) == load_big("MBED", 0, 4)) {
    header.metadata.icc =
        file.read(kFileHeaderBytes + load_little(start, 126, 4), load_little(start, 130, 4));
  }
  return header;
}

/// OpenCV takes no notice of most masks, and does not scale 5 bits to full range.
class BitFieldDecoder final : public Decoder {
 public:
  BitFieldDecoder(const InputFile& file, BmpHeader bmp, Header header) : file_(file), bmp_(std::move(bmp)) {
    header_ = std::move(header);
    header_.shape = {static_cast<int>(bmp_.width),
                     static_cast<int>(std::abs(bmp_.height)),
                     {SampleType::u8, bmp_.masks.size() == 4 ? Color::rgba : Color::rgb}};
    for (const std::uint32_t mask : bmp_.masks) {
      const std::uint32_t white = mask == 0 ? 0 : mask >> std::countr_zero(mask);
      if (white == 0 || white > 65535 || !std::has_single_bit(white + 1))
        throw_damaged("a colour mask is no run of 1 to 16 bits");
      if (white > 255) header_.shape.format.type = SampleType::u16;
    }
    row_bytes_ = round_up<std::size_t>(std::size_t{bmp_.width} * bmp_.bits / 8, 4);
    if (bmp_.pixels_offset + row_bytes_ * shape().height > file.size()) throw_truncated();
  }

  void read(Band band) override {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      const int stored_y = bmp_.height < 0 ? y : shape().height - 1 - y;
      const std::string row = file_.read(bmp_.pixels_offset + row_bytes_ * stored_y, row_bytes_);
      if (shape().format.type == SampleType::u8) {
        unpack(row, band.row<std::uint8_t>(y));
      } else {
        unpack(row, band.row<std::uint16_t>(y));
      }
    }
  }

 private:
  template <class Sample>
  void unpack(std::string_view row, Sample* out) const {
    const std::size_t size = bmp_.bits / 8;
    for (std::size_t x = 0; x < bmp_.width; ++x) {
      const std::uint32_t pixel = load_little(row, x * size, size);
      for (const std::uint32_t mask : bmp_.masks) {
        const int shift = std::countr_zero(mask);
        *out++ = static_cast<Sample>(
            rescale((pixel & mask) >> shift, mask >> shift, std::numeric_limits<Sample>::max()));
      }
    }
  }

  const InputFile& file_;
  BmpHeader bmp_;
  std::size_t row_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> decode_bmp(const DecodeRequest& request) {
  const std::string start = request.file.read_up_to(0, 256);
  BmpHeader bmp = parse_header(start);
  const auto height = static_cast<std::uint64_t>(std::abs(bmp.height));
  request.allowance.admit(bmp.width, height);
  Header header = describe(request.file, start, bmp);
  if (!bmp.masks.empty())
    return std::make_unique<BitFieldDecoder>(request.file, std::move(bmp), std::move(header));
  // Left to choose, OpenCV takes OS/2's palettes for grey.
  const bool as_rgb = bmp.size == kOs2HeaderBytes || bmp.bits > 8;
  const std::string bytes = admit_whole(request, bmp.width, height, 3);
  return std::make_unique<RasterDecoder>(opencv_library().decode(bytes, as_rgb), std::move(header));
}

}  // namespace imgfilt
