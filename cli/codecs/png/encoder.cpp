// Each block is filtered and deflated without looking at another, and ends on a byte boundary, so the blocks
// joined are one deflate stream.
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "cli/codecs/bytes.h"
#include "cli/codecs/png/chunks.h"
#include "cli/codecs/png/png.h"
#include "cli/codecs/png/row_filters.h"
#include "cli/codecs/samples.h"

namespace imgfilt {
namespace {

using Buffer = std::unique_ptr<std::uint8_t[]>;

Buffer uninitialized(std::size_t size) { return std::make_unique_for_overwrite<std::uint8_t[]>(size); }

std::size_t deflate_fast(std::span<std::uint8_t> plain, bool is_last, std::span<std::uint8_t> packed) {
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  const Buffer workspace = uninitialized(ISAL_DEF_LVL1_DEFAULT);
  isal_deflate_stateless_init(stream.get());
  stream->level = 1;
  stream->level_buf = workspace.get();
  stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  stream->next_in = plain.data();
  stream->avail_in = static_cast<std::uint32_t>(plain.size());
  stream->next_out = packed.data();
  stream->avail_out = static_cast<std::uint32_t>(packed.size());
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw std::logic_error("ISA-L could not deflate");
  return stream->total_out;
}

std::size_t deflate_at(int level, std::span<std::uint8_t> plain, bool is_last,
                       std::span<std::uint8_t> packed) {
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_FILTERED) != Z_OK) throw std::bad_alloc();
  stream.next_in = plain.data();
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = packed.data();
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, is_last ? Z_FINISH : Z_FULL_FLUSH);
  deflateEnd(&stream);
  if (stream.avail_out == 0) throw std::logic_error("zlib could not deflate");
  return stream.total_out;
}

/// The standard's own measure of how well a filter did.
std::uint32_t sum_of_magnitudes(const std::uint8_t* residuals, std::size_t size) {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < size; ++i)
    sum += std::min(residuals[i], static_cast<std::uint8_t>(-residuals[i]));
  return sum;
}

class PngEncoder final : public Encoder {
 public:
  explicit PngEncoder(const EncodeRequest& request)
      : file_(request.file), compression_(request.settings.compression.value_or(Compression::fast)) {}

  int begin_page(const Header& header, Allowance& /*allowance*/) override {
    constexpr std::uint8_t kColorTypes[] = {0, 4, 2, 6};
    const Shape& shape = header.shape;
    const std::string fields = big_bytes(shape.width, 4) + big_bytes(shape.height, 4) +
                               big_bytes(8 * size_of(shape.format.type), 1) +
                               big_bytes(kColorTypes[shape.format.channels() - 1], 1) + std::string(3, 0);
    file_.write(std::string(kPngSignature) + make_chunk("IHDR", fields) + metadata_chunks(header.metadata));
    return usual_block_rows(shape);
  }

  Block encode(ConstBand rows) const override {
    constexpr std::size_t kZlibHeaderBytes = 2;
    const std::size_t size = filtered_bytes(rows);
    const Buffer filtered = uninitialized(size);
    filter(rows, filtered.get());

    const std::size_t room = size + size / 8 + 1024;
    const Buffer packed = uninitialized(kZlibHeaderBytes + room);
    const std::size_t start = rows.rows.begin == 0 ? kZlibHeaderBytes : 0;
    packed[0] = 0x78;
    packed[1] = 0x01;
    const std::span plain(filtered.get(), size);
    const std::span target(packed.get() + start, room);
    const bool is_last = rows.rows.end == rows.shape.height;
    const std::size_t length =
        compression_ == Compression::fast
            ? deflate_fast(plain, is_last, target)
            : deflate_at(compression_ == Compression::none ? 0 : 7, plain, is_last, target);
    return {make_chunk("IDAT", as_text(packed.get(), start + length)), isal_adler32(1, filtered.get(), size)};
  }

  void write(ConstBand rows, const Block& block) override {
    file_.write(block.bytes);
    adler_ = adler32_combine(adler_, block.checksum, static_cast<z_off_t>(filtered_bytes(rows)));
  }

  void finish() override { file_.write(make_chunk("IDAT", big_bytes(adler_, 4)) + make_chunk("IEND", "")); }

 private:
  static std::size_t filtered_bytes(ConstBand rows) { return rows.bytes() + rows.rows.size(); }

  void filter(ConstBand rows, std::uint8_t* target) const {
    const std::size_t size = rows.shape.row_bytes();
    const std::size_t step = rows.shape.format.pixel_bytes();
    PaddedRow row(size);
    PaddedRow above(size);
    for (int y = rows.rows.begin; y < rows.rows.end; ++y, target += size + 1) {
      if (rows.shape.format.type == SampleType::u16) {
        swap_bytes(rows.row(y), row.data(), size);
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
      RowFilter best = compression_ == Compression::none ? none : sub;
      if (compression_ == Compression::small && y > rows.rows.begin) {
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

  OutputFile& file_;
  Compression compression_;
  uLong adler_ = 1;
};

}  // namespace

std::unique_ptr<Encoder> encode_png(const EncodeRequest& request) {
  return std::make_unique<PngEncoder>(request);
}

}  // namespace imgfilt
