#include "core/io/store.h"

#include <climits>

#include "core/io/descriptor.h"

namespace imgfilt {
namespace {

bool has_dense_rows(const Shape& shape, const Strides& strides) {
  const auto size = static_cast<std::ptrdiff_t>(size_of(shape.format.type));
  const int channels = shape.format.channels();
  return (shape.width == 1 || strides.pixel == channels * size) &&
         (channels == 1 || strides.channel == size) && !strides.is_bgr;
}

class ArrayStore final : public Store {
 public:
  ArrayStore(const Shape& shape, void* first, Strides strides)
      : Store(shape), first_(static_cast<std::byte*>(first)), strides_(strides) {}

  void read_region(int left, Band target) const override {
    for_each_piece(left, target, [](auto* own, auto* other, auto bytes) { std::memcpy(other, own, bytes); });
  }
  void write_rows(ConstBand rows) override {
    for_each_piece(0, rows, [](auto* own, auto* other, auto bytes) { std::memcpy(own, other, bytes); });
  }

 private:
  /// Calls `copy(in the array, in the band, bytes)` for each row if its samples are adjacent, else for each
  /// sample.
  template <class Byte, class Copy>
  void for_each_piece(int left, BasicBand<Byte> band, const Copy& copy) const {
    const Strides strides = strides_;
    std::byte* const corner = first_ + left * strides.pixel;
    if (has_dense_rows(shape(), strides)) {
      for (int y = band.rows.begin; y < band.rows.end; ++y)
        copy(corner + y * strides.row, band.row(y), band.shape.row_bytes());
      return;
    }
    // In a transposed array, the next row lies in the same cache lines. Narrow tiles keep those in the cache.
    const int tile = std::abs(strides.row) < std::abs(strides.pixel) ? 64 : band.shape.width;
    const int channels = band.shape.format.channels();
    with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      for (int x = 0; x < band.shape.width; x += tile) {
        const int count = std::min(tile, band.shape.width - x);
        for (int y = band.rows.begin; y < band.rows.end; ++y) {
          for (int c = 0; c < channels; ++c) {
            std::byte* const own = corner + y * strides.row + x * strides.pixel +
                                   (strides.is_bgr && c < 3 ? 2 - c : c) * strides.channel;
            auto* const other = band.template row<Sample>(y) + x * channels + c;
            const std::ptrdiff_t own_step = strides.pixel;
            const std::ptrdiff_t step = channels;
            for (std::ptrdiff_t i = 0; i < count; ++i)
              copy(own + i * own_step, other + i * step, sizeof(Sample));
          }
        }
      }
    });
  }

  std::byte* first_;
  Strides strides_;
};

class FileStore final : public Store {
 public:
  using Store::Store;

  void read_region(int left, Band target) const override {
    if (target.shape.width == shape().width) return transfer(preadv, 0, target);
    for (int y = target.rows.begin; y < target.rows.end; ++y) transfer(preadv, left, target.part({y, y + 1}));
  }
  void write_rows(ConstBand rows) override { transfer(pwritev, 0, rows); }

 private:
  /// Reads or writes pixels that follow one another in the file.
  void transfer(ssize_t (*call)(int, const iovec*, int, off_t), int left, ConstBand band) const {
    std::vector<iovec> all = pieces_of(band);
    off_t offset =
        (off_t{band.rows.begin} * shape().width + left) * static_cast<off_t>(shape().format.pixel_bytes());
    for (std::span<iovec> pieces = all; !pieces.empty();) {
      const auto count = static_cast<int>(std::min<std::size_t>(pieces.size(), IOV_MAX));
      const ssize_t done = call(file_.get(), pieces.data(), count, offset);
      if (done <= 0) throw_system_error("cannot keep an intermediate image in a temporary file (TMPDIR)");
      offset += done;
      pieces = after(pieces, static_cast<std::size_t>(done));
    }
  }

  Descriptor file_ = open_scratch_file();
};

}  // namespace

int Store::skip_to(Region wanted) {
  // One pass may read a store as several sources, as where a border repeats a volume's last slice.
  columns_ = wanted.columns.hull(columns_.value_or(wanted.columns));
  return wanted.rows.begin;
}

void Store::read(Band band) {
  const Span columns = columns_.value_or(Span{0, shape_.width});
  band.data += static_cast<std::size_t>(columns.begin) * shape_.format.pixel_bytes();
  band.shape.width = columns.size();
  read_region(columns.begin, band);
}

void MemoryStore::read_region(int left, Band target) const {
  ConstBand source = image.band();
  source.data += static_cast<std::size_t>(left) * shape().format.pixel_bytes();
  copy_rows(source, target);
}

std::unique_ptr<Store> array_store(const Shape& shape, void* first, Strides strides) {
  return std::make_unique<ArrayStore>(shape, first, strides);
}

Band borrow_rows(const Shape& shape, void* first, Strides strides) {
  const auto row_bytes = static_cast<std::ptrdiff_t>(shape.row_bytes());
  const std::ptrdiff_t stride = shape.height == 1 ? row_bytes : strides.row;
  const auto addresses = reinterpret_cast<std::uintptr_t>(first) | static_cast<std::uintptr_t>(stride);
  if (!has_dense_rows(shape, strides) || stride < row_bytes || addresses % size_of(shape.format.type) != 0)
    return {};
  return {shape, {0, shape.height}, static_cast<std::byte*>(first), static_cast<std::size_t>(stride), true};
}

std::unique_ptr<Store> file_store(const Shape& shape) { return std::make_unique<FileStore>(shape); }

}  // namespace imgfilt
