#pragma once

#include "core/formats/decompressor.h"
#include "core/formats/tiff/handle.h"

namespace imgfilt {

/// Decompresses strips or tiles whose stream ends in a checksum. libtiff stops once it has enough bytes, so
/// it never sees the checksum of a stream that damage has made longer.
class CheckedChunk {
 public:
  /// Returns nothing for a compression that has no checksum.
  static std::optional<Decompressor::Scheme> scheme_of(int compression);

  /// `row_bytes` is the size of one row of one chunk. The handle and the file must outlive this object.
  CheckedChunk(const TiffHandle& tiff, const InputFile& file, std::size_t row_bytes);

  void start(std::uint32_t chunk);
  /// Reads the next whole rows as libtiff would: in native byte order, and with the predictor undone.
  void read(std::span<std::uint8_t> rows);
  /// Reads the rest of the stream and verifies its checksum.
  void finish();

 private:
  void undo_predictor(std::uint8_t* row);

  const TiffHandle& tiff_;
  const InputFile& file_;
  std::size_t row_bytes_;
  int predictor_;
  std::size_t sample_bytes_;  // 1 if samples are packed
  std::size_t pixel_samples_;
  Decompressor stream_;
  std::string input_;
  std::vector<std::uint8_t> planes_;  // the byte planes of one row of floats
};

}  // namespace imgfilt
