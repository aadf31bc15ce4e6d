#pragma once

#include <string>
#include <vector>

#include "core/base/image.h"

// Where pixels come from, and where they go.
namespace imgfilt {

/// Gives the rows of an image once, from the top down.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual Shape shape() const = 0;
  /// Fills `band`, which starts where the last one ended.
  virtual void read(Band band) = 0;
  /// Says, before the first band, that only these pixels will be used. Others may then be given as 0. Returns
  /// the row at which the first band must start.
  virtual int skip_to(Region /*wanted*/) { return 0; }
};

/// Some rows, made ready for writing.
struct Block {
  std::string bytes;
  std::uint32_t checksum = 0;
  std::vector<std::uint64_t> tile_sizes;  // if the bytes are tiles, one after another
  Image converted;                        // if the file holds another pixel format
};

/// Takes an image in blocks of rows, which are valid during a call only.
class RowSink {
 public:
  virtual ~RowSink() = default;

  /// Called for each block, by several threads at once.
  virtual Block encode(ConstBand /*rows*/) const { return {}; }
  /// Called for each block in order, with what `encode` made of it.
  virtual void write(ConstBand /*rows*/, const Block& /*block*/) {}
};

}  // namespace imgfilt
