#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/metadata/meter.h"
#include "core/io/input_file.h"

namespace imgfilt {

/// A chunk in a file, of which only the length and the type have been read.
struct ChunkHeader {
  std::uint64_t offset = 0;
  std::uint32_t length = 0;
  std::string type;

  /// Throws unless all of the chunk is in the file.
  static ChunkHeader at(const InputFile& file, std::uint64_t offset);

  std::uint64_t data_offset() const { return offset + 8; }
  std::uint64_t end() const { return data_offset() + length + 4; }
  /// Reads the chunk's data and checks its CRC.
  std::string read(const InputFile& file) const;
  /// Like `read`, but throws if the chunk is large. It is for palettes and animation control chunks.
  std::string read_small(const InputFile& file) const;
  /// Checks a chunk that was read piece by piece. `crc` must cover the chunk's type and data.
  void check(const InputFile& file, std::uint32_t crc) const;
};

std::uint32_t update_crc(std::uint32_t crc, std::string_view bytes);

/// The data is appended to what `start_chunk` returns; `end_chunk` then adds its length and CRC.
std::string start_chunk(std::string_view type);
std::string end_chunk(std::string chunk);
std::string make_chunk(std::string_view type, std::string_view data);

/// Reads into the header every ancillary chunk, except the chunks for transparency and animation.
void adopt_chunks(const std::vector<Chunk>& chunks, Header& header, MetadataMeter& meter);
/// Returns the chunks that go between IHDR and the first IDAT.
std::string chunks_before_pixels(Header header, Losses& losses);

}  // namespace imgfilt
