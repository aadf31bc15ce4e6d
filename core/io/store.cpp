#include "core/io/store.h"

#include <climits>

#include "core/io/descriptor.h"

namespace imgfilt {
namespace {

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
    const int channels = band.shape.format.channels();
    with_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
      constexpr std::ptrdiff_t kSize = sizeof(Sample);
      const bool is_dense =
          strides_.pixel == channels * kSize && (channels == 1 || strides_.channel == kSize);
      for (int y = band.rows.begin; y < band.rows.end; ++y) {
        std::byte* const row = first_ + y * strides_.row + left * strides_.pixel;
        if (is_dense) copy(row, band.row(y), band.shape.row_bytes());
        for (int c = 0; !is_dense && c < channels; ++c) {
          for (int x = 0; x < band.shape.width; ++x)
            copy(row + x * strides_.pixel + c * strides_.channel, band.row(y) + (x * channels + c) * kSize,
                 sizeof(Sample));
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

std::unique_ptr<Store> file_store(const Shape& shape) { return std::make_unique<FileStore>(shape); }

}  // namespace imgfilt
