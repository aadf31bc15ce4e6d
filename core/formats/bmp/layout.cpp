#include "core/formats/bmp/layout.h"

#include <cstdlib>

#include "core/formats/bytes.h"
#include "core/formats/metadata/metadata.h"

namespace imgfilt {
namespace {

bool is_bmp_depth(std::uint32_t bits) { return bits == 24 || (std::has_single_bit(bits) && bits <= 32); }

/// `info` is the info header, at offset `start` in the file. Returns where the ICC profile ends, or 0.
std::uint64_t adopt_color_space(const InputFile& file, std::uint64_t start, std::string_view info,
                                Header& header, MetadataMeter& meter) {
  constexpr std::size_t kType = 56;
  constexpr std::size_t kProfile = 112;
  const std::string type = big_bytes(load_little(info, kType, 4), 4);
  const std::string calibration(info.substr(kType + 4, kBmpVersion4Bytes - kType - 4));
  if (type == std::string(4, 0) && calibration.find_first_not_of('\0') != std::string::npos)
    header.metadata.records.push_back({Container::bmp,
                                       {},
                                       calibration,
                                       "primaries and gamma",
                                       Severity::appearance,
                                       Depends::nothing,
                                       Content::technical});
  if (load_little(info, 0, 4) < kBmpVersion5Bytes || (type != "MBED" && type != "LINK")) return 0;
  const std::uint64_t offset = start + load_little(info, kProfile, 4);
  const std::uint64_t size = load_little(info, kProfile + 4, 4);
  if (type == "MBED" && offset + size <= file.size()) {
    if (meter.admit(size)) header.metadata.icc = file.read(offset, size);
  } else {
    header.losses.push_back(
        {"its ICC profile is not within the file, and is left out", Severity::appearance});
  }
  return offset + size;
}

}  // namespace

bool is_bmp(std::string_view start) {
  constexpr std::uint32_t kSizes[] = {kBmpOs2Bytes, kBmpVersion3Bytes, 52,
                                      56,           kBmpVersion4Bytes, kBmpVersion5Bytes};
  if (start.size() < kBmpFileHeaderBytes + 4) return false;
  if (start.starts_with("BM")) return load_little(start, kBmpFileHeaderBytes, 4) < 256;
  const std::size_t planes = load_little(start, 0, 4) == kBmpOs2Bytes ? 8 : 12;
  return std::ranges::count(kSizes, load_little(start, 0, 4)) > 0 && load_little(start, planes, 2) == 1 &&
         is_bmp_depth(load_little(start, planes + 2, 2));
}

BmpLayout::BmpLayout(const InputFile& file, Header& header, MetadataMeter& meter) {
  const std::uint64_t start = file.read(0, 2) == "BM" ? kBmpFileHeaderBytes : 0;
  const std::string info = file.read_up_to(start, 256);
  const auto field = [&](std::size_t offset, std::size_t size = 4) {
    return load_little(info, offset, size);
  };
  header_bytes = field(0);
  const bool is_os2 = header_bytes == kBmpOs2Bytes;
  const std::int64_t signed_height = is_os2 ? std::int64_t{field(6, 2)} : static_cast<std::int32_t>(field(8));
  width = field(4, is_os2 ? 2 : 4);
  height = static_cast<std::uint32_t>(std::abs(signed_height));
  is_top_down = signed_height < 0;
  bits = field(is_os2 ? 10 : 14, 2);
  compression = static_cast<BmpCompression>(is_os2 ? 0 : field(16));
  using enum BmpCompression;
  const bool is_os2_version2 = !is_os2 && (header_bytes < kBmpVersion3Bytes || header_bytes == 64);
  if (is_os2_version2 || (compression > bit_fields && compression != alpha_bit_fields))
    throw RunError("a BMP from OS/2 2, or with a JPEG or a PNG inside, is not supported");
  if (!is_bmp_depth(bits) || (is_rle() && bits != (compression == rle8 ? 8 : 4)))
    throw_damaged(fmt::format("it has {} bits a pixel", bits));

  std::uint64_t palette_offset = start + header_bytes;
  if (compression >= bit_fields) {
    if (bits != 16 && bits != 32) throw_damaged("it has bit fields, but not 16 or 32 bits");
    masks = {field(40), field(44), field(48)};
    if ((header_bytes >= 56 || compression == alpha_bit_fields) && field(52) != 0) masks.push_back(field(52));
    if (header_bytes == kBmpVersion3Bytes) palette_offset += compression == bit_fields ? 12 : 16;
  } else if (bits == 16) {
    masks = {0x7c00, 0x3e0, 0x1f};
  }

  const std::uint64_t entry_bytes = is_os2 ? 3 : 4;
  const std::uint64_t indices = bits <= 8 ? 1U << bits : 0;
  const std::uint64_t entries = is_os2 || field(32) == 0 ? indices : field(32);
  pixels_offset = start > 0 ? load_little(file.read(10, 4), 0, 4) : palette_offset + entries * entry_bytes;
  if (pixels_offset < palette_offset) throw_damaged("its pixels start within its header");
  const std::string table = file.read(
      palette_offset, std::min(std::min(entries, indices) * entry_bytes, pixels_offset - palette_offset));
  palette.resize(indices, {0, 0, 0, 65535});
  for (std::size_t index = 0; index < table.size() / entry_bytes; ++index) {
    for (std::size_t c = 0; c < 3; ++c)
      palette[index][2 - c] = static_cast<std::uint16_t>(257 * unsigned_data(table)[index * entry_bytes + c]);
  }

  if (!is_os2) header.metadata.resolution = from_pixels_per_metre(field(24), field(28));
  if (header_bytes >= kBmpVersion4Bytes) profile_end = adopt_color_space(file, start, info, header, meter);
  const std::uint64_t gap =
      std::max(palette_offset + entries * entry_bytes, profile_end <= pixels_offset ? profile_end : 0);
  if (!is_padding(file, gap, pixels_offset))
    header.losses.push_back({"the bytes between its header and its pixels are left out", Severity::data});
}

}  // namespace imgfilt
