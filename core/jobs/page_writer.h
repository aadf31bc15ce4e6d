#pragma once

#include <atomic>

#include "core/formats/accounting.h"
#include "core/jobs/page.h"

namespace imgfilt {

/// Gives one filtered page to the encoder, in a form that the format holds, and reports what that loses.
class PageWriter final : public FrameSink {
 public:
  struct Task {
    const Page& page;
    const Graph& graph;
    const Format& format;
    Header header;  // of the input, with the page's place in the output
    Edit edit;      // `begin_frame` adds what the graph says of the result
  };

  PageWriter(Task task, Encoder& encoder, MemoryLease& memory, std::function<void(const Losses&)> report);

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override;
  Block encode(ConstBand rows) const override;
  void write(ConstBand rows, const Block& block) override;
  void end_frame() override;

 private:
  Task task_;
  Encoder& encoder_;
  MemoryLease memory_;
  std::function<void(const Losses&)> report_;
  std::optional<Shape> converted_;  // if the format needs other channels or another type
  Recoloring recoloring_;           // if the format cannot state the colour space
  Shape recolored_;
  AlphaChange alpha_change_ = AlphaChange::none;
  std::optional<SampleConverter> converter_;
  bool watches_range_ = false;  // the floats come from the file, and the format shows only 0..1
  FloatCensus floats_;
  mutable std::atomic<std::uint64_t> clamped_ = 0;
  mutable std::atomic<std::uint64_t> rounded_ = 0;
};

}  // namespace imgfilt
