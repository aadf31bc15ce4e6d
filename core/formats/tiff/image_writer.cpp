#include "core/formats/tiff/image_writer.h"

#include "core/base/thread_pool.h"
#include "core/formats/tiff/layout.h"
#include "core/formats/tiff/ome.h"

namespace imgfilt {
namespace {

int sample_format_of(StoredType type) {
  using enum WideNumbers::Kind;
  return type.kind == real ? SAMPLEFORMAT_IEEEFP : type.kind == whole ? SAMPLEFORMAT_UINT : SAMPLEFORMAT_INT;
}

int photometric_of(const Header& header) {
  if (header.meaning.zero_is_white) return PHOTOMETRIC_MINISWHITE;
  if (header.storage.tiff_photometric != 0) return header.storage.tiff_photometric;
  if (!header.palette.empty()) return PHOTOMETRIC_PALETTE;
  if (header.shape.format.color == Color::cmyk) return PHOTOMETRIC_SEPARATED;
  return header.shape.format.color.model == Color::Model::rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
}

/// A ColorMap lists all reds, then all greens, then all blues, for every index that the samples can hold.
Field color_map(Palette palette, int bits) {
  palette.resize(std::size_t{1} << bits);
  std::vector<std::uint64_t> levels;
  for (std::size_t c = 0; c < 3; ++c) {
    for (const auto& color : palette) levels.push_back(color[c]);
  }
  return Field::of_numbers(TIFFTAG_COLORMAP, FieldType::u16, levels);
}

bool has_proper_tiles(const Storage& storage) {
  constexpr int kTileStep = 16;  // TIFF requires a tile's sides to be multiples of this
  const auto [width, height] = storage.tiff_tile;
  return width > 0 && width % kTileStep == 0 && height % kTileStep == 0;
}

}  // namespace

TiffImage::TiffImage(const Header& header, std::optional<Compression> wanted, Directory fields)
    : scheme_(TiffScheme::choose(header, wanted)),
      is_tiled_(has_proper_tiles(header.storage)),
      has_signed_lab_(header.storage.tiff_photometric == PHOTOMETRIC_CIELAB),
      chunk_{is_tiled_ ? header.storage.tiff_tile[0] : header.shape.width,
             is_tiled_ ? header.storage.tiff_tile[1] : default_block_rows(header.shape, scheme_.type),
             header.shape.format},
      fields_(std::move(fields)) {
  describe_pixels(header);
  fields_.shrink_to_fit();
}

bool TiffImage::needs_big_tiff() const {
  return std::ranges::any_of(
      fields_, [](const Field& field) { return field.type >= FieldType::u64 && field.children.empty(); });
}

std::uint64_t TiffImage::directory_memory(const Shape& image) const {
  // Each chunk's offset and size is kept in a list that grows by doubling, and is copied again for writing.
  constexpr std::uint64_t kBytesPerChunk = 96;
  constexpr std::uint64_t kCopies = 3;
  std::uint64_t bytes = sizeof(TiffImage) + kBytesPerChunk * divide_up(image.width, chunk_.width) *
                                                divide_up(image.height, chunk_.height);
  for (const Field& field : fields_) {
    bytes += sizeof(Field) + kCopies * (kEntryBytes + field.value.size());
    for (const Field& child : field.children)
      bytes += sizeof(Field) + kCopies * (kEntryBytes + child.value.size());
  }
  return bytes;
}

Block TiffImage::encode(ConstBand rows) const {
  if (is_verbatim()) return {};
  if (!is_tiled_ && !has_signed_lab_) return {compress_strip(rows, scheme_)};
  const int height = is_tiled_ ? chunk_.height : rows.rows.size();
  const std::size_t size = chunk_.row_bytes();
  std::vector<std::string> chunks(divide_up(rows.shape.width, chunk_.width));
  for_each_in_parallel(static_cast<int>(chunks.size()), [&](int index) {
    const std::size_t left = index * size;
    std::string bytes(size * height, 0);  // a tile at the edge is padded
    const Band chunk{chunk_, {0, height}, reinterpret_cast<std::byte*>(bytes.data()), size};
    for (int y = 0; y < rows.rows.size(); ++y) {
      std::memcpy(chunk.row(y), rows.row(rows.rows.begin + y) + left,
                  std::min(size, rows.shape.row_bytes() - left));
      if (has_signed_lab_) flip_lab_signs(chunk.row(y), chunk_.width, chunk_.format);
    }
    const bool is_ready = scheme_.compression == COMPRESSION_NONE && !scheme_.type.is_packed();
    chunks[index] = is_ready ? std::move(bytes) : compress_strip(chunk, scheme_);
  });
  Block block;
  for (std::string& chunk : chunks) {
    block.tile_sizes.push_back(chunk.size());
    block.bytes += std::exchange(chunk, {});
  }
  return block;
}

void TiffImage::add_block(const Block& block, std::uint64_t offset, std::uint64_t bytes) {
  for (const std::uint64_t size : block.tile_sizes.empty() ? std::vector{bytes} : block.tile_sizes) {
    offsets.push_back(std::exchange(offset, offset + size));
    sizes.push_back(size);
  }
}

void TiffImage::describe_pixels(const Header& header) {
  const auto add = [&](std::uint16_t tag, FieldType type, int value, int count = 1) {
    fields_.push_back(Field::of_numbers(tag, type, std::vector<std::uint64_t>(count, value)));
  };
  const PixelFormat format = header.shape.format;
  add(TIFFTAG_IMAGEWIDTH, FieldType::u32, header.shape.width);
  add(TIFFTAG_IMAGELENGTH, FieldType::u32, header.shape.height);
  if (is_tiled_) add(TIFFTAG_TILEWIDTH, FieldType::u32, chunk_.width);
  add(is_tiled_ ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, FieldType::u32, chunk_.height);
  add(TIFFTAG_SAMPLESPERPIXEL, FieldType::u16, format.channels());
  add(TIFFTAG_BITSPERSAMPLE, FieldType::u16, scheme_.type.bits, format.channels());
  add(TIFFTAG_SAMPLEFORMAT, FieldType::u16, sample_format_of(scheme_.type), format.channels());
  add(TIFFTAG_PLANARCONFIG, FieldType::u16, PLANARCONFIG_CONTIG);
  add(TIFFTAG_ORIENTATION, FieldType::u16, ORIENTATION_TOPLEFT);
  add(TIFFTAG_COMPRESSION, FieldType::u16, scheme_.compression);
  const int photometric = scheme_.inverts ? PHOTOMETRIC_MINISWHITE : photometric_of(header);
  add(TIFFTAG_PHOTOMETRIC, FieldType::u16, photometric);
  if (photometric == PHOTOMETRIC_PALETTE) fields_.push_back(color_map(header.palette, scheme_.type.bits));
  if (scheme_.predictor != PREDICTOR_NONE) add(TIFFTAG_PREDICTOR, FieldType::u16, scheme_.predictor);
  const int colors = photometric == PHOTOMETRIC_SEPARATED                             ? 4
                     : photometric <= PHOTOMETRIC_MINISBLACK || format.channels() < 3 ? 1
                                                                                      : 3;
  std::vector<std::uint64_t> extras(format.channels() - colors, EXTRASAMPLE_UNSPECIFIED);
  if (format.has_alpha())
    extras.back() = header.meaning.is_premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
  if (!extras.empty()) fields_.push_back(Field::of_numbers(TIFFTAG_EXTRASAMPLES, FieldType::u16, extras));
}

void TiffImage::describe(const std::string& text) {
  std::erase_if(fields_, [](const Field& field) { return field.tag == TIFFTAG_IMAGEDESCRIPTION; });
  if (!text.empty())
    fields_.push_back(Field::of_bytes(TIFFTAG_IMAGEDESCRIPTION, FieldType::text, text + '\0'));
}

void TiffImage::drop_depth() {
  std::erase_if(fields_, [](const Field& field) { return field.tag == TIFFTAG_MAXSAMPLEVALUE; });
  const Field* description = find_field(fields_, TIFFTAG_IMAGEDESCRIPTION);
  const std::string text = description != nullptr ? description->value.c_str() : "";
  if (is_ome(text)) describe(without_ome_depth(text));
}

std::string TiffImage::directory(std::uint64_t offset, bool big_tiff, bool is_last,
                                 const std::vector<std::uint64_t>& levels) const {
  const FieldType type = big_tiff ? FieldType::u64 : FieldType::u32;
  Directory fields = fields_;
  if (!levels.empty()) fields.push_back(Field::of_numbers(TIFFTAG_SUBIFD, type, levels));
  fields.push_back(Field::of_numbers(is_tiled_ ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, type, offsets));
  fields.push_back(
      Field::of_numbers(is_tiled_ ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, type, sizes));
  return serialize(std::move(fields), offset, big_tiff, is_last);
}

}  // namespace imgfilt
