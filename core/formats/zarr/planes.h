#pragma once

#include <map>
#include <mutex>

#include "core/formats/zarr/array.h"
#include "core/io/spill.h"

namespace imgfilt {

// The rows of one plane of an array. A chunk may hold several slices, so the chunks of one *layer*, which lie
// side by side, are kept until the next is needed.

/// Which of an array's axes make a page.
struct PlaneAxes {
  std::size_t y;                       // x follows it
  std::optional<std::size_t> samples;  // the channels of a pixel
};

/// The decoded chunks that the pages of one array share.
class LayerCache {
 public:
  struct Layer {
    explicit Layer(std::uint64_t most_in_memory) : spill(memory, most_in_memory) {}

    std::mutex mutex;
    // A layer outlasts any one page, so each page's reader counts its memory instead.
    MemoryBudget uncounted{UINT64_MAX};
    MemoryLease memory{uncounted};
    Spill spill;
    std::map<ZarrIndex, Spill::Kept<std::byte>> chunks;
  };

  /// A new layer displaces those that no open page reads. The channels that an expression joins are open
  /// together, and so keep theirs.
  std::shared_ptr<Layer> layer_at(const ZarrIndex& place, std::uint64_t most_in_memory);

 private:
  std::mutex mutex_;
  std::map<ZarrIndex, std::shared_ptr<Layer>> layers_;
};

class PlaneRows {
 public:
  /// `plane` is the index of the page's first number.
  PlaneRows(const ZarrArray& array, PlaneAxes axes, ZarrIndex plane, LayerCache& cache, MemoryLease& memory);

  /// Fills these columns of the band with the stored numbers, and reads no other chunks.
  void read(Band band, Span columns);

 private:
  void read_chunk_row(Band band, Span columns);
  void copy_from_chunk(const ZarrIndex& place, const Spill::Kept<std::byte>& chunk, Band band, Span columns,
                       ChunkBytes& room) const;

  const ZarrArray& array_;
  PlaneAxes axes_;
  ZarrIndex plane_;
  ZarrIndex strides_;  // within a chunk, in numbers
  ZarrIndex layer_place_;
  LayerCache& cache_;
  bool shares_chunks_ = false;  // with other pages
  std::uint64_t most_in_memory_ = 0;
  std::shared_ptr<LayerCache::Layer> layer_;
  std::int64_t chunk_row_ = -1;  // that was read last
};

}  // namespace imgfilt
