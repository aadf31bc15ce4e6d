#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/io/descriptor.h"

namespace imgfilt {

/// 64 x 64 pixels, a bit each. Bit 0 of a row is its leftmost pixel.
struct EdgeTile {
  static constexpr int kSide = 64;
  using Bits = std::array<std::uint64_t, kSide>;

  Bits candidates;
  Bits edges;  // the candidates that are strong, or known to be joined to a strong one

  /// Follows the edges as far as they go within this tile.
  void flood();
};

/// One channel's tiles, in reading order. Tiles that do not fit in memory are kept in a temporary file.
class EdgeTiles {
 public:
  EdgeTiles(int width, int height, MemoryLease& memory);

  int across() const { return across_; }
  /// If all tiles are in memory, several threads may use different tiles at once.
  bool are_all_in_memory() const { return !file_; }
  /// The reference is valid until the next call. A tile's content is undefined until it is first written.
  EdgeTile& at(int column, int row);
  /// Propagates the edges from tile to tile. `flood` must have been called on every tile.
  void trace();

 private:
  void spread_from(int index, std::vector<int>& changed, std::vector<bool>& is_listed);

  int across_;
  int down_;
  std::unique_ptr<EdgeTile[]> slots_;
  std::vector<int> held_;  // which tile is in each slot, or -1; tile i can only be in slot i % size
  Descriptor file_;
};

}  // namespace imgfilt
