#pragma once

#include <string>

#include "core/base/image.h"
#include "core/base/rows.h"
#include "core/formats/decompressor.h"
#include "core/formats/png/chunks.h"
#include "core/formats/png/row_filters.h"

namespace imgfilt {

/// How a PNG's pixels are stored.
struct PngLayout {
  int depth = 8;
  int color_type = 0;
  bool interlaced = false;
  std::string palette;
  std::string transparency;
  bool keeps_indices = false;

  bool is_indexed() const { return color_type == 3; }
  int stored_channels() const { return is_indexed() ? 1 : 1 + (color_type & 2) + (color_type >> 2); }
  std::size_t row_bytes(int width) const;
  /// The factor that brings a sample to the full range of its decoded type. Indices are not scaled.
  int scale() const { return depth < 8 && !is_indexed() ? 255 / ((1 << depth) - 1) : 1; }
  /// The format of the decoded pixels.
  PixelFormat format() const;
};

/// Decodes a run of IDAT or fdAT chunks: the image, or one frame. An interlaced image is held whole.
class PngRaster final : public RowSource {
 public:
  PngRaster(const InputFile& file, const ChunkHeader& first, const PngLayout& layout, int width, int height);

  Shape shape() const override { return shape_; }
  void read(Band band) override;
  int skip_to(Region wanted) override { return wanted_end_ = wanted.rows.end, 0; }

 private:
  void enter(const ChunkHeader& chunk);
  std::string_view read_piece();
  std::string_view refill();
  void start_pass(int width);
  /// Gives `take` each of the next rows as it is stored, with its number from 0.
  void read_rows(int width, int count, const std::function<void(int y, const std::uint8_t* row)>& take);
  void expand_row(const std::uint8_t* row, int width, std::byte* target);
  const std::uint8_t* samples_as_bytes(const std::uint8_t* row, std::size_t width);
  void look_up(const std::uint8_t* indices, std::size_t width, std::uint8_t* target) const;
  void add_alpha(const std::uint8_t* pixels, std::size_t width, std::uint8_t* target) const;
  void read_interlaced();
  void check_what_was_read();

  const InputFile& file_;
  const PngLayout& layout_;
  Shape shape_;
  int wanted_end_;  // the end of the rows that will be read
  Decompressor inflater_{Decompressor::Scheme::zlib};
  ChunkHeader chunk_;
  std::uint32_t chunk_done_ = 0;
  std::uint32_t crc_ = 0;
  std::string input_;
  std::array<PaddedRow, kUnfilteredRows> residuals_;
  std::array<PaddedRow, kUnfilteredRows + 1> rows_;  // the first is the last that was read
  std::vector<std::uint8_t> spread_;
  Image whole_;
};

}  // namespace imgfilt
