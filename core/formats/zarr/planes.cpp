#include "core/formats/zarr/planes.h"

#include "core/base/thread_pool.h"
#include "core/io/store.h"

namespace imgfilt {

std::shared_ptr<LayerCache::Layer> LayerCache::layer_at(const ZarrIndex& place,
                                                        std::uint64_t most_in_memory) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = layers_.find(place); known != layers_.end()) return known->second;
  std::erase_if(layers_, [](const auto& entry) { return entry.second.use_count() == 1; });
  return layers_[place] = std::make_shared<Layer>(most_in_memory);
}

PlaneRows::PlaneRows(const ZarrArray& array, PlaneAxes axes, ZarrIndex plane, LayerCache& cache,
                     MemoryLease& memory)
    : array_(array),
      axes_(axes),
      plane_(std::move(plane)),
      strides_(plane_.size()),
      layer_place_(plane_.size()),
      cache_(cache) {
  std::int64_t stride = 1;
  for (std::size_t axis = plane_.size(); axis-- > 0; stride *= array.chunk[axis]) {
    strides_[axis] = stride;
    layer_place_[axis] = plane_[axis] / array.chunk[axis];
    shares_chunks_ = shares_chunks_ || (axis < axes.y && axis != axes.samples &&
                                        std::min(array.chunk[axis], array.shape[axis]) > 1);
  }
  const auto chunks_along = [&](std::size_t axis) {
    return static_cast<std::uint64_t>(divide_up(array.shape[axis], array.chunk[axis]));
  };
  const std::uint64_t count = chunks_along(axes.y + 1) * (shares_chunks_ ? chunks_along(axes.y) : 1) *
                              (axes.samples ? chunks_along(*axes.samples) : 1);
  const std::uint64_t threads = std::min<std::uint64_t>(count, available_threads());
  // More than a small image waits in a temporary file, which costs little more than fresh memory does.
  most_in_memory_ =
      count * array.chunk_bytes() <= small_bytes(memory.spare()) ? count * array.chunk_bytes() : 0;
  // Each thread has a chunk as it is stored, and as it is decoded.
  memory.take(most_in_memory_ + 2 * threads * array.chunk_bytes(), "decoding its chunks");
}

void PlaneRows::read(Band band, Span columns) {
  const std::int64_t height = array_.chunk[axes_.y];
  for (int top = band.rows.begin; top < band.rows.end;) {
    const auto end = static_cast<int>(std::min<std::int64_t>((top / height + 1) * height, band.rows.end));
    if (shares_chunks_ && !layer_) layer_ = cache_.layer_at(layer_place_, most_in_memory_);
    if (std::exchange(chunk_row_, top / height) != top / height && !shares_chunks_)
      layer_ = std::make_shared<LayerCache::Layer>(most_in_memory_);
    read_chunk_row(band.part({std::exchange(top, end), end}), columns);
  }
}

void PlaneRows::read_chunk_row(Band band, Span columns) {
  const std::int64_t width = array_.chunk[axes_.y + 1];
  const std::int64_t parts_of_pixel =
      axes_.samples ? divide_up(array_.shape[*axes_.samples], array_.chunk[*axes_.samples]) : 1;
  std::vector<std::pair<ZarrIndex, Spill::Kept<std::byte>*>> wanted;
  std::vector<std::size_t> missing;
  const std::scoped_lock lock(layer_->mutex);
  ZarrIndex place = layer_place_;
  place[axes_.y] = chunk_row_;
  for (std::int64_t& x = place[axes_.y + 1] = columns.begin / width; x * width < columns.end; ++x) {
    for (std::int64_t part = 0; part < parts_of_pixel; ++part) {
      if (axes_.samples) place[*axes_.samples] = part;
      const auto [chunk, is_new] = layer_->chunks.try_emplace(place);
      if (is_new) missing.push_back(wanted.size());
      wanted.emplace_back(place, &chunk->second);
    }
  }
  try {
    for_each_in_parallel(static_cast<int>(missing.size()), [&](int index) {
      const auto& [own, kept] = wanted[missing[index]];
      *kept = layer_->spill.keep(array_.read_chunk(own));
    });
  } catch (...) {
    layer_->chunks.clear();  // the unread ones would pass for empty
    throw;
  }
  ChunkBytes room;
  for (const auto& [own, kept] : wanted) copy_from_chunk(own, *kept, band, columns, room);
}

void PlaneRows::copy_from_chunk(const ZarrIndex& place, const Spill::Kept<std::byte>& chunk, Band band,
                                Span columns, ChunkBytes& room) const {
  const auto span_along = [&](std::size_t axis) {
    return Span{static_cast<int>(place[axis] * array_.chunk[axis]),
                static_cast<int>(std::min((place[axis] + 1) * array_.chunk[axis], array_.shape[axis]))};
  };
  const std::size_t size = array_.type.bytes();
  const int channels = band.shape.format.channels();
  const Span own = span_along(axes_.y + 1).within(columns);
  const Span samples = axes_.samples ? span_along(*axes_.samples) : Span{0, 1};
  const std::int64_t row_step = strides_[axes_.y];
  const std::int64_t step = chunk.count == 0 ? 0 : strides_[axes_.y + 1];
  ZarrIndex first = plane_;
  std::tie(first[axes_.y], first[axes_.y + 1]) = std::pair(band.rows.begin, own.begin);
  for (int sample = samples.begin; sample < samples.end; ++sample) {
    if (axes_.samples) first[*axes_.samples] = sample;
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < first.size(); ++axis)
      offset += first[axis] % array_.chunk[axis] * strides_[axis];
    const std::int64_t count = (band.rows.size() - 1) * row_step + (own.size() - 1) * step + 1;
    const std::byte* from =
        chunk.count == 0 ? array_.fill.data() : layer_->spill.view(chunk, offset * size, count * size, room);
    with_sample_type(band.shape.format.type, [&]<class Number>(Number) {
      for (int y = 0; y < band.rows.size(); ++y) {
        const std::byte* row = from + (chunk.count == 0 ? 0 : y * row_step * size);
        Number* to = band.row<Number>(band.rows.begin + y) + own.begin * channels + sample;
        if (step == 1 && channels == 1) {
          std::memcpy(to, row, own.size() * size);
        } else {
          for (int x = 0; x < own.size(); ++x)
            std::memcpy(to + x * channels, row + x * step * sizeof(Number), sizeof(Number));
        }
      }
    });
  }
}

}  // namespace imgfilt
