#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/metadata/meter.h"
#include "core/io/input_file.h"

namespace imgfilt {

/// A chunk in a file, of which only the length and the type have been read.
struct ChunkPlace {
  std::uint64_t offset = 0;
  std::uint32_t length = 0;
  std::string type;

  /// Throws unless all of the chunk is in the file.
  static ChunkPlace at(const InputFile& file, std::uint64_t offset);

  std::uint64_t data_offset() const { return offset + 8; }
  std::uint64_t end() const { return data_offset() + length + 4; }
  /// The data, once its CRC is checked.
  std::string read(const InputFile& file) const;
  /// For a chunk that the standard gives a small size: a palette, or a part of an animation.
  std::string read_small(const InputFile& file) const;
  /// For data read piece by piece: `crc` is that of the type and the data.
  void check(const InputFile& file, std::uint32_t crc) const;
};

std::uint32_t update_crc(std::uint32_t crc, std::string_view bytes);

/// The data is appended to what `start_chunk` returns; `end_chunk` then adds its length and CRC.
std::string start_chunk(std::string_view type);
std::string end_chunk(std::string chunk);
std::string make_chunk(std::string_view type, std::string_view data);

/// Every ancillary chunk but those of transparency and animation.
void adopt_chunks(const std::vector<Chunk>& chunks, Header& header, MetadataMeter& meter);
/// What goes between IHDR and the first IDAT.
std::string chunks_before_pixels(Header header, Losses& losses);

}  // namespace imgfilt
