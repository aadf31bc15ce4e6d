#pragma once

#include "core/base/rows.h"

namespace imgfilt {

/// Holds a whole image, of which any region can be read. Several threads may read at once, or write different
/// rows at once. A store also serves as the source or the sink of a pass.
class Store : public Frame, public FrameSink {
 public:
  explicit Store(const Shape& shape) : shape_(shape) {}

  /// Fills `target` from the region that has the target's rows and width, and starts at the column `left`.
  virtual void read_region(int left, Band target) const = 0;
  virtual void write_rows(ConstBand rows) = 0;

  Shape shape() const final { return shape_; }
  void start_pass(bool /*is_last*/) final { columns_.reset(); }
  int skip_to(Region wanted) final;
  void read(Band band) final;
  void write(ConstBand rows, const Block& /*block*/) final { write_rows(rows); }

 private:
  Shape shape_;
  std::optional<Span> columns_;  // the only ones that the current pass uses, if it has said so
};

/// Owns its pixels, which a backend reads and writes where they are.
class MemoryStore final : public Store {
 public:
  explicit MemoryStore(Image own) : Store(own.shape()), image(std::move(own)) { in_memory = image.band(); }

  void read_region(int left, Band target) const override;
  void write_rows(ConstBand rows) override { copy_rows(rows, image.band().part(rows.rows)); }
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> /*nodata*/) override {
    return {.in_memory = image.band()};
  }

  Image image;
};

/// The distances in bytes from a sample to the same one in the next row, the next pixel and the next channel.
struct Strides {
  std::ptrdiff_t row = 0;
  std::ptrdiff_t pixel = 0;
  std::ptrdiff_t channel = 0;
  bool is_bgr = false;  // the first and the third channel have changed places
};

/// An array that the caller owns. Its strides may be negative and need no alignment, and no byte outside of
/// its samples is touched. `first` is the first channel of the top left pixel.
std::unique_ptr<Store> array_store(const Shape& shape, void* first, Strides strides);

/// The rows of such an array, if a backend can use them where they are. Otherwise the band has no data.
Band borrow_rows(const Shape& shape, void* first, Strides strides);

/// The most that is kept in memory between two steps. More goes to a temporary file.
inline std::uint64_t small_bytes(std::uint64_t spare_memory) {
  return std::min<std::uint64_t>(32 << 20, spare_memory / 4);
}

inline bool is_small(const Shape& shape, std::uint64_t spare_memory) {
  return Image::bytes_for(shape, shape.height) <= small_bytes(spare_memory);
}

/// Keeps the image in a temporary file that has no name. With a `panel_width`, the file holds one panel of so
/// many columns after another, so that a narrow region is as quick to read as a wide one.
std::unique_ptr<Store> file_store(const Shape& shape, int panel_width = 0);

}  // namespace imgfilt
