#pragma once

#include "core/formats/metadata/directory.h"
#include "core/formats/tiff/compression.h"

namespace imgfilt {

/// A page or an overview that is being written: its fields, and its "chunks", which are strips or tiles.
class TiffImage {
 public:
  TiffImage(const Header& header, std::optional<Compression> wanted, Directory fields);

  int block_rows() const { return chunk_.height; }
  bool is_verbatim() const {
    return !is_tiled_ && !has_signed_lab_ && !scheme_.type.is_packed() &&
           scheme_.compression == COMPRESSION_NONE;
  }
  /// Only BigTIFF has fields of 64-bit integers.
  bool needs_big_tiff() const;
  /// The most memory that the image's directory takes until it is written.
  std::uint64_t directory_memory(const Shape& image) const;

  /// Chunks are compressed independently, so threads can share them. A verbatim image gives an empty block.
  Block encode(ConstBand rows) const;
  /// Records that the block was written at `offset`, where it takes `bytes` bytes.
  void add_block(const Block& block, std::uint64_t offset, std::uint64_t bytes);

  /// `levels` are the offsets of its SubIFDs.
  std::string directory(std::uint64_t offset, bool big_tiff, bool is_last,
                        const std::vector<std::uint64_t>& levels = {}) const;
  /// An empty text removes the description.
  void describe(const std::string& text);
  /// Stops its fields and its description from stating fewer bits than its type has.
  void drop_depth();

  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;

 private:
  void describe_pixels(const Header& header);

  TiffScheme scheme_;
  bool is_tiled_;
  bool has_signed_lab_;
  Shape chunk_;
  Directory fields_;
};

}  // namespace imgfilt
