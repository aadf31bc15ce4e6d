// Each strip is compressed on its own, so that many threads can. The directories go at the end of the file,
// when it is known whether their offsets need BigTIFF.
#include "cli/codecs/tiff/compression.h"
#include "cli/codecs/tiff/fields.h"
#include "cli/codecs/tiff/tiff.h"

namespace imgfilt {
namespace {

class TiffEncoder final : public Encoder {
 public:
  explicit TiffEncoder(const EncodeRequest& request)
      : file_(request.file), wanted_(request.settings.compression), always_big_(request.extension == "btf") {
    file_.hold_back();
  }

  int begin_page(const Header& header, Allowance& /*allowance*/) override {
    if (pages_.empty()) file_.write(directory_file_header(0, true));
    scheme_ = TiffScheme::choose(header, wanted_);
    const int strip_rows = usual_block_rows(header.shape);
    pages_.push_back({metadata_fields(header.metadata)});
    describe_pixels(header.shape, strip_rows, pages_.back().fields);
    return strip_rows;
  }

  Block encode(ConstBand rows) const override {
    return {scheme_.compression == COMPRESSION_NONE ? std::string() : compress_strip(rows, scheme_)};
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
    const bool big_tiff = always_big_ || first + bytes.size() > UINT32_MAX;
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
  bool always_big_;
  TiffScheme scheme_;
  std::vector<Page> pages_;
};

}  // namespace

std::unique_ptr<Encoder> encode_tiff(const EncodeRequest& request) {
  return std::make_unique<TiffEncoder>(request);
}

}  // namespace imgfilt
