#include "core/formats/png/raster.h"

#include "core/formats/bytes.h"
#include "core/formats/samples.h"

namespace imgfilt {

std::size_t PngLayout::row_bytes(int width) const {
  return static_cast<std::size_t>(divide_up(width * stored_channels() * depth, 8));
}

PixelFormat PngLayout::format() const {
  if (keeps_indices) return {};
  const int channels = (is_indexed() ? 3 : stored_channels()) + (transparency.empty() ? 0 : 1);
  return {depth == 16 ? SampleType::u16 : SampleType::u8, color_with_channels(channels)};
}

PngRaster::PngRaster(const InputFile& file, const ChunkHeader& first, const PngLayout& layout, int width,
                     int height)
    : file_(file), layout_(layout), shape_{width, height, layout.format()}, wanted_end_(height) {
  enter(first);
}

void PngRaster::enter(const ChunkHeader& chunk) {
  chunk_ = chunk;
  chunk_done_ = chunk.type == "fdAT" ? std::min(4U, chunk.length) : 0;  // skips fdAT's sequence number
  crc_ = update_crc(update_crc(0, chunk.type), file_.read(chunk.data_offset(), chunk_done_));
}

/// Returns the next bytes of the current chunk. The CRC is checked when the last bytes are read.
std::string_view PngRaster::read_piece() {
  constexpr std::uint32_t kPieceBytes = 64 << 10;
  input_.resize(std::min(kPieceBytes, chunk_.length - chunk_done_));
  file_.read(chunk_.data_offset() + chunk_done_, input_.data(), input_.size());
  crc_ = update_crc(crc_, input_);
  chunk_done_ += static_cast<std::uint32_t>(input_.size());
  if (chunk_done_ == chunk_.length) chunk_.check(file_, crc_);
  return input_;
}

/// Returns the next compressed bytes, or none after the last chunk of the run.
std::string_view PngRaster::refill() {
  while (chunk_done_ == chunk_.length) {
    const ChunkHeader next = ChunkHeader::at(file_, chunk_.end());
    if (next.type != chunk_.type) return {};
    enter(next);
  }
  return read_piece();
}

void PngRaster::start_pass(int width) {
  residuals_.fill(PaddedRow(layout_.row_bytes(width)));
  rows_.fill(residuals_[0]);
}

void PngRaster::read_rows(int width, int count,
                          const std::function<void(int y, const std::uint8_t* row)>& take) {
  const std::size_t size = layout_.row_bytes(width);
  for (int y = 0; y < count;) {
    const std::size_t group = std::min<std::size_t>(kUnfilteredRows, count - y);
    RowFilter filters[kUnfilteredRows];
    const std::uint8_t* residuals[kUnfilteredRows];
    std::uint8_t* rows[kUnfilteredRows + 1] = {rows_[0].data()};
    for (std::size_t index = 0; index < group; ++index) {
      std::uint8_t* const filter = residuals_[index].data() - 1;
      inflater_.read({filter, size + 1});
      filters[index] = static_cast<RowFilter>(std::exchange(*filter, 0));
      residuals[index] = filter + 1;
      rows[index + 1] = rows_[index + 1].data();
    }
    unfilter_rows({filters, group}, residuals, rows + 1, size, layout_.row_bytes(1));
    for (std::size_t index = 1; index <= group; ++index) take(y++, rows[index]);
    std::swap(rows_[0], rows_[group]);
  }
}

void PngRaster::expand_row(const std::uint8_t* row, int width, std::byte* target) {
  const std::size_t size = layout_.row_bytes(width);
  const auto pixels = static_cast<std::size_t>(width);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(target);
  if (layout_.is_indexed()) {
    look_up(samples_as_bytes(row, pixels), pixels, bytes);
  } else if (!layout_.transparency.empty()) {
    add_alpha(samples_as_bytes(row, pixels), pixels, bytes);
    if (layout_.depth == 16) swap_bytes(bytes, bytes, pixels * shape_.format.pixel_bytes());
  } else if (layout_.depth < 8) {
    spread_samples(row, layout_.depth, pixels, layout_.scale(), bytes);
  } else if (layout_.depth == 16) {
    swap_bytes(row, bytes, size);
  } else {
    std::memcpy(bytes, row, size);
  }
}

/// Returns a row with whole bytes for each sample. Only rows of one channel are ever packed.
const std::uint8_t* PngRaster::samples_as_bytes(const std::uint8_t* row, std::size_t width) {
  if (layout_.depth >= 8) return row;
  spread_.resize(width);
  spread_samples(row, layout_.depth, width, layout_.scale(), spread_.data());
  return spread_.data();
}

void PngRaster::look_up(const std::uint8_t* indices, std::size_t width, std::uint8_t* target) const {
  std::uint8_t greatest = 0;
  for (std::size_t x = 0; x < width; ++x) greatest = std::max(greatest, indices[x]);
  if (greatest >= layout_.palette.size() / 3) throw_damaged("a pixel is not in its palette");
  if (layout_.keeps_indices) return void(std::copy_n(indices, width, target));
  const std::uint8_t* const colors = unsigned_data(layout_.palette);
  const std::string_view alphas = layout_.transparency;
  for (std::size_t x = 0; x < width; ++x) {
    const std::size_t index = indices[x];
    std::memcpy(target, colors + 3 * index, 3);
    target += 3;
    if (!alphas.empty()) *target++ = index < alphas.size() ? unsigned_data(alphas)[index] : 255;
  }
}

/// Pixels that equal the tRNS colour key become transparent. Samples keep the file's byte order.
void PngRaster::add_alpha(const std::uint8_t* pixels, std::size_t width, std::uint8_t* target) const {
  const std::size_t sample_bytes = size_of(shape_.format.type);
  const std::uint32_t stored_white = (1U << layout_.depth) - 1;
  std::string key;
  for (std::size_t at = 0; at < layout_.transparency.size(); at += 2)
    key += big_bytes((load_big(layout_.transparency, at, 2) & stored_white) * layout_.scale(), sample_bytes);
  for (std::size_t x = 0; x < width; ++x, pixels += key.size()) {
    target = std::copy_n(pixels, key.size(), target);
    target = std::fill_n(target, sample_bytes, as_text(pixels, key.size()) == key ? 0 : 255);
  }
}

void PngRaster::read_interlaced() {
  struct Adam7Pass {
    int left, top, across, down;
  };
  constexpr Adam7Pass kAdam7[] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                  {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
  whole_ = Image(shape_);
  std::vector<std::byte> pixels(shape_.row_bytes());
  const std::size_t pixel_bytes = shape_.format.pixel_bytes();
  for (const Adam7Pass& pass : kAdam7) {
    const int width = divide_up(shape_.width - pass.left, pass.across);
    if (width <= 0) continue;
    start_pass(width);
    read_rows(width, divide_up(shape_.height - pass.top, pass.down), [&](int y, const std::uint8_t* stored) {
      expand_row(stored, width, pixels.data());
      std::byte* const row = whole_.band().row(pass.top + y * pass.down);
      for (int i = 0; i < width; ++i)
        std::memcpy(row + (pass.left + i * pass.across) * pixel_bytes, &pixels[i * pixel_bytes], pixel_bytes);
    });
  }
}

/// Checksums follow the data that they cover. A crop that ends early still checks its last chunk's CRC.
void PngRaster::check_what_was_read() {
  constexpr std::uint64_t kSurplusBytes = 64 << 10;  // some writers leave data after the last row
  if (wanted_end_ == shape_.height || layout_.interlaced) inflater_.finish(kSurplusBytes);
  while (chunk_done_ < chunk_.length) read_piece();
}

void PngRaster::read(Band band) {
  if (band.rows.begin == 0) inflater_.start([this] { return refill(); });
  if (layout_.interlaced) {
    if (band.rows.begin == 0) read_interlaced();
    copy_rows(whole_.band(), band);
  } else {
    if (band.rows.begin == 0) start_pass(shape_.width);
    read_rows(shape_.width, band.rows.size(), [&](int y, const std::uint8_t* row) {
      expand_row(row, shape_.width, band.row(band.rows.begin + y));
    });
  }
  if (band.rows.end == wanted_end_) check_what_was_read();
}

}  // namespace imgfilt
