#pragma once

#include "core/formats/metadata/directory.h"
#include "core/formats/tiff/compression.h"

namespace imgfilt {

/// A page or an overview on its way into a file: its fields, and its strips or tiles, which are its "chunks".
class TiffImage {
 public:
  TiffImage(const Header& header, std::optional<Compression> wanted, Directory fields);

  int block_rows() const { return chunk_.height; }
  bool is_plain() const {
    return !is_tiled_ && !has_signed_lab_ && !scheme_.type.is_packed() &&
           scheme_.compression == COMPRESSION_NONE;
  }
  /// Only BigTIFF has fields of 64-bit integers.
  bool needs_big_tiff() const;
  /// The most memory that its directory takes until it is written.
  std::uint64_t bytes_kept(const Shape& image) const;

  /// Each chunk is compressed on its own, so that many threads can. A plain image's rows need no encoding.
  Block encode(ConstBand rows) const;
  /// Notes that a block of so many bytes was written here.
  void add_block(const Block& block, std::uint64_t offset, std::uint64_t bytes);

  std::string directory(std::uint64_t offset, bool big_tiff, bool is_last) const;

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
