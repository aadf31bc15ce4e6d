// libtiff compresses each strip, through a handle of its own so that many threads can. The directories go at
// the end of the file, when it is known whether their offsets need BigTIFF.
#include "cli/codecs/tiff/fields.h"
#include "cli/codecs/tiff/handle.h"
#include "cli/codecs/tiff/tiff.h"

namespace imgfilt {
namespace {

struct Scheme {
  int compression = COMPRESSION_NONE;
  int predictor = PREDICTOR_NONE;
  int deflate_level = 6;
};

Scheme choose_scheme(const Header& header, std::optional<Compression> wanted) {
  const int predictor =
      header.shape.format.type == SampleType::f32 ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL;
  if (wanted == Compression::none) return {};
  if (wanted) return {COMPRESSION_ADOBE_DEFLATE, predictor, wanted == Compression::fast ? 1 : 9};
  switch (const int kept = header.storage.tiff_compression) {
    case 0:
    case COMPRESSION_NONE: return {};
    case COMPRESSION_PACKBITS: return {kept};
    case COMPRESSION_LZW:
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_LZMA:
    case COMPRESSION_ZSTD: return {kept, header.storage.tiff_predictor ? predictor : PREDICTOR_NONE};
    default: return {COMPRESSION_ADOBE_DEFLATE, predictor};  // the input's is lossy, or for one bit only
  }
}

class TiffEncoder final : public Encoder {
 public:
  explicit TiffEncoder(const EncodeRequest& request)
      : file_(request.file), wanted_(request.settings.compression) {
    file_.hold_back();
  }

  int begin_page(const Header& header, Allowance& /*allowance*/) override {
    if (pages_.empty()) file_.write(directory_file_header(0, true));
    scheme_ = choose_scheme(header, wanted_);
    const int strip_rows = usual_block_rows(header.shape);
    pages_.push_back({metadata_fields(header.metadata)});
    describe_pixels(header.shape, strip_rows, pages_.back().fields);
    return strip_rows;
  }

  Block encode(ConstBand rows) const override {
    if (scheme_.compression == COMPRESSION_NONE) return {};
    TiffHandle handle;
    const auto set = [&](std::uint32_t tag, int value) {
      handle.check(TIFFSetField(handle.get(), tag, value) == 1);
    };
    const PixelFormat format = rows.shape.format;
    set(TIFFTAG_IMAGEWIDTH, rows.shape.width);
    set(TIFFTAG_IMAGELENGTH, rows.rows.size());
    set(TIFFTAG_ROWSPERSTRIP, rows.rows.size());
    set(TIFFTAG_SAMPLESPERPIXEL, format.channels());
    set(TIFFTAG_BITSPERSAMPLE, bits_of(format));
    set(TIFFTAG_SAMPLEFORMAT, sample_format_of(format));
    set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    set(TIFFTAG_COMPRESSION, scheme_.compression);
    if (scheme_.predictor != PREDICTOR_NONE) set(TIFFTAG_PREDICTOR, scheme_.predictor);
    if (scheme_.compression == COMPRESSION_ADOBE_DEFLATE) set(TIFFTAG_ZIPQUALITY, scheme_.deflate_level);

    const auto strip = std::make_unique_for_overwrite<std::byte[]>(rows.bytes());
    copy_rows(rows, {rows.shape, rows.rows, strip.get(), rows.shape.row_bytes()});
    handle.take_written();  // its file header
    handle.check(TIFFWriteEncodedStrip(handle.get(), 0, strip.get(), static_cast<tmsize_t>(rows.bytes())) >=
                 0);
    return {handle.take_written()};
  }

  void write(ConstBand rows, const Block& block) override {
    const std::uint64_t offset = file_.size();
    if (scheme_.compression == COMPRESSION_NONE) {
      file_.write(rows);
    } else {
      file_.write(block.bytes);
    }
    pages_.back().offsets.push_back(offset);
    pages_.back().sizes.push_back(file_.size() - offset);
  }

  void finish() override {
    if (file_.size() % 2 != 0) file_.write(std::string(1, 0));
    const std::uint64_t first = file_.size();
    std::string bytes = directories(first, false);
    const bool big_tiff = first + bytes.size() > UINT32_MAX;
    if (big_tiff) bytes = directories(first, true);
    file_.write(bytes);
    file_.overwrite(0, directory_file_header(first, big_tiff));
  }

 private:
  struct Page {
    Directory fields;
    std::vector<std::uint64_t> offsets;
    std::vector<std::uint64_t> sizes;
  };

  static int bits_of(PixelFormat format) { return static_cast<int>(8 * size_of(format.type)); }

  static int sample_format_of(PixelFormat format) {
    return format.type == SampleType::f32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT;
  }

  void describe_pixels(const Shape& shape, int strip_rows, Directory& fields) const {
    const auto add = [&](std::uint16_t tag, FieldType type, int value, int count = 1) {
      fields.push_back(Field::of_numbers(tag, type, std::vector<std::uint64_t>(count, value)));
    };
    const PixelFormat format = shape.format;
    add(TIFFTAG_IMAGEWIDTH, FieldType::u32, shape.width);
    add(TIFFTAG_IMAGELENGTH, FieldType::u32, shape.height);
    add(TIFFTAG_ROWSPERSTRIP, FieldType::u32, strip_rows);
    add(TIFFTAG_SAMPLESPERPIXEL, FieldType::u16, format.channels());
    add(TIFFTAG_BITSPERSAMPLE, FieldType::u16, bits_of(format), format.channels());
    add(TIFFTAG_SAMPLEFORMAT, FieldType::u16, sample_format_of(format), format.channels());
    add(TIFFTAG_PLANARCONFIG, FieldType::u16, PLANARCONFIG_CONTIG);
    add(TIFFTAG_ORIENTATION, FieldType::u16, ORIENTATION_TOPLEFT);
    add(TIFFTAG_COMPRESSION, FieldType::u16, scheme_.compression);
    add(TIFFTAG_PHOTOMETRIC, FieldType::u16,
        format.color == Color::cmyk    ? PHOTOMETRIC_SEPARATED
        : format.color_channels() == 3 ? PHOTOMETRIC_RGB
                                       : PHOTOMETRIC_MINISBLACK);
    if (scheme_.predictor != PREDICTOR_NONE) add(TIFFTAG_PREDICTOR, FieldType::u16, scheme_.predictor);
    if (format.has_alpha()) add(TIFFTAG_EXTRASAMPLES, FieldType::u16, EXTRASAMPLE_UNASSALPHA);
  }

  std::string directories(std::uint64_t first, bool big_tiff) const {
    const FieldType type = big_tiff ? FieldType::u64 : FieldType::u32;
    std::string bytes;
    for (const Page& page : pages_) {
      Directory fields = page.fields;
      fields.push_back(Field::of_numbers(TIFFTAG_STRIPOFFSETS, type, page.offsets));
      fields.push_back(Field::of_numbers(TIFFTAG_STRIPBYTECOUNTS, type, page.sizes));
      bytes += serialize(std::move(fields), first + bytes.size(), big_tiff, &page == &pages_.back());
    }
    return bytes;
  }

  OutputFile& file_;
  std::optional<Compression> wanted_;
  Scheme scheme_;
  std::vector<Page> pages_;
};

}  // namespace

std::unique_ptr<Encoder> encode_tiff(const EncodeRequest& request) {
  return std::make_unique<TiffEncoder>(request);
}

}  // namespace imgfilt
