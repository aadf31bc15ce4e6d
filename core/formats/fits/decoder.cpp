// Rows are given in file order, as astropy gives them. FITS viewers show the first row at the bottom.

#include <iterator>
#include <sstream>

#include "core/base/spelling.h"
#include "core/formats/codecs.h"
#include "core/formats/fits/cards.h"
#include "core/formats/fits/library.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

/// A page's key has the number of its unit (HDU) in the high bits, and of its plane in the low bits.
constexpr int kPlaneBits = 32;

std::unique_ptr<FitsFile> open_fits(const InputFile& file) {
  return module_library<FitsLibrary>("fits").open(file.reopenable_path());
}

/// Returns 0 unless the unit is an image with samples. An image with a single axis is one row.
std::int64_t planes_in(const FitsUnit& unit) {
  if (!unit.is_image || unit.lengths.empty() || std::ranges::min(unit.lengths) < 1) return 0;
  double planes = 1;
  for (std::size_t axis = 2; axis < unit.lengths.size(); ++axis)
    planes *= static_cast<double>(unit.lengths[axis]);
  if (planes > limits::kPlanes) throw RunError("it has {} planes; the limit is {}", planes, limits::kPlanes);
  return static_cast<std::int64_t>(planes);
}

/// Whether one of the words in an extension's name, such as DQ in "CCD1.DQ", passes the test.
bool has_word(std::string_view name, bool (*test)(const std::string&)) {
  std::string words = lower_case(name);
  std::ranges::replace_if(
      words, [](unsigned char letter) { return std::isalpha(letter) == 0; }, ' ');
  std::istringstream stream(words);
  return std::any_of(std::istream_iterator<std::string>(stream), {}, test);
}

bool means_flags(const std::string& word) {
  return word.ends_with("dq") || word.ends_with("mask") ||
         is_among(word, {"flag", "flags", "bpm", "badpix", "qual", "quality", "ctx", "con"});
}

bool means_errors(const std::string& word) {
  return is_among(word, {"err", "error", "errors", "uncert", "sigma", "var", "variance", "ivar", "stat",
                         "wht", "weight"});
}

class FitsDecoder final : public ArrayDecoder {
 public:
  explicit FitsDecoder(const DecodeRequest& request) : file_(open_fits(request.file)) {
    const auto number = static_cast<int>(request.page >> kPlaneBits);
    const FitsUnit primary = file_->move_to(0).value();
    const FitsUnit unit = number == 0 ? primary : file_->move_to(number).value();
    const std::int64_t height = unit.lengths.size() > 1 ? unit.lengths[1] : 1;
    request.memory.admit(unit.lengths[0], height);
    header_.shape = {static_cast<int>(unit.lengths[0]), static_cast<int>(height)};
    first_ = static_cast<std::int64_t>(request.page & UINT32_MAX) * shape().pixels();
    for (std::size_t axis = unit.lengths.size(); axis-- > 2;)
      header_.meaning.axes.push_back({axis == 2 ? 'Z' : 'I', unit.lengths[axis]});
    choose_type(unit, request.as_stored.bits);
    // CFITSIO decodes a whole tile for any part of it, so whole rows of tiles are read and kept.
    rows_at_once_ = static_cast<int>(
        std::min(round_up<std::int64_t>(default_block_rows(shape()), unit.tile_rows), height));
    request.memory.take(sizeof(double) * shape().width * (rows_at_once_ + 1) + unit.tile_bytes, "a strip");

    header_.storage.fits_has_one_axis = unit.lengths.size() == 1;
    adopt_fits_cards(cards_of(unit, request.metadata), header_.metadata);
    // A file's first image is what the user means to filter, whatever its name.
    const bool is_first = number <= (primary.lengths.empty() ? 1 : 0);
    const std::string name =
        is_first ? std::string() : std::string(fits_text_in(header_.metadata, "EXTNAME"));
    const bool has_flags = unit.bitpix > 0 && has_word(name, means_flags);
    header_.storage.is_ancillary = has_flags || has_word(name, means_errors);
    header_.meaning.kind = has_flags ? Meaning::Kind::flags : Meaning::Kind::measurement;
    if (fits_text_in(header_.metadata, "ROWORDER") != "TOP-DOWN")
      header_.meaning.grid.row_order = RowOrder::bottom_up;
    header_.meaning.calibrations = std::vector{Calibration{.unit = fits_unit_in(header_.metadata)}};
    // When a whole cube is written, only the cards of its first plane are used.
    move_fits_coordinates_to_plane(header_, static_cast<std::int64_t>(request.page & UINT32_MAX));
    if (number > 0 && primary.lengths.empty()) {
      Metadata own;
      adopt_fits_cards(cards_of(file_->move_to(0).value(), request.metadata), own);
      file_->move_to(number);
      const auto keep = [&](const std::string& card, Severity severity, Content content) {
        header_.metadata.records.push_back(
            {Container::fits, kFitsPrimary, card, "FITS header", severity, {}, content});
      };
      for (const Record& card : own.records) keep(card.data, Severity::metadata, card.content);
      // An empty record stands for the primary header itself, which is written even if it has no cards.
      keep("", Severity::harmless, Content::technical);
    }
  }

