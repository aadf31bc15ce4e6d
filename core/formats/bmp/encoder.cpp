// The bottom row comes first, as every reader expects, so the file is filled from its end backwards.

#include <cstring>

#include "core/formats/bmp/layout.h"
#include "core/formats/bytes.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

std::string little_words(std::initializer_list<std::uint64_t> numbers) {
  std::string bytes;
  for (const std::uint64_t number : numbers) bytes += little_bytes(number, 4);
  return bytes;
}

std::string bmp_palette(const Header& header) {
  std::string table;
  for (std::uint32_t index = 0;
       header.shape.format.channels() == 1 && index < (header.palette.empty() ? 256 : header.palette.size());
       ++index) {
    for (const std::size_t c : {2, 1, 0})
      table +=
          static_cast<char>(header.palette.empty() ? index : rescale(header.palette[index][c], 65535, 255));
    table += '\0';
  }
  return table;
}

class BmpEncoder final : public Encoder {
 public:
  explicit BmpEncoder(const EncodeRequest& request) : request_(request) { request.file.spool_until_sealed(); }

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    const Shape& shape = header.shape;
    const Metadata& metadata = header.metadata;
    const auto calibration = std::ranges::find(metadata.records, Container::bmp, &Record::container);
    const bool is_calibrated = calibration != metadata.records.end();
    const bool has_alpha = shape.format.has_alpha();
    const std::uint32_t size =
        has_alpha || is_calibrated || !metadata.icc.empty() ? kBmpVersion5Bytes : kBmpVersion3Bytes;
    const std::string palette = bmp_palette(header);
    stride_ = round_up<std::size_t>(shape.row_bytes(), 4);
    const std::uint64_t start = kBmpFileHeaderBytes + size + palette.size();
    end_ = start + stride_ * shape.height;
    if (end_ + metadata.icc.size() > UINT32_MAX)
      throw RunError("the limit of BMP is 4 GiB; write TIFF or PNG");

    const auto [across, down] = resolution_of(metadata);
    const auto compression = has_alpha ? BmpCompression::bit_fields : BmpCompression::none;
    std::string info = little_words({size}) + little_bytes(shape.width, 4) + little_bytes(shape.height, 4) +
                       little_bytes(1, 2) + little_bytes(8 * shape.format.pixel_bytes(), 2) +
                       little_words({static_cast<std::uint32_t>(compression), end_ - start, across, down,
                                     palette.size() / 4, 0});
    if (size == kBmpVersion5Bytes) {
      constexpr std::uint32_t kPerceptual = 4;
      info += has_alpha ? little_words({0xff0000, 0xff00, 0xff, 0xff000000}) : std::string(16, 0);
      info += is_calibrated          ? little_words({0}) + calibration->data
              : metadata.icc.empty() ? "BGRs"
                                     : "DEBM";  // "sRGB" and "MBED", little-endian
      info.resize(kBmpVersion4Bytes);
      info += little_words(
          {kPerceptual, metadata.icc.empty() ? 0 : end_ - kBmpFileHeaderBytes, metadata.icc.size(), 0});
    }
    request_.file.write("BM" + little_words({end_ + metadata.icc.size(), 0, start}) + info + palette);
    request_.file.overwrite(end_, metadata.icc);
    return default_block_rows(shape);
  }

  Block encode(ConstBand rows) const override {
    Block block{std::string(stride_ * rows.rows.size(), 0)};
    const auto width = static_cast<std::size_t>(rows.shape.width);
    std::uint8_t* out = unsigned_data(block.bytes);
    for (int y = rows.rows.end - 1; y >= rows.rows.begin; --y, out += stride_) {
      const auto* row = rows.row<std::uint8_t>(y);
      if (rows.shape.format.color == Color::gray) std::memcpy(out, row, width);
      if (rows.shape.format.color == Color::rgb) reverse_colors<3, 3>(row, width, out);
      if (rows.shape.format.color == Color::rgba) reverse_colors<4, 4>(row, width, out);
    }
    return block;
  }

  void write(ConstBand rows, const Block& block) override {
    request_.file.overwrite(end_ - stride_ * rows.rows.end, block.bytes);
  }

 private:
  std::array<std::uint32_t, 2> resolution_of(const Metadata& metadata) const {
    if (!metadata.resolution) return {};
    const bool has_unit = metadata.resolution->unit != Resolution::Unit::none;
    if (!has_unit && !is_oblong(*metadata.resolution)) return {};
    if (has_unit && suits_whole_numbers(exact_pixels_per_metre(*metadata.resolution), INT32_MAX))
      return pixels_per_metre(*metadata.resolution);
    request_.losses.push_back({"BMP cannot hold its resolution, which is left out"});
    return {};
  }

  EncodeRequest request_;
  std::size_t stride_ = 0;
  std::uint64_t end_ = 0;  // the offset at which the pixels end
};

}  // namespace

std::unique_ptr<Encoder> encode_bmp(const EncodeRequest& request) {
  return std::make_unique<BmpEncoder>(request);
}

}  // namespace imgfilt
