#pragma once

#include "core/formats/jpeg/kernels/huffman.h"
#include "core/formats/jpeg/scan_bytes.h"

namespace imgfilt {

/// Undoes the Huffman coding of a sequential scan on several threads, with or without restart markers.
///
/// It works in batches. A batch is cut into chunks, and each chunk is parsed as if an MCU started at its
/// first bit. That guess is nearly always wrong, but Huffman codes synchronise: after a few MCUs the parser
/// is at the start of a true one, and from there on it is right (Klein and Wiseman, 2003). One thread then
/// joins the chunks. It follows the true MCUs from end to start, and parses those itself that no chunk has
/// found.
class ScanParser {
 public:
  /// An MCU's coefficients, and what must be added to each component's DC values.
  struct Mcu {
    const Coefficient* coefficients;
    std::uint16_t count;
    std::array<std::int16_t, 3> dc;
  };

  /// The most memory that each chunk of a batch takes.
  static std::uint64_t bytes_per_chunk();
  /// How many chunks it takes to cover a scan of this size, roughly.
  static std::uint64_t chunks_for(std::uint64_t bytes, std::uint64_t mcus);

  /// libjpeg has started to decompress with `state`, and has read the file up to `offset`.
  ScanParser(const InputFile& file, std::uint64_t offset, const jpeg_decompress_struct& state, int chunks);

  /// Returns the next MCUs, which are valid until the next call. There may be none yet. The last MCU comes
  /// only once the end of the image has been found after it. Throws UnusualScan.
  std::span<const Mcu> next_batch();
  /// The offset in the file just after the image, once all MCUs have been returned.
  std::uint64_t end() const { return bytes_.offset(); }

 private:
  struct Chunk {
    explicit Chunk(int mcu_capacity, int coefficient_capacity);

    std::unique_ptr<ParsedMcu[]> mcus;
    std::unique_ptr<Coefficient[]> coefficients;
    ParsingRoom room;
    std::span<const ParsedMcu> found;
  };

  void slide(int wanted);
  void parse_chunk(Chunk& chunk, Span bits) const;
  void join(int chunk_bits, int last_start);
  bool pass_marker();

  std::vector<DecodingTable> tables_;
  std::vector<BlockCodes> blocks_;
  ScanBytes bytes_;
  std::vector<Chunk> chunks_;
  Chunk gaps_;  // for the MCUs that the join parses
  std::vector<Mcu> batch_;
  int interval_;  // in MCUs
  int mcus_left_;
  int left_in_interval_;
  double bytes_per_mcu_;  // in the last batch
  int bit_ = 0;           // in the window, where the next true MCU starts
  int markers_passed_ = 0;
  std::array<std::int16_t, 3> dc_{};
};

}  // namespace imgfilt
