// Each strip or tile is compressed on its own, so that many threads can. The directories go at the end of the
// file, when it is known whether their offsets need BigTIFF.
#include <cstring>

#include "core/formats/codecs.h"
#include "core/formats/tiff/compression.h"
#include "core/formats/tiff/fields.h"
#include "core/formats/tiff/layout.h"

namespace imgfilt {
namespace {

class TiffEncoder final : public Encoder {
 public:
  explicit TiffEncoder(const EncodeRequest& request)
      : file_(request.file), wanted_(request.settings.compression), always_big_(request.extension == "btf") {
    file_.hold_back();
  }

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    if (pages_.empty()) file_.write(directory_file_header(0, true));
    scheme_ = TiffScheme::choose(header, wanted_);
    const auto [tile_width, tile_height] = header.storage.tiff_tile;
    const bool is_tiled = tile_width > 0 && tile_width % kTileStep == 0 && tile_height % kTileStep == 0;
    chunk_ = {is_tiled ? tile_width : header.shape.width,
              is_tiled ? tile_height : usual_block_rows(header.shape), header.shape.format};
    has_signed_lab_ = header.storage.tiff_photometric == PHOTOMETRIC_CIELAB;
    pages_.push_back({metadata_fields(header), is_tiled});
    describe_pixels(header, pages_.back());
    // Only BigTIFF has fields of 64-bit integers.
    always_big_ |= std::ranges::any_of(pages_.back().fields, [](const Field& field) {
      return field.type >= FieldType::u64 && field.children.empty();
    });
    return chunk_.height;
  }

  Block encode(ConstBand rows) const override {
    const bool is_tiled = pages_.back().is_tiled;
    if (!is_tiled && !has_signed_lab_)
      return {scheme_.compression == COMPRESSION_NONE ? std::string() : compress_strip(rows, scheme_)};
    Block block;
    const int height = is_tiled ? chunk_.height : rows.rows.size();
    const std::size_t size = chunk_.row_bytes();
    for (std::size_t left = 0; left < rows.shape.row_bytes(); left += size) {
      std::string bytes(size * height, 0);  // a tile at the edge is padded
      const Band chunk{chunk_, {0, height}, reinterpret_cast<std::byte*>(bytes.data()), size};
      for (int y = 0; y < rows.rows.size(); ++y) {
        std::memcpy(chunk.row(y), rows.row(rows.rows.begin + y) + left,
                    std::min(size, rows.shape.row_bytes() - left));
        if (has_signed_lab_) flip_lab_signs(chunk.row(y), chunk_.width, chunk_.format);
      }
      if (scheme_.compression != COMPRESSION_NONE) bytes = compress_strip(chunk, scheme_);
      block.bytes += bytes;
      block.tile_sizes.push_back(bytes.size());
    }
    return block;
  }

  void write(ConstBand rows, const Block& block) override {
    std::uint64_t offset = file_.size();
    if (block.bytes.empty()) {
      file_.write(rows);
    } else {
      file_.write(block.bytes);
    }
    for (const std::uint64_t size :
         block.tile_sizes.empty() ? std::vector{file_.size() - offset} : block.tile_sizes) {
      pages_.back().offsets.push_back(std::exchange(offset, offset + size));
      pages_.back().sizes.push_back(size);
    }
  }

  void finish() override {
    if (file_.size() % 2 != 0) file_.write(std::string(1, 0));
    const std::uint64_t first = file_.size();
    std::string bytes = directories(first, false);
    const bool big_tiff = always_big_ || first + bytes.size() > UINT32_MAX;
    if (big_tiff) bytes = directories(first, true);
    file_.write(bytes);
    file_.overwrite(0, directory_file_header(first, big_tiff));
  }

 private:
  static constexpr int kTileStep = 16;  // of the sides that TIFF allows

  struct Page {
    Directory fields;
    bool is_tiled;
    std::vector<std::uint64_t> offsets;
    std::vector<std::uint64_t> sizes;
  };