  void read(Band band) override {
    const auto width = static_cast<std::size_t>(shape().width);
    const StoredType type = header_.stored_type();
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      if (y < held_.begin || y >= held_.end) {
        held_ = Span{0, rows_at_once_}.moved(y - y % rows_at_once_).within({0, shape().height});
        numbers_.resize(held_.size() * width * type.bytes());
        file_->read(first_ + std::int64_t{held_.begin} * shape().width,
                    std::int64_t{held_.size()} * shape().width, numbers_.data());
        if (flips_sign_) flip_top_bits(numbers_.data(), type.bytes(), held_.size() * width);
      }
      unpack({type, &numbers_[(y - held_.begin) * width * type.bytes()], width}, band.row(y));
    }
    if (band.rows.end == shape().height) skip_rest(band.rows.end);
  }

 private:
  /// Returns the cards of `unit`, which must be the current unit, or nothing if the meter refuses them.
  std::string cards_of(const FitsUnit& unit, MetadataMeter& meter) {
    return meter.admit(unit.header_bytes, unit.header_bytes / kFitsCardBytes) ? file_->cards() : "";
  }

  void choose_type(const FitsUnit& unit, bool keeps_bits) {
    using enum WideNumbers::Kind;
    const StoredType own{unit.bitpix < 0    ? real
                         : unit.bitpix == 8 ? whole
                                            : signed_whole,
                         std::abs(unit.bitpix)};
    const StoredType other{own.kind == whole ? signed_whole : whole, own.bits};
    if (!std::isfinite(unit.zero) || !std::isnormal(unit.scale))
      throw_damaged("its BZERO or BSCALE is no usable number");
    flips_sign_ = own.kind != real && unit.scale == 1 && unit.zero == fits_zero_of(other);
    header_.store_as(flips_sign_ ? other : own, keeps_bits);
    if (!flips_sign_ && (unit.zero != 0 || unit.scale != 1)) {
      scale_ = {unit.zero, unit.scale};
      // Doubles that are only copied can hold their scaled values.
      if (own.kind != real || shape().format.type != SampleType::f64) {
        header_.shape.format.type = SampleType::f32;
        header_.stored = own;
        header_.stored_scale = scale_;
      }
    }
    if (unit.blank) header_.nodata = unit.zero + unit.scale * *unit.blank;
    if (own.kind == real) header_.nodata = NAN;
  }

  void unpack(const StoredRow& row, std::byte* pixels) {
    auto* floats = reinterpret_cast<float*>(pixels);
    if (const auto [zero, scale] = scale_; scale_ != StoredScale{}) {
      values_.resize(row.count);
      load_numbers(row, values_.data());
      if (shape().format.type == SampleType::f64) {
        std::ranges::transform(values_, reinterpret_cast<double*>(pixels),
                               [&](double value) { return scale_.zero + scale_.scale * value; });
        return;
      }
      for (const double value : values_) {
        const double meant = zero + scale * value;
        const float held = *floats++ = static_cast<float>(meant);
        // A sample counts as rounded only if the stored number cannot be recovered from the float.
        const bool is_lost = row.type.kind != StoredType::Kind::real
                                 ? std::fabs(held - meant) >= std::fabs(scale) / 2
                             : row.type.bits == 64 ? held != meant
                                                   : static_cast<float>((held - zero) / scale) != value;
        rounded_ += is_lost && meant != header_.nodata && !is_nan(meant) ? 1 : 0;
      }
    } else if (shape().format.type == SampleType::f32 && header_.stored) {
      rounded_ += load_numbers(row, header_.nodata, floats);
    } else {
      std::memcpy(pixels, row.first, shape().row_bytes());
    }
  }

  std::unique_ptr<FitsFile> file_;
  std::int64_t first_ = 0;  // the index of the plane's first sample in the unit
  bool flips_sign_ = false;
  StoredScale scale_;
  int rows_at_once_ = 1;
  Span held_;  // the rows in `numbers_`
  std::vector<std::byte> numbers_;
  std::vector<double> values_;
};

}  // namespace

PageList list_fits_pages(const InputFile& file, Losses& losses) {
  const std::unique_ptr<FitsFile> fits = open_fits(file);
  PageList pages;
  std::uint64_t end = 0;
  for (int number = 0; const std::optional<FitsUnit> unit = fits->move_to(number); ++number) {
    if ((end = unit->end) > file.size()) throw_truncated();
    const std::int64_t planes = planes_in(*unit);
    const FitsFile::Damage damage = planes > 0 ? fits->verify() : FitsFile::Damage::none;
    if (damage == FitsFile::Damage::data)
      throw_damaged("its samples fail their checksum (DATASUM or CHECKSUM)");
    if (damage == FitsFile::Damage::header)
      losses.push_back({"its header has changed since its CHECKSUM was made", Severity::calibration});
    pages.add(PageKey{1} * number << kPlaneBits, planes);
    if (std::ssize(pages) > limits::kPlanes)
      throw RunError("it has more planes than the limit of {}", limits::kPlanes);
    if (planes == 0 && (number > 0 || !unit->lengths.empty()))
      losses.push_back({fmt::format("its extension {}, which holds {}, is left out", number,
                                    unit->is_image ? "no image" : "a table"),
                        unit->is_image && number > 0 ? Severity::metadata : Severity::data});
  }
  if (file.read_up_to(end, 8) == "XTENSION") throw_truncated();
  if (pages.size() == 0) throw RunError("it holds no image");
  note_trailer(file, end, losses);
  return pages;
}

std::unique_ptr<Decoder> decode_fits(const DecodeRequest& request) {
  return std::make_unique<FitsDecoder>(request);
}

}  // namespace imgfilt
