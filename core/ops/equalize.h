#pragma once

#include <memory>

#include "core/ops/operation.h"

namespace imgfilt {

/// The second half of CLAHE, on one channel. Each tile has a table of levels, and each sample blends the
/// tables of the four tiles whose centres surround it.
struct Equalize {
  /// The two tiles around a position on one axis, and the weight of the second tile.
  struct Between {
    int first;
    int second;
    float share;
  };

  struct Grid {
    int tiles = 1;  // on each axis
    Size tile;

    constexpr Between between(int place, int side) const {
      const float in_tiles = static_cast<float>(place) * (1 / static_cast<float>(side)) - 0.5F;
      const auto first = static_cast<int>(std::floor(in_tiles));
      return {first < 0 ? 0 : first, first + 1 < tiles ? first + 1 : tiles - 1,
              in_tiles - static_cast<float>(first)};
    }

    template <class Sample>
    constexpr Sample blend(const std::uint16_t* tables, int x, int y, Sample level) const {
      return blend(tables, {0, tiles}, 0, x, y, level);
    }
    /// The same with only the tables of the tiles in `columns`, from the row `top` on.
    template <class Sample>
    constexpr Sample blend(const std::uint16_t* tables, Span columns, int top, int x, int y,
                           Sample level) const {
      const Between across = between(x, tile.width);
      const Between down = between(y, tile.height);
      const auto along = [&](int row) {
        const auto entry = [&](int column) -> float {
          const int table = (row - top) * columns.size() + column - columns.begin;
          return tables[(static_cast<std::size_t>(table) << 8 * sizeof(Sample)) + level];
        };
        return entry(across.first) * (1 - across.share) + entry(across.second) * across.share;
      };
      return to_sample<Sample>(along(down.first) * (1 - down.share) + along(down.second) * down.share);
    }
  };

  Grid grid;
  double limit = 0;  // caps a level's count, as a multiple of the mean count; 0 for no cap
  /// One table for each tile in reading order, with an entry a level. A last spare entry allows 32-bit loads.
  std::shared_ptr<const std::vector<std::uint16_t>> tables;

  static constexpr bool kNeedsPosition = true;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>&& std::is_integral_v<In>;
  static Halo halo() { return {}; }

  Description describe() const {
    return {"equalise in {0}x{0} tiles of {1}x{2} pixels, clip limit {3}",
            numbers(grid.tiles, grid.tile.width, grid.tile.height, limit)};
  }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    return grid.blend(tables->data(), v.x, v.y, v());
  }
};

}  // namespace imgfilt