  static int photometric_of(const Header& header) {
    if (header.storage.tiff_photometric != 0) return header.storage.tiff_photometric;
    if (!header.palette.empty()) return PHOTOMETRIC_PALETTE;
    if (header.shape.format.color == Color::cmyk) return PHOTOMETRIC_SEPARATED;
    return header.shape.format.color.model == Color::Model::rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
  }

  /// All reds, then all greens, then all blues, for every index that the samples can hold.
  static Field color_map(Palette palette, int bits) {
    palette.resize(std::size_t{1} << bits);
    std::vector<std::uint64_t> levels;
    for (std::size_t c = 0; c < 3; ++c) {
      for (const auto& color : palette) levels.push_back(color[c]);
    }
    return Field::of_numbers(TIFFTAG_COLORMAP, FieldType::u16, levels);
  }

  void describe_pixels(const Header& header, Page& page) const {
    const Shape& shape = header.shape;
    Directory& fields = page.fields;
    const auto add = [&](std::uint16_t tag, FieldType type, int value, int count = 1) {
      fields.push_back(Field::of_numbers(tag, type, std::vector<std::uint64_t>(count, value)));
    };
    const PixelFormat format = shape.format;
    add(TIFFTAG_IMAGEWIDTH, FieldType::u32, shape.width);
    add(TIFFTAG_IMAGELENGTH, FieldType::u32, shape.height);
    if (page.is_tiled) add(TIFFTAG_TILEWIDTH, FieldType::u32, chunk_.width);
    add(page.is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, FieldType::u32, chunk_.height);
    add(TIFFTAG_SAMPLESPERPIXEL, FieldType::u16, format.channels());
    add(TIFFTAG_BITSPERSAMPLE, FieldType::u16, bits_of(format), format.channels());
    add(TIFFTAG_SAMPLEFORMAT, FieldType::u16, sample_format_of(format), format.channels());
    add(TIFFTAG_PLANARCONFIG, FieldType::u16, PLANARCONFIG_CONTIG);
    add(TIFFTAG_ORIENTATION, FieldType::u16, ORIENTATION_TOPLEFT);
    add(TIFFTAG_COMPRESSION, FieldType::u16, scheme_.compression);
    const int photometric = photometric_of(header);
    add(TIFFTAG_PHOTOMETRIC, FieldType::u16, photometric);
    if (photometric == PHOTOMETRIC_PALETTE) fields.push_back(color_map(header.palette, bits_of(format)));
    if (scheme_.predictor != PREDICTOR_NONE) add(TIFFTAG_PREDICTOR, FieldType::u16, scheme_.predictor);
    const int colors = photometric == PHOTOMETRIC_SEPARATED                             ? 4
                       : photometric == PHOTOMETRIC_MINISBLACK || format.channels() < 3 ? 1
                                                                                        : 3;
    std::vector<std::uint64_t> extras(format.channels() - colors, EXTRASAMPLE_UNSPECIFIED);
    if (format.has_alpha())
      extras.back() = header.premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
    if (!extras.empty()) fields.push_back(Field::of_numbers(TIFFTAG_EXTRASAMPLES, FieldType::u16, extras));
  }

  std::string directories(std::uint64_t first, bool big_tiff) const {
    const FieldType type = big_tiff ? FieldType::u64 : FieldType::u32;
    std::string bytes;
    for (const Page& page : pages_) {
      Directory fields = page.fields;
      fields.push_back(
          Field::of_numbers(page.is_tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, type, page.offsets));
      fields.push_back(Field::of_numbers(page.is_tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS,
                                         type, page.sizes));
      bytes += serialize(std::move(fields), first + bytes.size(), big_tiff, &page == &pages_.back());
    }
    return bytes;
  }

  OutputFile& file_;
  std::optional<Compression> wanted_;
  bool always_big_;
  TiffScheme scheme_;
  Shape chunk_;  // a tile or a whole strip
  bool has_signed_lab_ = false;
  std::vector<Page> pages_;
};

}  // namespace

std::unique_ptr<Encoder> encode_tiff(const EncodeRequest& request) {
  return std::make_unique<TiffEncoder>(request);
}

}  // namespace imgfilt
