// CFITSIO is not used here, because it writes only to a file that it has created itself. A header and
// big-endian rows are easy to write, and this way they go through OutputFile like every other format.

#include "core/formats/codecs.h"
#include "core/formats/fits/cards.h"
#include "core/formats/series.h"

namespace imgfilt {
namespace {

class FitsEncoder final : public Encoder {
 public:
  explicit FitsEncoder(const EncodeRequest& request) : file_(request.file), losses_(request.losses) {
    file_.spool_until_sealed();
  }

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    if (pages_left_ == 0) begin_unit(header);
    if (header.shape != shape_ || header.stored_type() != type_)
      throw RunError("its pages differ in size, channels or type, so they make no FITS cube",
                     Hint::pick_page);
    reverses_rows_ = header.meaning.grid.row_order == RowOrder::top_down;
    --pages_left_;
    page_start_ = std::exchange(end_, end_ + shape_.bytes());
    return default_block_rows(shape_);
  }

  /// Writes each channel as a separate plane.
  Block encode(ConstBand rows) const override {
    const std::size_t size = type_.bytes();
    const int channels = shape_.format.channels();
    Block block{std::string(rows.bytes(), 0)};
    auto* const first = reinterpret_cast<std::byte*>(block.bytes.data());
    std::byte* to = first;
    for (int c = 0; c < channels; ++c) {
      for (int row = 0; row < rows.rows.size(); ++row) {
        const int y = reverses_rows_ ? rows.rows.end - 1 - row : rows.rows.begin + row;
        if (channels == 1) to = std::copy_n(rows.row(y), shape_.row_bytes(), to);
        for (int x = 0; channels > 1 && x < shape_.width; ++x)
          to = std::copy_n(rows.row(y) + (x * channels + c) * size, size, to);
      }
    }
    if (flips_sign_) flip_top_bits(first, size, rows.bytes() / size);
    reverse_numbers(first, size, rows.bytes() / size);
    return block;
  }

  void write(ConstBand rows, const Block& block) override {
    const int channels = shape_.format.channels();
    const std::size_t bytes = block.bytes.size() / channels;
    const int first_row = reverses_rows_ ? shape_.height - rows.rows.end : rows.rows.begin;
    for (int c = 0; c < channels; ++c) {
      file_.overwrite(
          page_start_ + (std::uint64_t{1} * c * shape_.height + first_row) * shape_.width * type_.bytes(),
          std::string_view(block.bytes).substr(c * bytes, bytes));
    }
    if (rows.rows.end == shape_.height && pages_left_ == 0)
      append(std::string(round_up(end_, kFitsBlockBytes) - end_, 0));
  }

 private:
  void append(const std::string& bytes) {
    file_.write(bytes);
    end_ += bytes.size();
  }

  void begin_unit(const Header& header) {
    shape_ = header.shape;
    type_ = header.stored_type();
    pages_left_ = count_pages(header.meaning.axes);
    const std::vector<Record>& records = header.metadata.records;
    std::string primary;
    for (const Record& record : records) primary += record.type == kFitsPrimary ? record.data : "";
    if (end_ == 0 && std::ranges::count(records, kFitsPrimary, &Record::type) > 0)
      append(end_fits_header(fits_card("SIMPLE", "T") + fits_card("BITPIX", 8) + fits_card("NAXIS", 0.0) +
                             fits_card("EXTEND", "T") + primary));

    std::vector<std::int64_t> lengths{shape_.width, shape_.height};
    if (shape_.format.channels() > 1) lengths.push_back(shape_.format.channels());
    // A microscope's file lists time and channels even if it has one of each, and its slices must be the
    // third axis.
    const bool lists_unused_axes = header.storage.tiff_compression != 0 || header.storage.zarr_version != 0;
    const StackAxes axes = lists_unused_axes ? long_axes(header.meaning.axes) : header.meaning.axes;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) lengths.push_back(axis->length);
    if (header.storage.fits_has_one_axis && lengths.size() == 2 && shape_.height == 1) lengths.pop_back();
    const auto is_named = [](const StackAxis& axis) {
      return axis.length > 1 && (axis.letter == 'C' || axis.letter == 'T');
    };
    if (std::ranges::any_of(header.meaning.axes, is_named))
      losses_.push_back(
          {"FITS does not say which axes are channels or time points, and its third counts as slices"});
    std::string cards = end_ == 0 ? fits_card("SIMPLE", "T") : fits_card("XTENSION", "'IMAGE   '");
    cards += fits_card("BITPIX", type_.kind == StoredType::Kind::real ? -type_.bits : type_.bits);
    cards += fits_card("NAXIS", static_cast<double>(lengths.size()));
    for (int axis = 0; const std::int64_t length : lengths)
      cards += fits_card(fmt::format("NAXIS{}", ++axis), static_cast<double>(length));
    cards += end_ == 0 ? fits_card("EXTEND", "T") : fits_card("PCOUNT", 0.0) + fits_card("GCOUNT", 1);

    const double own_zero = fits_zero_of(type_);
    flips_sign_ = own_zero != 0;
    if (const auto [zero, scale] = header.stored_scale; flips_sign_ || header.stored_scale != StoredScale{})
      cards += fits_card("BSCALE", scale) + fits_card("BZERO", zero + own_zero);
    if (header.nodata && type_.kind != StoredType::Kind::real)
      cards += fits_card("BLANK", *header.nodata - own_zero);
    // A TIFF's numbers keep their order, so its picture needs this card to be shown the right way up.
    if (header.meaning.kind != Meaning::Kind::measurement && header.storage.tiff_compression != 0)
      cards += fits_card("ROWORDER", "'TOP-DOWN'");
    for (const Record& record : records) cards += record.type == kFitsPrimary ? "" : record.data;
    append(end_fits_header(cards));
  }

  OutputFile& file_;
  Losses& losses_;
  Shape shape_;
  StoredType type_;
  bool flips_sign_ = false;
  bool reverses_rows_ = false;   // so that a picture's lowest row comes first
  std::int64_t pages_left_ = 0;  // in the current unit
  std::uint64_t page_start_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> encode_fits(const EncodeRequest& request) {
  return std::make_unique<FitsEncoder>(request);
}

}  // namespace imgfilt
