#include <fitsio.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/formats/fits/library.h"

namespace imgfilt {
namespace {

class File final : public FitsFile {
 public:
  explicit File(const std::string& path) {
    // Unlike fits_open_file, this function does not interpret any part of the name as a command.
    fitsfile* opened = nullptr;
    fits_open_diskfile(&opened, path.c_str(), READONLY, &status_);
    file_.reset(opened);
    check();
  }

  std::optional<FitsUnit> move_to(int number) override {
    int kind = 0;
    if (fits_movabs_hdu(file_.get(), number + 1, &kind, &status_) == END_OF_FILE || status_ == UNKNOWN_REC ||
        status_ == READ_ERROR || status_ == NO_XTENSION) {
      status_ = 0;
      fits_clear_errmsg();
      return std::nullopt;
    }
    LONGLONG start = 0;
    LONGLONG data = 0;
    LONGLONG end = 0;
    fits_get_hduaddrll(file_.get(), &start, &data, &end, &status_);
    is_compressed_ = fits_is_compressed_image(file_.get(), &status_) != 0;
    check();
    FitsUnit unit{.is_image = kind == IMAGE_HDU,
                  .header_bytes = static_cast<std::uint64_t>(data - start),
                  .end = static_cast<std::uint64_t>(end)};
    if (!unit.is_image) return unit;

    constexpr int kMostAxes = 999;
    std::vector<LONGLONG> lengths(kMostAxes);
    int axes = 0;
    fits_get_img_paramll(file_.get(), kMostAxes, &unit.bitpix, &axes, lengths.data(), &status_);
    unit.lengths.assign(lengths.begin(), lengths.begin() + axes);
    unit.zero = number_of("BZERO").value_or(0);
    unit.scale = number_of("BSCALE").value_or(1);
    if (unit.bitpix > 0) unit.blank = number_of("BLANK");
    if (unit.bitpix > 0 && is_compressed_ && !unit.blank) unit.blank = number_of("ZBLANK");
    if (is_compressed_ && axes > 0) describe_tiles(unit);
    bitpix_ = unit.bitpix;
    if (axes > 0) fits_set_bscale(file_.get(), 1, 0, &status_);
    check();
    return unit;
  }

  Damage verify() override {
    // Each checksum gives 1 if right, 0 if absent, and -1 if wrong. If both are absent, no data is read.
    int data = 0;
    int whole = 0;
    fits_verify_chksum(file_.get(), &data, &whole, &status_);
    check();
    return data < 0 || (data == 0 && whole < 0) ? Damage::data : whole < 0 ? Damage::header : Damage::none;
  }

  void read(std::int64_t first, std::int64_t count, void* numbers) override {
    const int type = bitpix_ == BYTE_IMG       ? TBYTE
                     : bitpix_ == SHORT_IMG    ? TSHORT
                     : bitpix_ == LONG_IMG     ? TINT
                     : bitpix_ == LONGLONG_IMG ? TLONGLONG
                     : bitpix_ == FLOAT_IMG    ? TFLOAT
                                               : TDOUBLE;
    // Compressed floats have a code for NaN. In plain floats, a null value would also replace infinities.
    float nan = std::numeric_limits<float>::quiet_NaN();
    double long_nan = nan;
    void* null = !is_compressed_ || bitpix_ > 0 ? nullptr
                 : type == TFLOAT               ? static_cast<void*>(&nan)
                                                : &long_nan;
    int has_null = 0;
    fits_read_img(file_.get(), type, first + 1, count, null, numbers, &has_null, &status_);
    check();
  }

 private:
  struct Close {
    void operator()(fitsfile* file) const {
      int status = 0;
      fits_close_file(file, &status);
    }
  };

  void check() const {
    if (status_ <= 0) return;
    char cause[FLEN_STATUS] = "";
    fits_get_errstatus(status_, cause);
    fits_clear_errmsg();
    throw RunError("the file is damaged or truncated: {}", cause);
  }

  std::string cards() override {
    // A compressed image is stored in a table, which these keywords describe. The # stands for any number.
    std::vector<std::string> of_table{"TFIELDS",  "TTYPE#",   "TFORM#",   "THEAP",    "ZIMAGE",   "ZSIMPLE",
                                      "ZTENSION", "ZEXTEND",  "ZBLOCKED", "ZBITPIX",  "ZNAXIS",   "ZNAXIS#",
                                      "ZPCOUNT",  "ZGCOUNT",  "ZTILE#",   "ZCMPTYPE", "ZMASKCMP", "ZNAME#",
                                      "ZVAL#",    "ZQUANTIZ", "ZDITHER0", "ZBLANK",   "ZSCALE",   "ZZERO",
                                      "ZHECKSUM", "ZDATASUM"};
    std::vector<char*> left_out;
    if (is_compressed_)
      std::ranges::transform(of_table, std::back_inserter(left_out),
                             [](std::string& key) { return key.data(); });
    char* text = nullptr;
    int count = 0;
    fits_hdr2str(file_.get(), 0, left_out.data(), static_cast<int>(left_out.size()), &text, &count, &status_);
    check();
    std::string all = text;
    fits_free_memory(text, &status_);
    return all;
  }

  /// CFITSIO keeps a row of decoded tiles, with a flag for each sample, and decodes one in a few buffers.
  void describe_tiles(FitsUnit& unit) {
    const auto width = static_cast<double>(unit.lengths[0]);
    const double tile_width = number_of("ZTILE1").value_or(width);
    double tile_rows = 1;
    for (std::size_t axis = 2; axis <= unit.lengths.size(); ++axis)
      tile_rows *= number_of(fmt::format("ZTILE{}", axis).c_str()).value_or(1);
    const double sample_bytes = std::max(std::abs(unit.bitpix) / 8, 4) + 1;
    unit.tile_rows =
        static_cast<std::int64_t>(std::fmin(std::fmax(number_of("ZTILE2").value_or(1), 1), 0x1p30));
    unit.tile_bytes = static_cast<std::uint64_t>(
        std::fmin(std::fabs(tile_rows * (width + 4 * tile_width) * sample_bytes), 0x1p60));
  }

  std::optional<double> number_of(const char* key) {
    double value = 0;
    int status = 0;
    return fits_read_key(file_.get(), TDOUBLE, key, &value, nullptr, &status) == 0 ? std::optional(value)
                                                                                   : std::nullopt;
  }

  std::unique_ptr<fitsfile, Close> file_;
  int status_ = 0;  // once this holds an error, each CFITSIO call returns at once
  int bitpix_ = 0;
  bool is_compressed_ = false;
};

std::unique_ptr<FitsFile> open_file(const std::string& path) { return std::make_unique<File>(path); }

const FitsLibrary library{open_file};

}  // namespace

extern "C" const FitsLibrary* const imgfilt_fits_library = &library;

}  // namespace imgfilt
