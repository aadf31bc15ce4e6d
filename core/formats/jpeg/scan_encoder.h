#pragma once

#include <vector>

#include "core/formats/jpeg/kernels/dct.h"
#include "core/formats/jpeg/kernels/huffman.h"

namespace imgfilt {

/// Codes rows as a sequential scan or as one of its restart intervals, to the same bytes as libjpeg.
class ScanEncoder {
 public:
  /// Whether the image is grey, or YCbCr in 4:4:4, 4:2:2 or 4:2:0.
  static bool supports(const jpeg_compress_struct& state);
  /// Copies the sampling and the tables, which must be baseline ones with a code for every symbol.
  explicit ScanEncoder(const jpeg_compress_struct& state);

  /// Appends the coded data to `bytes`. Any number of threads may call this at once.
  void encode(ConstBand rows, std::string& bytes) const;

 private:
  struct Component {
    int across;  // its blocks in an MCU
    int down;
    Quantizer quantizer;
    EncodingTable dc;
    EncodingTable ac;
  };
  struct Tile;

  void fill(Tile& tile, ConstBand rows, Span columns, int top) const;
  void transform(const Tile& tile, int x, std::span<QuantizedStripe> stripes) const;

  std::vector<Component> components_;
};

}  // namespace imgfilt
