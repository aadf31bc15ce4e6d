#include <atomic>

#include "core/formats/codecs.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

class NetpbmEncoder final : public Encoder {
 public:
  explicit NetpbmEncoder(const EncodeRequest& request)
      : request_(request), bilevel_(request.extension == "pbm") {}

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    const Shape& shape = header.shape;
    const bool is_pam = request_.extension == "pam";
    white_ = static_cast<std::uint32_t>(header.stored_type().greatest());
    const auto kept = static_cast<std::uint32_t>(header.storage.netpbm_maxval);
    maxval_ = kept != 0 && (kept > 255) == (white_ > 255) ? kept : white_;
    plain_ = header.storage.netpbm_plain && !is_pam && !request_.settings.compression;
    std::string comments;
    std::string tuple_type = pam_tuple_type(shape.format);
    for (const Record& record : header.metadata.records) {
      if (record.type == "#") comments += "#" + record.data + "\n";
      if (record.type == "TUPLTYPE") tuple_type = record.data;
      if (record.type == "TUPLTYPE" && !is_pam)
        request_.losses.push_back({"only PAM holds its " + record.name});
    }
    if (is_pam) {
      request_.file.write(fmt::format("P7\n{}WIDTH {}\nHEIGHT {}\nDEPTH {}\nMAXVAL {}\n{}ENDHDR\n", comments,
                                      shape.width, shape.height, shape.format.channels(), maxval_,
                                      tuple_type.empty() ? "" : fmt::format("TUPLTYPE {}\n", tuple_type)));
    } else {
      const int kind = (bilevel_ ? 1 : shape.format.color == Color::gray ? 2 : 3) + (plain_ ? 0 : 3);
      request_.file.write(fmt::format("P{}\n{}{} {}\n{}", kind, comments, shape.width, shape.height,
                                      bilevel_ ? "" : fmt::format("{}\n", maxval_)));
    }
    return default_block_rows(shape);
  }

  Block encode(ConstBand rows) const override {
    Block block;
    if (maxval_ == 255 && !plain_ && !bilevel_) return block;
    const auto count = static_cast<std::size_t>(rows.shape.row_samples());
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      if (white_ > 255) {
        append_row(std::span(rows.row<std::uint16_t>(y), count), block.bytes);
      } else {
        append_row(std::span(rows.row<std::uint8_t>(y), count), block.bytes);
      }
    }
    return block;
  }

  void write(ConstBand rows, const Block& block) override {
    if (block.bytes.empty()) return request_.file.write(rows);
    request_.file.write(block.bytes);
  }

  void finish() override {
    if (lost_greys_)
      request_.losses.push_back({"PBM holds no greys: each became black or white", Severity::appearance});
  }

 private:
  template <class Sample>
  void append_row(std::span<const Sample> row, std::string& bytes) const {
    const auto stored = [&](Sample sample) -> std::uint32_t {
      if (!bilevel_) return rescale(sample, white_, maxval_);
      if (sample != 0 && sample != white_) lost_greys_.store(true, std::memory_order_relaxed);
      return sample <= white_ / 2;
    };
    if (plain_) {
      constexpr std::size_t kSamplesALine = 11;  // keeps lines under the format's 70 characters
      for (std::size_t i = 0; i < row.size(); ++i) {
        bytes += std::to_string(stored(row[i]));
        bytes += i + 1 == row.size() || (i + 1) % kSamplesALine == 0 ? '\n' : ' ';
      }
      return;
    }
    const std::size_t start = bytes.size();
    bytes.resize(start + (bilevel_ ? divide_up<std::size_t>(row.size(), 8) : row.size_bytes()));
    auto* out = reinterpret_cast<std::uint8_t*>(&bytes[start]);
    if (bilevel_) {
      for (std::size_t i = 0; i < row.size(); ++i)
        out[i / 8] |= static_cast<std::uint8_t>(stored(row[i]) << (7 - i % 8));
    } else if (maxval_ == 65535) {
      swap_bytes(row.data(), out, row.size_bytes());
    } else {
      for (const Sample sample : row) {
        const std::uint32_t value = stored(sample);
        if (sizeof(Sample) == 2) *out++ = static_cast<std::uint8_t>(value >> 8);
        *out++ = static_cast<std::uint8_t>(value);
      }
    }
  }

  EncodeRequest request_;
  bool bilevel_;
  bool plain_ = false;
  std::uint32_t white_ = 0;
  std::uint32_t maxval_ = 0;
  mutable std::atomic<bool> lost_greys_ = false;
};

}  // namespace

std::string pam_tuple_type(PixelFormat format) {
  if (format.has_extra_band()) return "";
  return (format.color.model == Color::Model::gray ? "GRAYSCALE" : name_of(Color{1, format.color.model})) +
         (format.has_alpha() ? "_ALPHA" : "");
}

std::unique_ptr<Encoder> encode_netpbm(const EncodeRequest& request) {
  return std::make_unique<NetpbmEncoder>(request);
}

}  // namespace imgfilt
