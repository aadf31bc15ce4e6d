#pragma once

#include "core/base/memory_budget.h"
#include "core/base/orientation.h"
#include "core/io/store.h"

namespace imgfilt {

/// How each tile of an image is made from a region of another.
struct TileRecipe {
  Shape shape;               // of the result
  Size tile;                 // the largest
  std::size_t source_bytes;  // the most that one tile reads
  std::function<Region(Region made)> source_of;
  /// Each band holds only the columns of its region. Several threads may call this at once.
  std::function<void(ConstBand source, Region from, Band target, Region made)> make;
};

TileRecipe tiles_of_turn(Orientation orientation, const Shape& stored);

/// Makes a store that suits reading by tiles: in memory if the image is small, and else in a temporary file
/// if `spills`.
std::unique_ptr<Store> store_for_tiles(const Shape& shape, MemoryLease& memory, bool spills = true);

/// An image whose rows are made, tile by tile, as they are read. Any rows can be read, as often as they are
/// wanted.
class TiledFrame final : public Frame {
 public:
  /// The source must be in memory, or else be a Store.
  TiledFrame(std::shared_ptr<const Frame> source, TileRecipe recipe, MemoryLease& memory);

  Shape shape() const override { return recipe_.shape; }
  void start_pass(bool /*is_last*/) override { columns_.reset(); }
  int skip_to(Region wanted) override;
  void read(Band band) override;
  int band_rows() const override;
  bool is_computed() const override { return true; }

 private:
  std::shared_ptr<const Frame> source_;
  TileRecipe recipe_;
  std::optional<Span> columns_;  // the only ones that the current pass uses, if it has said so
};

}  // namespace imgfilt
