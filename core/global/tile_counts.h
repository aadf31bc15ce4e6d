#pragma once

#include "core/base/memory_budget.h"
#include "core/base/rows.h"
#include "core/ops/equalize.h"

namespace imgfilt {

/// The first half of CLAHE: takes a frame, and makes a histogram of each tile. The frame is grey,
/// and if it has alpha, its transparent pixels are not counted.
class TileCounts final : public FrameSink {
 public:
  /// The memory for the tables stays taken when this object is gone.
  TileCounts(const Equalize& op, SampleType type, MemoryLease& memory);

  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> nodata) override {
    nodata_ = nodata;
    return {};
  }
  void pool(Peers& peers) override;
  void write(ConstBand rows, const Block& block) override;

  /// The lookup tables, in the layout of `Equalize::tables`.
  std::vector<std::uint16_t> tables();

 private:
  void settle_counts();
  void count(ConstBand rows, int tile_row, int tile_column);

  const Equalize& op_;
  std::size_t levels_;
  std::optional<float> nodata_;
  MemoryLease memory_;
  std::vector<std::uint64_t> counts_;
};

}  // namespace imgfilt
