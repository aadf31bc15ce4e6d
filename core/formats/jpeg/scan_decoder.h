#pragma once

#include <optional>

#include "core/base/memory_budget.h"
#include "core/formats/jpeg/kernels/dct.h"
#include "core/formats/jpeg/planes.h"
#include "core/formats/jpeg/scan_parser.h"

namespace imgfilt {

/// Decodes a JPEG of one Huffman-coded scan into planes on several threads, to the same samples as
/// libjpeg-turbo. Anything unusual is left to that library.
class ScanDecoder {
 public:
  struct Plan {
    int chunks;      // in a batch of the parser
    int group_rows;  // the rows of MCUs that one call of `read_group` reads
  };

  /// Takes the memory for an image that JpegPlanes supports. Returns nothing unless scan and memory allow
  /// this.
  static std::optional<Plan> plan(const InputFile& file, const jpeg_decompress_struct& state,
                                  MemoryLease& memory);

  /// libjpeg has started to decompress with `state`, which checks its tables, and has read up to `offset`.
  ScanDecoder(const InputFile& file, std::uint64_t offset, const jpeg_decompress_struct& state, Plan plan);

  /// Returns the total number of MCU rows read so far, or nothing if the data is damaged or unusual.
  std::optional<int> read_group(JpegPlanes& planes);
  /// The offset in the file just after the image, once all rows have been read.
  std::uint64_t end() const { return parser_.end(); }

 private:
  using Mcus = std::span<const ScanParser::Mcu>;

  void transform(Mcus mcus, int row, int column, JpegPlanes& planes) const;

  const jpeg_decompress_struct& state_;
  int group_rows_;
  ScanParser parser_;
  std::vector<Dequantizer> tables_;  // for each component
  Mcus parsed_;                      // but not yet transformed
  int mcus_read_ = 0;
};

}  // namespace imgfilt
