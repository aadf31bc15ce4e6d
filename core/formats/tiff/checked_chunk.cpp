#include "core/formats/tiff/checked_chunk.h"

#include "core/formats/bytes.h"
#include "core/formats/stored_type.h"

namespace imgfilt {
namespace {

/// With a step that is known when compiling, the running sums stay in registers.
template <std::size_t kStep, class Word>
void prefix_sum_pixels(Word* row, std::size_t count) {
  std::uint64_t sums[kStep] = {};
  for (Word* const end = row + count; row < end; row += kStep) {
#pragma GCC unroll 4
    for (std::size_t c = 0; c < kStep; ++c) row[c] = static_cast<Word>(sums[c] += row[c]);
  }
}

/// Makes each sample the sum of itself and the one `step` before it.
template <class Word>
void prefix_sum(std::uint8_t* bytes, std::size_t size, std::size_t step) {
  auto* const row = reinterpret_cast<Word*>(bytes);
  const std::size_t count = size / sizeof(Word);
  if (step == 1) return prefix_sum_pixels<1>(row, count);
  if (step == 3) return prefix_sum_pixels<3>(row, count);
  if (step == 4) return prefix_sum_pixels<4>(row, count);
  for (std::size_t i = step; i < count; ++i) row[i] = static_cast<Word>(row[i] + row[i - step]);
}

/// The floating-point predictor stores the highest byte of each sample in a row, then the next, and so on.
template <std::size_t kSize>
void join_byte_planes(const std::uint8_t* planes, std::size_t count, std::uint8_t* floats) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < kSize; ++byte)
      floats[kSize * i + byte] = planes[(kSize - 1 - byte) * count + i];
  }
}

}  // namespace

std::optional<Decompressor::Scheme> CheckedChunk::scheme_of(int compression) {
  switch (compression) {
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE: return Decompressor::Scheme::zlib;
    case COMPRESSION_LZMA: return Decompressor::Scheme::xz;
    case COMPRESSION_ZSTD: return Decompressor::Scheme::zstd;
    default: return std::nullopt;
  }
}

CheckedChunk::CheckedChunk(const TiffHandle& tiff, const InputFile& file, std::size_t row_bytes)
    : tiff_(tiff),
      file_(file),
      row_bytes_(row_bytes),
      predictor_(tiff.field<std::uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE)),
      pixel_samples_(tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE
                         ? 1
                         : tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      stream_(scheme_of(tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION)).value()) {
  const auto bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const bool is_real = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP;
  sample_bytes_ = bits % 8 == 0 ? bits / 8 : 1;
  if (predictor_ != PREDICTOR_NONE && (predictor_ != PREDICTOR_HORIZONTAL || bits % 8 != 0) &&
      (predictor_ != PREDICTOR_FLOATINGPOINT || !is_real))
    throw_damaged(fmt::format("its predictor, number {}, does not suit its samples", predictor_));
}

void CheckedChunk::start(std::uint32_t chunk) {
  static constexpr std::uint64_t kPieceBytes = 256 << 10;
  std::uint64_t offset = TIFFGetStrileOffset(tiff_.get(), chunk);
  const std::uint64_t end = offset + TIFFGetStrileByteCount(tiff_.get(), chunk);
  stream_.start([this, offset, end]() mutable {
    input_.resize(std::min(end - offset, kPieceBytes));
    file_.read(std::exchange(offset, offset + input_.size()), input_.data(), input_.size());
    if (tiff_.field<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB)
      TIFFReverseBits(unsigned_data(input_), std::ssize(input_));
    return std::string_view(input_);
  });
}

void CheckedChunk::read(std::span<std::uint8_t> rows) {
  stream_.read(rows);
  if (TIFFIsByteSwapped(tiff_.get()) != 0 && predictor_ != PREDICTOR_FLOATINGPOINT)
    reverse_numbers(rows.data(), sample_bytes_, rows.size() / sample_bytes_);
  for (std::size_t at = 0; predictor_ != PREDICTOR_NONE && at < rows.size(); at += row_bytes_)
    undo_predictor(&rows[at]);
}

void CheckedChunk::undo_predictor(std::uint8_t* row) {
  if (predictor_ == PREDICTOR_HORIZONTAL) {
    return sample_bytes_ == 1   ? prefix_sum<std::uint8_t>(row, row_bytes_, pixel_samples_)
           : sample_bytes_ == 2 ? prefix_sum<std::uint16_t>(row, row_bytes_, pixel_samples_)
           : sample_bytes_ == 4 ? prefix_sum<std::uint32_t>(row, row_bytes_, pixel_samples_)
                                : prefix_sum<std::uint64_t>(row, row_bytes_, pixel_samples_);
  }
  planes_.assign(row, row + row_bytes_);
  prefix_sum<std::uint8_t>(planes_.data(), row_bytes_, pixel_samples_);
  const auto join = sample_bytes_ == 2   ? join_byte_planes<2>
                    : sample_bytes_ == 4 ? join_byte_planes<4>
                                         : join_byte_planes<8>;
  join(planes_.data(), row_bytes_ / sample_bytes_, row);
}

void CheckedChunk::finish() {
  // Some writers pad the last strip to the height of the other strips, or to their default strip size.
  constexpr std::uint64_t kUsualStripBytes = 1 << 20;
  TIFF* const raw = tiff_.get();
  stream_.finish(kUsualStripBytes + (TIFFIsTiled(raw) != 0 ? TIFFTileSize64(raw) : TIFFStripSize64(raw)));
}

}  // namespace imgfilt
