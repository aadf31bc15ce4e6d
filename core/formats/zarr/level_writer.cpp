#include "core/formats/zarr/level_writer.h"

#include <atomic>
#include <filesystem>

#include "core/base/thread_pool.h"
#include "core/formats/bytes.h"

namespace imgfilt {

bool LevelWriter::ends_layer() const {
  return chunk_depth() == 1 || (position_.z + 1) % chunk_depth() == 0 ||
         position_.z + 1 == array_.shape.end()[-3];
}

void LevelWriter::begin_page(PagePosition position, const Shape& shape, Span rows) {
  if (layer_ != nullptr && ends_layer())
    free_layers_.push_back(std::move(layers_.extract({position_.time, position_.channel}).mapped()));
  position_ = position;
  rows_ = rows;
  layer_ = nullptr;
  if (rows.empty()) return;
  if (!std::exchange(has_room_for_chunks_, true))
    memory_.take(
        static_cast<std::size_t>(available_threads() * (shape.format.channels() + 2)) * array_.chunk_bytes(),
        "encoding its chunks");
  if (chunk_depth() == 1) return;
  std::unique_ptr<Store>& layer = layers_[{position.time, position.channel}];
  const Shape kept = shape.with(Size{shape.width, rows.size() * static_cast<int>(chunk_depth() - 1)});
  if (!layer && !free_layers_.empty() && free_layers_.back()->shape() == kept)
    layer = std::move(free_layers_.back()), free_layers_.pop_back();
  if (!layer && !is_small(kept, memory_.spare()))
    layer = file_store(kept, static_cast<int>(array_.chunk.back()));
  if (!layer) {
    memory_.take(Image::bytes_for(kept, kept.height), "keeping the slices of a chunk");
    layer = std::make_unique<MemoryStore>(Image(kept));
  }
  layer_ = layer.get();
}

void LevelWriter::add(ConstBand rows) const {
  if (!ends_layer()) {
    layer_->write_rows({layer_->shape(), kept_rows(rows.rows, position_.z % chunk_depth()), rows.data,
                        rows.stride, rows.is_borrowed});
    return;
  }
  const int columns = divide_up(rows.shape.width, static_cast<int>(array_.chunk.back()));
  std::atomic<int> next = 0;
  for_each_in_parallel(std::min(columns, available_threads()), [&](int /*thread*/) {
    ChunkBytes gathered;
    ChunkBytes packed;
    for (int column = next++; column < columns; column = next++) write_chunks(rows, column, gathered, packed);
  });
}

/// Writes a chunk for each channel of the pixels.
void LevelWriter::write_chunks(ConstBand rows, int column, ChunkBytes& gathered, ChunkBytes& packed) const {
  const auto width = static_cast<int>(array_.chunk.back());
  const std::int64_t height = array_.chunk.end()[-2];
  const std::size_t channels = rows.shape.format.channels();
  const ConstBand own = rows.only(Span{0, width}.moved(column * width).within({0, rows.shape.width}));
  const std::size_t stride = width * rows.shape.format.pixel_bytes();
  const std::int64_t last = position_.z % chunk_depth();
  // A chunk at an edge is stored whole, with zeros beyond the image.
  const bool is_full = own.shape.width == width && rows.rows.size() == height && last + 1 == chunk_depth();
  is_full ? gathered.resize(array_.chunk_bytes() * channels)
          : gathered.assign(array_.chunk_bytes() * channels, std::byte{});
  for (std::int64_t slice = 0; slice <= last; ++slice) {
    const Band target{own.shape, slice == last ? rows.rows : kept_rows(rows.rows, slice),
                      &gathered[slice * height * stride], stride};
    slice == last ? copy_rows(own, target) : layer_->read_region(column * width, target);
  }
  ChunkBytes plane(channels > 1 ? array_.chunk_bytes() : 0);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    with_sample_type(rows.shape.format.type, [&](auto number) {
      for (std::size_t at = 0; at < plane.size(); at += sizeof number)
        std::memcpy(&plane[at], &gathered[at * channels + channel * sizeof number], sizeof number);
    });
    std::span<const std::byte> bytes = channels > 1 ? plane : gathered;
    // A missing chunk is read as the fill value.
    if (array_.nodata.value_or(0) == 0 && bytes[0] == std::byte{} &&
        std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0)
      continue;
    if (blosc_.method != nullptr)
      bytes = encode_with_blosc(blosc_.method, blosc_.level, array_.type.bytes(), bytes, packed);
    ZarrIndex place;
    for (const std::string& name : array_.names) {
      place.push_back(name == "t"   ? position_.time
                      : name == "c" ? position_.channel + static_cast<std::int64_t>(channel)
                      : name == "z" ? position_.z / chunk_depth()
                      : name == "y" ? rows.rows.begin / height
                                    : column);
    }
    folder_->write(
        fmt::format("{}/{}", std::filesystem::path(array_.folder).filename().string(), array_.key_of(place)),
        as_text(bytes.data(), bytes.size()));
  }
}

}  // namespace imgfilt
