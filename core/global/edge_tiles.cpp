#include "core/global/edge_tiles.h"

#include <unistd.h>

namespace imgfilt {
namespace {

constexpr std::size_t kLastRow = EdgeTile::kSide - 1;

std::uint64_t dilated(std::uint64_t bits) { return bits | bits << 1 | bits >> 1; }

/// Turns the row's candidates among `touched` into edges, and returns whether any edge is new.
bool promote(EdgeTile& tile, std::size_t row, std::uint64_t touched) {
  const std::uint64_t fresh = touched & tile.candidates[row] & ~tile.edges[row];
  tile.edges[row] |= fresh;
  return fresh != 0;
}

}  // namespace

void EdgeTile::flood() {
  std::uint64_t open = 0;  // a bit for each row that has candidates left
  for (std::size_t row = 0; row <= kLastRow; ++row)
    open |= std::uint64_t{candidates[row] != edges[row]} << row;
  for (std::uint64_t waiting = open; waiting != 0;) {
    const auto row = static_cast<std::size_t>(std::countr_zero(waiting));
    const std::uint64_t own = std::uint64_t{1} << row;
    const std::uint64_t near =
        edges[row - (row > 0 ? 1 : 0)] | edges[row] | edges[std::min(row + 1, kLastRow)];
    if (promote(*this, row, dilated(near))) {
      while (promote(*this, row, dilated(edges[row]))) {
      }
      waiting |= dilated(own) & open;
    }
    waiting &= ~own;
  }
}

EdgeTiles::EdgeTiles(int width, int height, MemoryLease& memory)
    : across_(divide_up(width, EdgeTile::kSide)), down_(divide_up(height, EdgeTile::kSide)) {
  constexpr std::uint64_t kMostInMemory = (64 << 20) / sizeof(EdgeTile);
  const std::uint64_t tiles = static_cast<std::uint64_t>(across_) * static_cast<std::uint64_t>(down_);
  const std::uint64_t slots =
      std::min({tiles, kMostInMemory, std::max<std::uint64_t>(memory.spare() / 4 / sizeof(EdgeTile), 16)});
  // Besides the slots, `trace` needs a list entry and a flag for every tile.
  memory.take(slots * (sizeof(EdgeTile) + sizeof(int)) + tiles * (sizeof(int) + 1), "tracing its edges");
  slots_ = std::make_unique_for_overwrite<EdgeTile[]>(slots);
  if (slots == tiles) return;
  held_.assign(slots, -1);
  file_ = open_scratch_file();
}

EdgeTile& EdgeTiles::at(int column, int row) {
  const int index = row * across_ + column;
  if (are_all_in_memory()) return slots_[static_cast<std::size_t>(index)];
  const std::size_t slot = static_cast<std::size_t>(index) % held_.size();
  if (const int old = std::exchange(held_[slot], index); old != index) {
    constexpr off_t kBytes = sizeof(EdgeTile);
    // A tile that was never written lies past the file's end, or in a hole.
    if ((old >= 0 && pwrite(file_.get(), &slots_[slot], kBytes, old * kBytes) != kBytes) ||
        pread(file_.get(), &slots_[slot], kBytes, index * kBytes) < 0)
      throw_system_error("cannot keep its edges in a temporary file (TMPDIR)");
  }
  return slots_[slot];
}

void EdgeTiles::spread_from(int index, std::vector<int>& changed, std::vector<bool>& is_listed) {
  const int column = index % across_;
  const int row = index / across_;
  const EdgeTile::Bits edges = at(column, row).edges;
  std::uint64_t columns_with_edges = 0;
  for (const std::uint64_t bits : edges) columns_with_edges |= bits;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      // The pixels of the neighbour's row that a row of this tile touches.
      const auto touched = [dx](std::uint64_t bits) {
        return dx == 0 ? dilated(bits) : dx < 0 ? bits << 63 : bits >> 63;
      };
      const std::uint64_t facing = touched(dy == 0 ? columns_with_edges : edges[dy < 0 ? 0 : kLastRow]);
      const bool exists = Span{0, across_}.contains({column + dx, column + dx + 1}) &&
                          Span{0, down_}.contains({row + dy, row + dy + 1});
      if ((dx == 0 && dy == 0) || facing == 0 || !exists) continue;
      EdgeTile& other = at(column + dx, row + dy);
      bool grew = dy != 0 && promote(other, dy < 0 ? kLastRow : 0, facing);
      for (std::size_t y = 0; dy == 0 && y <= kLastRow; ++y)
        grew |= promote(other, y,
                        touched(edges[y - (y > 0 ? 1 : 0)] | edges[y] | edges[std::min(y + 1, kLastRow)]));
      if (!grew) continue;
      other.flood();
      const int place = index + dy * across_ + dx;
      if (!is_listed.begin()[place]) changed.push_back(place);
      is_listed.begin()[place] = true;
    }
  }
}

void EdgeTiles::trace() {
  // Tiles that the outer loop has not reached yet count as listed, because it will visit them anyway.
  std::vector<bool> is_listed(static_cast<std::size_t>(across_) * static_cast<std::size_t>(down_), true);
  std::vector<int> changed;
  changed.reserve(is_listed.size());
  for (int first = 0; first < across_ * down_; ++first) {
    for (changed.push_back(first); !changed.empty();) {
      const int index = changed.back();
      changed.pop_back();
      is_listed.begin()[index] = false;
      spread_from(index, changed, is_listed);
    }
  }
}

}  // namespace imgfilt
