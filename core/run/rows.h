#pragma once

#include "core/graph/builder.h"
#include "core/graph/statistic.h"
#include "core/image/image.h"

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

/// One image of a source, which can be read more than once.
class Frame : public RowSource {
 public:
  /// Called before each pass over the rows. No other pass follows the last.
  virtual void start_pass(bool /*is_last*/) {}

  ConstBand in_memory;  // all the rows, if they can be used where they are
  FrameFacts facts;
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

/// How a sink wants one frame.
struct Delivery {
  int block_rows = 0;              // 0: any height
  std::size_t row_bytes = 0;       // what `encode` keeps of each row until it is written
  Band in_memory;                  // if set, the backend puts the rows here, and no blocks come
  Statistic* statistic = nullptr;  // if set, the rows are only reduced into this, and no blocks come
};

class FrameSink : public RowSink {
 public:
  /// The graph is the one whose output the sink will get.
  virtual Delivery begin_frame(const Graph& graph) = 0;
  virtual void end_frame() {}
};

/// Reduces frames of one format together.
struct ReducingSink final : FrameSink {
  explicit ReducingSink(Statistic::Kind kind) { statistic.kind = kind; }

  Delivery begin_frame(const Graph& graph) override {
    if (statistic.channels.empty()) statistic = {statistic.kind, graph.output().format};
    return {.statistic = &statistic};
  }

  Statistic statistic;
};

/// Keeps a frame, and gives it back.
class FrameStore : public Frame, public FrameSink {};

class MemoryStore final : public FrameStore {
 public:
  explicit MemoryStore(Image image) : image(std::move(image)) { in_memory = this->image.band(); }

  Shape shape() const override { return image.shape(); }
  void read(Band band) override { copy_rows(in_memory, band); }
  Delivery begin_frame(const Graph& /*graph*/) override { return {.in_memory = image.band()}; }

  Image image;
};

}  // namespace imgfilt
