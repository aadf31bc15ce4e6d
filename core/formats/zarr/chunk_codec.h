#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace imgfilt {

/// A step between the bytes of a chunk's numbers and those of its file.
enum class ChunkCodec : std::uint8_t { blosc, zstd, gzip, crc32c };

using ChunkBytes = std::vector<std::byte>;

/// Throws a RunError that names a codec which is not supported.
ChunkCodec chunk_codec_named(std::string_view name);

/// Undoes the codecs, the last first. Returns false unless that gives exactly so many bytes.
bool decode_chunk(std::span<const ChunkCodec> codecs, ChunkBytes& bytes, std::size_t plain_bytes);

/// Shuffles the bytes of the numbers, and compresses them with one of Blosc's methods.
std::span<const std::byte> encode_with_blosc(const char* method, int level, std::size_t number_bytes,
                                             std::span<const std::byte> plain, ChunkBytes& room);

}  // namespace imgfilt
