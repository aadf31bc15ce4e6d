#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/formats/stored_type.h"
#include "core/formats/zarr/chunk_codec.h"

namespace imgfilt {

using ZarrJson = nlohmann::ordered_json;
/// A number for each axis of an array, the slowest first.
using ZarrIndex = std::vector<std::int64_t>;

/// The contents of a metadata file, or null if there is no such file.
ZarrJson read_zarr_json(const std::string& path);

/// Throws unless the path, with its links followed, lies within the store's folder.
void check_within_store(const std::string& path, const std::string& store);

/// An array of Zarr 2 or 3: a folder with a file for each chunk, or for each shard of chunks.
struct ZarrArray {
  /// The most that a chunk may hold, which is also about Blosc's limit.
  static constexpr std::uint64_t kMostChunkBytes = std::uint64_t{1} << 30;

  /// The attribute of an array whose fill value marks voids.
  static constexpr char kFillIsNodata[] = "fill_is_nodata";

  /// `store` is the folder that nothing may lead out of.
  static ZarrArray read(const std::string& folder, const std::string& store);

  std::size_t chunk_bytes() const;
  /// The name of a chunk's or a shard's file, by its place in their grid.
  std::string key_of(const ZarrIndex& place) const;
  /// A chunk's numbers in C order and native byte order. It is empty if all are the fill value. Several
  /// threads may call this at once.
  ChunkBytes read_chunk(const ZarrIndex& place) const;
  /// The contents of zarr.json or .zarray, for an array that has at most Blosc for a codec.
  ZarrJson metadata(const char* blosc_method, int blosc_level) const;
  ZarrJson attributes() const;

  std::string folder;
  std::string store;
  int version = 3;
  ZarrIndex shape;
  ZarrIndex chunk;
  std::vector<std::string> names;  // of the axes, if it states them
  StoredType type;
  bool is_big_endian = false;
  std::array<std::byte, 8> fill{};  // in native byte order
  bool states_fill = true;
  std::optional<double> nodata;    // of an array that is written, whose fill value it then is
  std::vector<std::size_t> order;  // the axes as a chunk stores them, the slowest first; empty for C order
  std::vector<ChunkCodec> codecs;
  std::string key_prefix = "c/";
  char separator = '/';
  // If its chunks lie in shards:
  ZarrIndex chunks_in_shard;
  std::vector<ChunkCodec> index_codecs;
  bool has_index_first = false;
};

}  // namespace imgfilt
