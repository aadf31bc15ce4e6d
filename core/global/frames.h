#pragma once

#include "core/base/rows.h"
#include "core/base/statistic.h"
#include "core/graph/builder.h"

namespace imgfilt {

/// One image of a source, which can be read more than once.
class Frame : public RowSource {
 public:
  /// Called before each pass over the rows. No other pass follows the last.
  virtual void start_pass(bool /*is_last*/) {}

  ConstBand in_memory;  // all the rows, if they can be used where they are
  FrameFacts facts;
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
