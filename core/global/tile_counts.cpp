// The tiles, the clipping and the tables are those of OpenCV's CLAHE on 8 bits. Tiles that pass the image's
// right or lower edge are filled by `reflect101`.

#include "core/global/tile_counts.h"

#include <numeric>
#include <span>

#include "core/base/border.h"
#include "core/base/peers.h"
#include "core/base/thread_pool.h"
#include "core/global/sample_counts.h"

namespace imgfilt {

TileCounts::TileCounts(const Equalize& op, SampleType type, MemoryLease& memory)
    : op_(op), levels_(std::size_t{1} << 8 * size_of(type)), memory_(&memory) {
  const std::size_t entries = levels_ * static_cast<std::size_t>(op.grid.tiles * op.grid.tiles);
  memory.take(entries * sizeof(std::uint16_t), "clahe has a table for each tile, which");
  memory_.take(entries * sizeof(std::uint64_t), "clahe has a histogram for each tile, which");
  if (!memory.is_rehearsal()) counts_.resize(entries);
}

void TileCounts::count(ConstBand rows, int tile_row, int tile_column) {
  std::uint64_t* counts =
      &counts_[levels_ * static_cast<std::size_t>(tile_row * op_.grid.tiles + tile_column)];
  const Span columns = Span{0, op_.grid.tile.width}.moved(tile_column * op_.grid.tile.width);
  const Span inside = columns.within({0, rows.shape.width});
  const int channels = rows.shape.format.channels();
  const bool is_plain_bytes = rows.shape.format == PixelFormat{SampleType::u8, Color::gray};
  if (is_plain_bytes && !inside.empty()) count_bytes(rows, inside, 1, counts);
  const auto count_rest = [&]<class Sample>(Sample) {
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto count_at = [&, row = rows.row<Sample>(y)](int x) {
        channels == 1 ? ++counts[row[x]] : counts[row[2 * x]] += row[2 * x + 1] > 0 ? 1 : 0;
      };
      for (int x = inside.begin; !is_plain_bytes && x < inside.end; ++x) count_at(x);
      for (int x = std::max(columns.begin, inside.end); x < columns.end; ++x)
        count_at(map_border(Border::reflect101, x, rows.shape.width));
    }
  };
  rows.shape.format.type == SampleType::u8 ? count_rest(std::uint8_t{}) : count_rest(std::uint16_t{});
}

void TileCounts::write(ConstBand rows, const Block& /*block*/) {
  const int height = op_.grid.tile.height;
  for_each_in_parallel(op_.grid.tiles, [&](int column) {
    for (int row = rows.rows.begin / height; row * height < rows.rows.end; ++row)
      count(rows.part(Span{0, height}.moved(row * height).within(rows.rows)), row, column);
    for (int y = rows.shape.height; y < height * op_.grid.tiles; ++y) {
      const Span from = Span{0, 1}.moved(map_border(Border::reflect101, y, rows.shape.height));
      if (rows.rows.contains(from)) count(rows.part(from), y / height, column);
    }
  });
}

void TileCounts::pool(Peers& peers) {
  peers.pool(counts_, [](auto& all, const auto& other) {
    std::ranges::transform(all, other, all.begin(), std::plus());
  });
}

void TileCounts::settle_counts() {
  for (std::size_t first = 0; first < counts_.size(); first += levels_) {
    const std::span<std::uint64_t> counts(&counts_[first], levels_);
    if (nodata_) counts[static_cast<std::size_t>(*nodata_)] = 0;
    // Neighbouring tiles blend with the table of a tile that has nothing to count, so that table must be the
    // identity.
    if (std::ranges::all_of(counts, std::logical_not())) std::ranges::fill(counts, 1);
  }
}

std::vector<std::uint16_t> TileCounts::tables() {
  settle_counts();
  constexpr std::size_t kBins = 256;
  const std::size_t per_bin = levels_ / kBins;
  std::vector<std::uint16_t> tables(counts_.size() + 1);
  for_each_in_parallel(static_cast<int>(counts_.size() / levels_), [&](int tile) {
    const std::size_t first = levels_ * static_cast<std::size_t>(tile);
    // The limit applies to 256 bins whatever the type, so that 16 bits give the same picture as 8.
    std::array<std::uint64_t, kBins> bins{};
    for (std::size_t level = 0; level < levels_; ++level) bins[level / per_bin] += counts_[first + level];
    const auto area = static_cast<double>(std::reduce(bins.begin(), bins.end()));
    const auto limit =
        static_cast<std::uint64_t>(op_.limit > 0 ? std::max(op_.limit * area / kBins, 1.0) : area);
    const float to_level = static_cast<float>(levels_ - 1) / static_cast<float>(area);
    std::uint64_t excess = 0;
    for (const std::uint64_t count : bins) excess += count - std::min(count, limit);
    // Every bin gets an equal share of the excess, and the rest goes to bins at even steps.
    const std::uint64_t share = excess / kBins;
    std::uint64_t rest = excess % kBins;
    const std::size_t step = kBins / std::max<std::size_t>(rest, 1);
    std::uint64_t sum = 0;
    for (std::size_t bin = 0, next = 0; bin < kBins; ++bin) {
      std::uint64_t rise = std::min(bins[bin], limit) + share;
      if (bin == next && rest > 0) ++rise, --rest, next += step;
      // Within a bin the table rises as the bin's own samples do, or evenly if it has none.
      std::uint64_t below = 0;
      for (std::size_t level = first + bin * per_bin; level < first + (bin + 1) * per_bin; ++level) {
        below += bins[bin] > 0 ? counts_[level] : 1;
        const double part =
            static_cast<double>(below) / static_cast<double>(bins[bin] > 0 ? bins[bin] : per_bin);
        tables[level] = static_cast<std::uint16_t>(std::rint(
            static_cast<float>(static_cast<double>(sum) + static_cast<double>(rise) * part) * to_level));
      }
      sum += rise;
    }
  });
  return tables;
}

}  // namespace imgfilt
