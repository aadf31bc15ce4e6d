#include "core/io/tiled_frame.h"

#include <bit>
#include <cmath>

#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

/// The side of a square that a core's cache holds twice. It is also the width of a temporary file's panels.
int side_for(const Shape& shape) {
  constexpr std::size_t kTileBytes = 256 << 10;
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::sqrt(kTileBytes / shape.format.pixel_bytes()))));
}

}  // namespace

TileRecipe tiles_of_turn(Orientation orientation, const Shape& stored) {
  const int side = side_for(stored);
  // Unless rows become columns, long runs are faster than squares.
  const Size tile = orientation.transposes ? Size{side, side} : Size{4 * side, divide_up(side, 4)};
  return {stored.with(orientation.turned(stored.size())), tile,
          Image::bytes_for(stored.with(tile), tile.height),
          [=](Region made) { return orientation.source_of(made, stored.size()); },
          [=](ConstBand source, Region /*from*/, Band target, Region /*made*/) {
            turn_pixels(orientation, source, target);
          }};
}

std::unique_ptr<Store> store_for_tiles(const Shape& shape, MemoryLease& memory, bool spills) {
  // The way through a file would make a photograph take half as long again.
  constexpr std::uint64_t kLargestInMemory = 256 << 20;
  if (spills && Image::bytes_for(shape, shape.height) > std::min(kLargestInMemory, memory.spare() / 4))
    return file_store(shape, side_for(shape) / 2);
  memory.take(Image::bytes_for(shape, shape.height), "keeping an image that is to be turned");
  return std::make_unique<MemoryStore>(Image(shape));
}

TiledFrame::TiledFrame(std::shared_ptr<const Frame> source, TileRecipe recipe, MemoryLease& memory)
    : source_(std::move(source)), recipe_(std::move(recipe)) {
  if (source_->in_memory.data == nullptr)
    memory.take(recipe_.source_bytes * static_cast<std::size_t>(available_threads()),
                "a tile for each thread");
}

int TiledFrame::skip_to(Region wanted) {
  columns_ = wanted.columns.hull(columns_.value_or(wanted.columns));
  return wanted.rows.begin;
}

int TiledFrame::band_rows() const {
  constexpr int kEnoughInMemory = 64;
  return source_->in_memory.data != nullptr ? std::min(recipe_.tile.height, kEnoughInMemory)
                                            : recipe_.tile.height;
}

void TiledFrame::read(Band band) {
  const Region all{columns_.value_or(Span{0, band.shape.width}), band.rows};
  const auto [width, height] = recipe_.tile;
  const int across = divide_up(all.columns.size(), width);
  for_each_in_parallel(
      across * divide_up(all.rows.size(), height), [&, width = width, height = height](int tile) {
        const Region made = all.within({Span{0, width}.moved(all.columns.begin + tile % across * width),
                                        Span{0, height}.moved(all.rows.begin + tile / across * height)});
        const Region from = recipe_.source_of(made);
        const Band target = band.part(made.rows).only(made.columns);
        if (const ConstBand whole = source_->in_memory; whole.data != nullptr)
          return recipe_.make(whole.part(from.rows).only(from.columns), from, target, made);
        Image room({from.columns.size(), source_->shape().height, source_->shape().format}, from.rows.size());
        dynamic_cast<const Store&>(*source_).read_region(from.columns.begin, room.as_rows(from.rows));
        recipe_.make(room.as_rows(from.rows), from, target, made);
      });
}

}  // namespace imgfilt
