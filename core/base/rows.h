#pragma once

#include <stdexcept>
#include <string>

#include "core/base/image.h"
#include "core/base/statistic.h"

// Where pixels come from, and where they go.
namespace imgfilt {

/// Gives the rows of an image once, from the top down.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual Shape shape() const = 0;
  /// Fills `band`, which starts at the row where the previous band ended.
  virtual void read(Band band) = 0;
  /// Announces, before the first band, that only these pixels will be used, so the others may be left out.
  /// Returns the row at which the first band must start.
  virtual int skip_to(Region /*wanted*/) { return 0; }
  /// Bands of fewer rows than this take much longer for each row.
  virtual int band_rows() const { return 1; }
};

/// An image whose rows can be read in more than one pass.
class Frame : public RowSource {
 public:
  /// Called before each pass over the rows. No other pass follows the last.
  virtual void start_pass(bool /*is_last*/) {}
  /// Whether the time that reading takes is a filter's, and not a decoder's.
  virtual bool is_computed() const { return false; }

  ConstBand in_memory;  // all the rows, if a backend can read them where they are
};

/// Some rows, made ready for writing.
struct Block {
  std::string bytes;
  std::uint32_t checksum = 0;
  std::vector<std::uint64_t> tile_sizes;  // if the bytes are tiles, one after another
  Image converted;                        // if the file holds another pixel format
  std::optional<std::int64_t> pixels;     // in `converted`, if it holds only some of them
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

/// How a sink wants to be given the rows of one frame.
struct Delivery {
  int block_rows = 0;              // 0 allows any height
  std::size_t row_bytes = 0;       // the memory that `encode` keeps for each row until it is written
  Band in_memory;                  // if set, the backend puts the rows here, and no blocks come
  Statistic* statistic = nullptr;  // if set, the rows are only reduced into this, and no blocks come
  bool skips_transparent = false;  // the statistic leaves out the colour of pixels whose alpha is 0
  bool grows = false;              // the sink takes more memory as rows come, so the strips must leave some
};

class Peers;

/// Takes whole frames, one after another.
class FrameSink : public RowSink {
 public:
  /// `nodata` is the value that marks the frame's voids, if it can have any.
  virtual Delivery begin_frame(const Shape& /*shape*/, std::optional<float> /*nodata*/) { return {}; }
  virtual void end_frame() {}
  /// A sink that finds a statistic takes in what its peers have found in their parts of the same frames.
  virtual void pool(Peers& /*peers*/) { throw std::logic_error("this sink needs all rows of a frame"); }
};

/// Finds the maximum or the minimum over frames of one format.
struct ReducingSink final : FrameSink {
  explicit ReducingSink(Statistic::Kind kind) { statistic.kind = kind; }

  Delivery begin_frame(const Shape& shape, std::optional<float> /*nodata*/) override {
    if (statistic.channels.empty()) statistic = {statistic.kind, shape.format};
    return {.statistic = &statistic};
  }

  void pool(Peers& peers) override;

  Statistic statistic;
};

}  // namespace imgfilt
