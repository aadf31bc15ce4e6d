#pragma once

#include "core/base/rows.h"
#include "core/base/thread_pool.h"
#include "core/graph/graph.h"

namespace imgfilt {

/// Another frame's rows, which are converted as they are read.
class Recolored final : public Frame {
 public:
  Recolored(std::shared_ptr<Frame> source, const Node& node)
      : source_(std::move(source)), format_(node.output), apply_(std::get<Recolor>(node.operation).apply) {}

  Shape shape() const override { return source_->shape().with(format_); }
  void start_pass(bool is_last) override { source_->start_pass(is_last); }
  int skip_to(Region wanted) override {
    return is_in_memory() ? wanted.rows.begin : source_->skip_to(wanted);
  }

  void read(Band band) override {
    constexpr std::size_t kTaskBytes = 64 << 10;
    constexpr int kTasksAtOnce = 32;
    const int height = std::max(static_cast<int>(kTaskBytes / source_->shape().row_bytes()), 1);
    const int rows_at_once = std::min(height * kTasksAtOnce, band.rows.size());
    Image room(source_->shape(), is_in_memory() ? 0 : rows_at_once);
    for (int top = band.rows.begin; top < band.rows.end; top += rows_at_once) {
      const Span rows = Span{0, rows_at_once}.moved(top).within(band.rows);
      if (!is_in_memory()) source_->read(room.as_rows(rows));
      const ConstBand read = is_in_memory() ? source_->in_memory : ConstBand(room.as_rows(rows));
      for_each_in_parallel(divide_up(rows.size(), height), [&](int task) {
        apply_(read, band.part(Span{0, height}.moved(top + task * height).within(rows)));
      });
    }
  }

 private:
  bool is_in_memory() const { return source_->in_memory.data != nullptr; }

  std::shared_ptr<Frame> source_;
  PixelFormat format_;
  Recoloring apply_;
};

}  // namespace imgfilt
