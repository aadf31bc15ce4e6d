#pragma once

#include <memory>

#include "core/base/image.h"
#include "core/formats/png/row_filters.h"
#include "core/formats/stored_type.h"

namespace imgfilt {

/// A block of rows as PNG deflates them: each is the number of its filter, and then its residuals. The first
/// row cannot read the row above it, which belongs to another block.
class Scanlines {
 public:
  Scanlines(ConstBand rows, StoredType type);

  static std::size_t bytes_for(ConstBand rows, StoredType type);
  std::string_view bytes() const;
  std::size_t pixel_bytes() const { return rows_.shape.format.pixel_bytes(); }

  /// Each of these fills the scanlines, and returns their bytes.
  std::string_view filter_all(RowFilter filter);
  std::string_view filter_each_with_best();

  /// Returns about `size` residuals, as stretches of rows that are spread over the block's width and height.
  std::string sample(RowFilter filter, std::size_t size) const;

 private:
  void filter_stretch(RowFilter filter, int y, std::size_t begin, std::size_t end,
                      std::uint8_t* residuals) const;
  std::string_view filter_row(RowFilter filter, int y);

  ConstBand rows_;
  StoredType type_;
  std::size_t row_bytes_;
  std::unique_ptr<std::uint8_t[]> bytes_;
};

}  // namespace imgfilt
