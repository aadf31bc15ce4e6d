#include <cctype>
#include <cstdio>

#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

/// Reads the words of a header or of a plain raster.
class Scanner {
 public:
  Scanner(const InputFile& file, std::uint64_t start, MetadataMeter& meter)
      : file_(file), meter_(&meter), start_(start) {}

  std::uint64_t offset() const { return start_ + used_; }

  /// The next character that is neither white space nor in a comment.
  char symbol() {
    int next = take();
    while (std::isspace(next) != 0) next = take();
    if (next == EOF) throw_truncated();
    return static_cast<char>(next);
  }

  /// Reads a word, and consumes the one white space character after it.
  std::string word() {
    constexpr std::size_t kLongest = 64;
    std::string text(1, symbol());
    for (delimiter_ = take(); delimiter_ != EOF && std::isspace(delimiter_) == 0; delimiter_ = take()) {
      if (text.size() == kLongest) throw_damaged("a word of its text never ends");
      text += static_cast<char>(delimiter_);
    }
    return text;
  }

  std::uint32_t number() {
    constexpr std::uint64_t kLargest = UINT32_MAX;
    const std::string text = word();
    std::uint64_t value = 0;
    for (const char digit : text) {
      if (digit < '0' || digit > '9') throw_damaged(quote(text) + " stands where a number should");
      value = std::min(value * 10 + static_cast<std::uint64_t>(digit - '0'), kLargest);
    }
    return static_cast<std::uint32_t>(value);
  }

  /// Returns the header's comments. Comments after this call are not kept.
  std::vector<std::string> take_comments() { return meter_ = nullptr, std::move(comments_); }
  bool has_later_comments() const { return has_later_comments_; }

  bool is_within_crlf() { return delimiter_ == '\r' && file_.read_up_to(offset(), 1) == "\n"; }

 private:
  /// Returns the next character. A comment reads as the line break that ends it.
  int take() {
    int next = take_byte();
    if (next != '#') return next;
    std::string comment;
    bool is_new = true;
    for (next = take_byte(); next != '\n' && next != '\r' && next != EOF; next = take_byte()) {
      has_later_comments_ = meter_ == nullptr;
      if (meter_ != nullptr && meter_->admit(1, std::exchange(is_new, false) ? 1 : 0))
        comment += static_cast<char>(next);
    }
    if (!comment.empty()) comments_.push_back(std::move(comment));
    return next;
  }

  int take_byte() {
    constexpr std::size_t kBufferBytes = 16 << 10;
    if (used_ == buffer_.size()) {
      start_ += std::exchange(used_, 0);
      buffer_ = file_.read_some(start_, kBufferBytes);
    }
    return buffer_.empty() ? EOF : static_cast<std::uint8_t>(buffer_[used_++]);
  }

  const InputFile& file_;
  MetadataMeter* meter_;
  std::vector<std::string> comments_;
  bool has_later_comments_ = false;
  std::string buffer_;
  std::uint64_t start_;
  std::size_t used_ = 0;
  int delimiter_ = EOF;
};

struct Fields {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t depth = 0;
  std::uint32_t maxval = 0;
  std::string tuple_type;
};

Fields read_pam_fields(Scanner& scanner) {
  Fields fields;
  for (std::string key = scanner.word(); key != "ENDHDR"; key = scanner.word()) {
    std::uint32_t* const number = key == "WIDTH"    ? &fields.width
                                  : key == "HEIGHT" ? &fields.height
                                  : key == "DEPTH"  ? &fields.depth
                                  : key == "MAXVAL" ? &fields.maxval
                                                    : nullptr;
    if (number != nullptr) {
      *number = scanner.number();
    } else if (key == "TUPLTYPE") {
      fields.tuple_type = scanner.word();
    } else {
      throw_damaged("its header has the unknown word " + quote(key));
    }
  }
  return fields;
}

class NetpbmDecoder final : public Decoder {
 public:
  explicit NetpbmDecoder(const DecodeRequest& request)
      : file_(request.file),
        scanner_(request.file, request.page, request.metadata),
        is_in_sequence_(request.settings.is_in_sequence) {
    const std::string magic = scanner_.word();
    if (magic.size() != 2 || magic[1] < '1' || magic[1] > '7')
      throw_damaged(quote(magic) + " starts no Netpbm image");
    const char kind = magic[1];
    bilevel_ = kind == '1' || kind == '4';
    const Fields fields =
        kind == '7' ? read_pam_fields(scanner_)
                    : Fields{scanner_.number(), scanner_.number(), kind == '3' || kind == '6' ? 3U : 1U,
                             bilevel_ ? 1 : scanner_.number()};
    request.memory.admit(fields.width, fields.height);
    if (fields.maxval < 1 || fields.maxval > 65535) throw_damaged("its maxval is not from 1 to 65535");
    if (fields.depth < 1 || fields.depth > kMaxChannels || fields.tuple_type == "CMYK_ALPHA")
      throw RunError("it has {} channels; 1 to {} are supported", fields.depth, kMaxChannels);
    const auto depth = static_cast<int>(fields.depth);
    const Color color = depth == 4 && fields.tuple_type == "CMYK" ? Color::cmyk
                        : fields.tuple_type.ends_with("_ALPHA")   ? color_with_channels(depth)
                                                                  : color_without_alpha(depth);
    maxval_ = fields.maxval;
    header_.shape = {static_cast<int>(fields.width),
                     static_cast<int>(fields.height),
                     {maxval_ > 255 ? SampleType::u16 : SampleType::u8, color}};
    adopt_words(fields.tuple_type);
    header_.storage.netpbm_maxval = bilevel_ ? 0 : static_cast<int>(maxval_);
    if (bilevel_) header_.stored = kBit;
    header_.storage.netpbm_plain = kind <= '3';
    if (!header_.storage.netpbm_plain) locate_raster();

    const auto white = static_cast<std::uint32_t>(white_of(shape().format.type));
    for (std::uint32_t value = 0; maxval_ != white && value <= maxval_; ++value)
      levels_.push_back(static_cast<std::uint16_t>(rescale(bilevel_ ? 1 - value : value, maxval_, white)));
  }

