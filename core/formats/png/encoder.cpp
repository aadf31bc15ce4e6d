#include <zlib.h>

#include <cmath>
#include <cstring>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/deflate.h"
#include "core/formats/png/chunks.h"
#include "core/formats/png/row_filters.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

/// The PNG standard suggests this measure for choosing a row's filter.
std::uint32_t sum_of_magnitudes(const std::uint8_t* residuals, std::size_t size) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < size; ++i)
    sum += std::min(residuals[i], static_cast<std::uint8_t>(-residuals[i]));
  return sum;
}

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
    const std::size_t size = filtered_bytes(rows);
    const auto filtered = std::make_unique_for_overwrite<std::uint8_t[]>(size);
    filter(rows, filtered.get());
    const std::string_view plain = as_text(filtered.get(), size);
    std::string chunk = start_pixels(first_sequence_ + rows.rows.begin / block_rows_);
    if (rows.rows.begin == 0) chunk += kZlibHeader;
    append_deflated(plain, compression_, rows.rows.end == rows.shape.height, chunk);
    return {end_chunk(std::move(chunk)), adler32_of(plain)};
  }

  void write(ConstBand rows, const Block& block) override {
    request_.file.write(block.bytes);
    adler_ = adler32_combine(adler_, block.checksum, static_cast<z_off_t>(filtered_bytes(rows)));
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

  std::size_t row_bytes(ConstBand rows) const {
    return divide_up<std::size_t>(std::size_t{1} * rows.shape.row_samples() * type_.bits, 8);
  }
  std::size_t filtered_bytes(ConstBand rows) const { return (row_bytes(rows) + 1) * rows.rows.size(); }

  void filter(ConstBand rows, std::uint8_t* target) const {
    const std::size_t size = row_bytes(rows);
    const std::size_t step = rows.shape.format.pixel_bytes();
    PaddedRow row(size);
    PaddedRow above(size);
    for (int y = rows.rows.begin; y < rows.rows.end; ++y, target += size + 1) {
      if (rows.shape.format.type == SampleType::u16) {
        swap_bytes(rows.row(y), row.data(), size);
      } else if (type_.is_packed()) {
        pack_samples(rows.row<std::uint8_t>(y), rows.shape.width, type_.bits, row.data());
      } else {
        std::memcpy(row.data(), rows.row(y), size);
      }
      const auto apply = [&](RowFilter choice) {
        target[0] = static_cast<std::uint8_t>(choice);
        filter_row(choice, row.data(), above.data(), size, step, target + 1);
      };
      const auto cost = [&](RowFilter choice) {
        apply(choice);
        return sum_of_magnitudes(target + 1, size);
      };
      using enum RowFilter;
      // Packed rows are not filtered, since differences between their bytes mean nothing.
      RowFilter best = compression_ == Compression::none || type_.is_packed() ? none : sub;
      if (best == sub && compression_ == Compression::small && y > rows.rows.begin) {
        std::uint32_t least = cost(sub);
        for (const RowFilter choice : {none, up, average, paeth}) {
          if (const std::uint32_t sum = cost(choice); sum < least)
            std::tie(least, best) = std::pair(sum, choice);
        }
      }
      apply(best);
      std::swap(row, above);
    }
  }

  EncodeRequest request_;
  Compression compression_ = Compression::fast;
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
