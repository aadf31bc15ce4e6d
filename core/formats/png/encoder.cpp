#include <zlib.h>

#include <cmath>
#include <utility>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/deflate.h"
#include "core/formats/png/chunks.h"
#include "core/formats/png/coder_choice.h"

namespace imgfilt {
namespace {

class PngEncoder final : public Encoder {
 public:
  explicit PngEncoder(const EncodeRequest& request) : request_(request) {}

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    constexpr std::uint8_t kColorTypes[] = {0, 4, 2, 6};
    constexpr std::uint8_t kIndexed = 3;
    const Shape& shape = header.shape;
    type_ = header.stored_type();
    // Bilevel images are small enough to get the slower compression by default.
    compression_ =
        request_.settings.compression.value_or(type_ == kBit ? Compression::small : Compression::fast);
    // The differences between indices, or between bytes of packed samples, are not small as in a photograph.
    suits_run_coder_ = compression_ != Compression::none && header.palette.empty() && !type_.is_packed();
    const std::string fields =
        big_bytes(shape.width, 4) + big_bytes(shape.height, 4) + big_bytes(type_.bits, 1) +
        big_bytes(header.palette.empty() ? kColorTypes[shape.format.channels() - 1] : kIndexed, 1) +
        std::string(3, 0);
    if (header.number == 0) {
      const std::string animation = header.is_alone()
                                        ? ""
                                        : make_chunk("acTL", big_bytes(count_pages(header.meaning.axes), 4) +
                                                                 big_bytes(header.plays, 4));
      request_.file.write(std::string(kPngSignature) + make_chunk("IHDR", fields) +
                          chunks_before_pixels(header, request_.losses) + animation);
    } else {
      end_pixels();
    }
    is_first_frame_ = header.number == 0;
    if (!header.is_alone()) request_.file.write(frame_control(header));
    first_sequence_ = sequence_;
    return block_rows_ = default_block_rows(shape, type_);
  }

  Block encode(ConstBand rows) const override {
    std::string chunk = start_pixels(first_sequence_ + rows.rows.begin / block_rows_);
    if (rows.rows.begin == 0) chunk += kZlibHeader;
    Block block = deflate(rows, std::move(chunk));
    block.bytes = end_chunk(std::move(block.bytes));
    return block;
  }

  void write(ConstBand rows, const Block& block) override {
    request_.file.write(block.bytes);
    adler_ = adler32_combine(adler_, block.checksum, static_cast<z_off_t>(Scanlines::bytes_for(rows, type_)));
    if (!is_first_frame_) ++sequence_;
  }

  void finish() override {
    end_pixels();
    request_.file.write(make_chunk("IEND", ""));
  }

 private:
  /// After the first frame, each data chunk of an animation starts with a sequence number.
  std::string start_pixels(std::uint32_t sequence) const {
    return is_first_frame_ ? start_chunk("IDAT") : start_chunk("fdAT") + big_bytes(sequence, 4);
  }

  void end_pixels() {
    request_.file.write(end_chunk(start_pixels(sequence_) + big_bytes(std::exchange(adler_, 1), 4)));
    if (!is_first_frame_) ++sequence_;
  }

  /// Each frame covers the canvas, and replaces it.
  std::string frame_control(const Header& header) {
    Duration delay = header.duration;
    // The delay's numerator and denominator have 16 bits each.
    for (std::uint64_t unit = 10'000; std::max(delay.ticks, delay.ticks_per_second) > UINT16_MAX && unit > 0;
         unit /= 10)
      delay = {
          static_cast<std::uint64_t>(std::llround(header.duration.seconds() * static_cast<double>(unit))),
          unit};
    return make_chunk("fcTL", big_bytes(sequence_++, 4) + big_bytes(header.shape.width, 4) +
                                  big_bytes(header.shape.height, 4) + std::string(8, 0) +
                                  big_bytes(std::min<std::uint64_t>(delay.ticks, UINT16_MAX), 2) +
                                  big_bytes(delay.ticks_per_second, 2) + std::string(2, 0));
  }

  /// Appends the rows to `stream`, and returns it with the checksum of their scanlines.
  Block deflate(ConstBand rows, std::string stream) const {
    const bool is_last = rows.rows.end == rows.shape.height;
    Scanlines lines(rows, type_);
    std::optional<Block> by_runs;
    if (const std::optional<RunCode> code = suits_run_coder_ ? filter_for_run_coder(lines) : std::nullopt) {
      by_runs = {stream, adler32_of(lines.bytes())};
      append_run_coded(lines.bytes(), *code, is_last, by_runs->bytes);
      if (compression_ == Compression::fast) return std::move(*by_runs);
    }
    const std::string_view plain =
        compression_ == Compression::small
            ? lines.filter_each_with_best()
            : lines.filter_all(compression_ == Compression::fast ? RowFilter::sub : RowFilter::none);
    append_deflated(plain, compression_, is_last, stream);
    // In grain, even zlib's matches can cost more than they save.
    if (by_runs && by_runs->bytes.size() < stream.size()) return std::move(*by_runs);
    return {std::move(stream), adler32_of(plain)};
  }

  EncodeRequest request_;
  Compression compression_ = Compression::fast;
  bool suits_run_coder_ = false;
  StoredType type_;
  int block_rows_ = 1;
  uLong adler_ = 1;
  bool is_first_frame_ = true;
  std::uint32_t sequence_ = 0;
  std::uint32_t first_sequence_ = 0;  // the sequence number of this frame's first data chunk
};

}  // namespace

std::unique_ptr<Encoder> encode_png(const EncodeRequest& request) {
  return std::make_unique<PngEncoder>(request);
}

}  // namespace imgfilt
