#pragma once

#include <map>

#include "core/formats/codec.h"
#include "core/formats/zarr/array.h"
#include "core/io/store.h"

namespace imgfilt {

/// How the chunks of an output are compressed.
struct BloscSettings {
  const char* method;  // null for not at all
  int level;
};

/// Where a page lies along the axes t, c and z.
struct PagePosition {
  std::int64_t time = 0;
  std::int64_t channel = 0;
  std::int64_t z = 0;
};

/// Makes the chunks of one array from the rows of its pages. It keeps the slices of a layer of chunks until
/// the last one comes.
class LevelWriter {
 public:
  /// A rehearsal has no folder.
  LevelWriter(const ZarrArray& array, BloscSettings blosc, const StoreFolder* folder, MemoryLease& memory)
      : array_(array), blosc_(blosc), folder_(folder), memory_(memory) {}

  /// The page will have only these rows, which begin and end with chunks.
  void begin_page(PagePosition position, const Shape& shape, Span rows);
  /// Takes the rows of one row of chunks. Several threads may call it at once.
  void add(ConstBand rows) const;
  /// Whether the page is the last slice of its chunks, so that `add` writes them.
  bool ends_layer() const;

 private:
  std::int64_t chunk_depth() const {
    return array_.names.size() > 2 && array_.names.end()[-3] == "z" ? array_.chunk.end()[-3] : 1;
  }
  Span kept_rows(Span rows, std::int64_t slice) const {
    return rows.moved(static_cast<int>(slice) * rows_.size() - rows_.begin);
  }
  void write_chunks(ConstBand rows, int column, ChunkBytes& gathered, ChunkBytes& packed) const;

  const ZarrArray& array_;
  BloscSettings blosc_;
  const StoreFolder* folder_;
  MemoryLease& memory_;
  PagePosition position_;
  Span rows_;
  bool has_room_for_chunks_ = false;
  /// The earlier slices of each volume whose layer is not whole yet, one below the other.
  std::map<std::pair<std::int64_t, std::int64_t>, std::unique_ptr<Store>> layers_;
  std::vector<std::unique_ptr<Store>> free_layers_;
  Store* layer_ = nullptr;
};

}  // namespace imgfilt
