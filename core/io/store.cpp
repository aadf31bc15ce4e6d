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
  FileStore(const Shape& shape, int panel_width)
      : Store(shape), panel_width_(panel_width > 0 ? panel_width : shape.width) {}

  void read_region(int left, Band target) const override { transfer(preadv, left, target); }
  void write_rows(ConstBand rows) override { transfer(pwritev, 0, rows); }
  /// Each panel takes a call of its own, so there should be many rows for it.
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> /*nodata*/) override {
    return {band_rows()};
  }
  int band_rows() const override { return panel_width_ < shape().width ? 64 : 1; }

 private:
  /// Reads or writes the band's pixels, with one call for each panel. What a region leaves out between two of
  /// a panel's rows is read and dropped.
  void transfer(ssize_t (*call)(int, const iovec*, int, off_t), int left, ConstBand band) const {
    const Span wanted = Span{0, band.shape.width}.moved(left);
    const auto pixel_bytes = static_cast<off_t>(shape().format.pixel_bytes());
    std::string dropped;
    std::vector<iovec> all;
    for (int first = left - left % panel_width_; first < wanted.end; first += panel_width_) {
      const Span panel = Span{0, panel_width_}.moved(first).within({0, shape().width});
      const Span columns = panel.within(wanted);
      dropped.resize(static_cast<std::size_t>((panel.size() - columns.size()) * pixel_bytes));
      all.clear();
      const ConstBand part = band.only(columns.moved(-left));
      if (dropped.empty()) all = pieces_of(part);
      for (int y = band.rows.begin; y < band.rows.end && !dropped.empty(); ++y) {
        if (!all.empty()) all.push_back({dropped.data(), dropped.size()});
        all.push_back({const_cast<std::byte*>(part.row(y)), part.shape.row_bytes()});
      }
      off_t offset =
          (off_t{first} * shape().height + off_t{band.rows.begin} * panel.size() + columns.begin - first) *
          pixel_bytes;
      for (std::span<iovec> pieces = all; !pieces.empty();) {
        const auto count = static_cast<int>(std::min<std::size_t>(pieces.size(), IOV_MAX));
        const ssize_t done = call(file_.get(), pieces.data(), count, offset);
        if (done <= 0) throw_system_error("cannot keep an intermediate image in a temporary file (TMPDIR)");
        offset += done;
        pieces = after(pieces, static_cast<std::size_t>(done));
      }
    }
  }

  int panel_width_;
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
  read_region(columns.begin, band.only(columns));
}

void MemoryStore::read_region(int left, Band target) const {
  copy_rows(image.band().only(Span{0, target.shape.width}.moved(left)), target);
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

std::unique_ptr<Store> file_store(const Shape& shape, int panel_width) {
  return std::make_unique<FileStore>(shape, panel_width);
}

}  // namespace imgfilt