  void read(Band band) override {
    read_rows(band);
    if (band.rows.end == shape().height) note_rest();
  }

  bool finds_losses_late() const override { return true; }
  int skip_to(Region wanted) override { return can_seek() ? wanted.rows.begin : 0; }

  void skip_rest(int row) override {
    Image dropped(shape(), 1);
    for (; !can_seek() && row < shape().height; ++row) read_rows(dropped.as_rows({row, row + 1}));
    note_rest();
  }

  std::uint64_t end() const override {
    return header_.storage.netpbm_plain ? scanner_.offset() : row_offset(shape().height);
  }

 private:
  bool can_seek() const { return !header_.storage.netpbm_plain && !file_.is_streaming(); }

  void adopt_words(const std::string& tuple_type) {
    std::vector<Record>& records = header_.metadata.records;
    for (const std::string& comment : scanner_.take_comments()) {
      const bool is_signature = lower_case(comment).find("creat") <= 1;  // as in "Created by" and "CREATOR:"
      records.push_back({Container::netpbm, "#", comment, "comments",
                         is_signature ? Severity::harmless : Severity::metadata, Depends::nothing,
                         is_text(comment) ? Content::prose : Content::unknown});
    }
    if (!tuple_type.empty() && tuple_type != pam_tuple_type(shape().format) &&
        !tuple_type.starts_with("BLACKANDWHITE"))
      records.push_back({Container::netpbm, "TUPLTYPE", tuple_type, "tuple type", Severity::metadata,
                         Depends::pixel_format, Content::technical});
  }

  void read_rows(Band band) {
    if (!header_.storage.netpbm_plain) {
      if (bilevel_) return read_bits(band);
      file_.read(row_offset(band.rows.begin), band);
    }
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      if (maxval_ > 255) {
        finish_row(band.row<std::uint16_t>(y), y);
      } else {
        finish_row(band.row<std::uint8_t>(y), y);
      }
    }
  }

  std::size_t stored_row_bytes() const {
    return bilevel_ ? static_cast<std::size_t>(divide_up(shape().width, 8)) : shape().row_bytes();
  }

  std::uint64_t row_offset(int y) const { return raster_ + stored_row_bytes() * static_cast<std::size_t>(y); }

  void locate_raster() {
    raster_ = scanner_.offset();
    // Only the file's length distinguishes the LF of a header's CRLF from a first sample with the value 10.
    if (scanner_.is_within_crlf() && file_.size() > row_offset(shape().height)) ++raster_;
    if (!file_.is_streaming() && file_.size() < row_offset(shape().height)) throw_truncated();
  }

  void note_rest() {
    if (scanner_.has_later_comments())
      header_.losses.push_back({"the comments among its pixels are left out"});
    if (!is_in_sequence_ && next_netpbm_image(file_, end(), header_.losses))
      header_.losses.push_back(
          {"only the first of its images is read, unless the output is Netpbm", Severity::data});
  }

  void read_bits(Band band) const {
    std::string bits = file_.read(row_offset(band.rows.begin), stored_row_bytes() * band.rows.size());
    invert_bytes(unsigned_data(bits), unsigned_data(bits), bits.size());  // 1 is black
    const std::uint8_t* row = unsigned_data(bits);
    for (int y = band.rows.begin; y < band.rows.end; ++y, row += stored_row_bytes())
      spread_samples(row, 1, shape().row_bytes(), 255, band.row<std::uint8_t>(y));
  }

  template <class Sample>
  void finish_row(Sample* row, int y) {
    const auto count = static_cast<std::size_t>(shape().row_samples());
    const auto level = [&](std::uint32_t value) {
      if (value > maxval_) throw_damaged(fmt::format("a sample in row {} is above the maxval", y + 1));
      return static_cast<Sample>(levels_.empty() ? value : levels_[value]);
    };
    if (header_.storage.netpbm_plain) {
      for (std::size_t i = 0; i < count; ++i)
        row[i] = level(bilevel_ ? static_cast<std::uint32_t>(scanner_.symbol() - '0') : scanner_.number());
    } else {
      if (sizeof(Sample) == 2) swap_bytes(row, row, 2 * count);
      for (std::size_t i = 0; !levels_.empty() && i < count; ++i) row[i] = level(row[i]);
    }
  }

  const InputFile& file_;
  Scanner scanner_;
  bool is_in_sequence_;
  bool bilevel_ = false;
  std::uint32_t maxval_ = 0;
  std::uint64_t raster_ = 0;
  std::vector<std::uint16_t> levels_;  // empty where samples are at full range already
};

}  // namespace

std::optional<PageKey> next_netpbm_image(const InputFile& file, std::uint64_t end, Losses& losses) {
  constexpr std::uint64_t kLongestGap = 256;
  for (std::uint64_t offset = end; offset < end + kLongestGap; ++offset) {
    const std::string next = file.read_up_to(offset, 1);
    if (next == "P") return offset;
    if (next.empty() || std::isspace(static_cast<unsigned char>(next[0])) == 0) break;
  }
  note_trailer(file, end, losses);
  return std::nullopt;
}

std::unique_ptr<Decoder> decode_netpbm(const DecodeRequest& request) {
  return std::make_unique<NetpbmDecoder>(request);
}

}  // namespace imgfilt
