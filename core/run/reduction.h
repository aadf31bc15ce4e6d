#pragma once

#include <functional>
#include <optional>

#include "core/run/backend.h"
#include "core/run/rows.h"

namespace imgfilt {

/// Feeds every band to the backend's max-reduction.
class MaximumSink final : public RowSink {
 public:
  explicit MaximumSink(Backend& backend) : backend_(backend) {}

  void write(ConstBand band) override { maximum_.include(backend_.maximum(band)); }
  const Maximum& maximum() const { return maximum_; }

 private:
  Backend& backend_;
  Maximum maximum_;
};

/// The largest colour sample in the output of the steps before a Stretch.
using MeasureMaximum = std::function<std::optional<double>(const Graph& prefix, const Stretch& stretch)>;

/// The chain with every Stretch replaced by the scaling that its measured maximum calls for. Each costs one
/// pass over the input, and no memory for an intermediate image.
Graph resolve_stretches(Graph chain, const MeasureMaximum& measure);

/// The same for an image in memory.
Graph resolve_stretches(Graph chain, Backend& backend, ConstBand image);

bool has_stretch(const Graph& chain);

}  // namespace imgfilt
