#include "core/formats/png/scanlines.h"

#include "core/formats/bytes.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

std::size_t stored_row_bytes(ConstBand rows, StoredType type) {
  return divide_up<std::size_t>(std::size_t{1} * rows.shape.row_samples() * type.bits, 8);
}

}  // namespace

Scanlines::Scanlines(ConstBand rows, StoredType type)
    : rows_(rows),
      type_(type),
      row_bytes_(stored_row_bytes(rows, type)),
      bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(bytes_for(rows, type))) {}

std::size_t Scanlines::bytes_for(ConstBand rows, StoredType type) {
  return (stored_row_bytes(rows, type) + 1) * rows.rows.size();
}

std::string_view Scanlines::bytes() const { return as_text(bytes_.get(), bytes_for(rows_, type_)); }

void Scanlines::filter_stretch(RowFilter filter, int y, std::size_t begin, std::size_t end,
                               std::uint8_t* residuals) const {
  filter_bytes(filter, rows_.row<std::uint8_t>(y), rows_.row<std::uint8_t>(std::max(y - 1, rows_.rows.begin)),
               begin, end, rows_.shape.format.pixel_bytes(), residuals);
  // Filters treat the two bytes of a sample apart, so the bytes can be put in PNG's order afterwards.
  if (rows_.shape.format.type == SampleType::u16) swap_bytes(residuals, residuals, end - begin);
}

std::string_view Scanlines::filter_row(RowFilter filter, int y) {
  std::uint8_t* const line = bytes_.get() + (row_bytes_ + 1) * (y - rows_.rows.begin);
  if (type_.is_packed()) {
    // Packed rows are not filtered, since differences between their bytes mean nothing.
    filter = RowFilter::none;
    pack_samples(rows_.row<std::uint8_t>(y), rows_.shape.width, type_.bits, line + 1);
  } else {
    if (y == rows_.rows.begin) filter = std::min(filter, RowFilter::sub);
    filter_stretch(filter, y, 0, row_bytes_, line + 1);
  }
  line[0] = static_cast<std::uint8_t>(filter);
  return as_text(line + 1, row_bytes_);
}

std::string_view Scanlines::filter_all(RowFilter filter) {
  for (int y = rows_.rows.begin; y < rows_.rows.end; ++y) filter_row(filter, y);
  return bytes();
}

std::string_view Scanlines::filter_each_with_best() {
  using enum RowFilter;
  if (type_.is_packed()) return filter_all(none);
  filter_row(sub, rows_.rows.begin);
  for (int y = rows_.rows.begin + 1; y < rows_.rows.end; ++y) {
    std::pair best(UINT64_MAX, sub);
    for (const RowFilter filter : {sub, none, up, average, paeth}) {
      if (const std::uint64_t sum = sum_of_magnitudes(filter_row(filter, y)); sum < best.first)
        best = {sum, filter};
    }
    filter_row(best.second, y);
  }
  return bytes();
}

std::string Scanlines::sample(RowFilter filter, std::size_t size) const {
  constexpr std::size_t kStretchPixels = 128;
  const auto width = static_cast<std::size_t>(rows_.shape.width);
  const std::size_t pixels = std::min(kStretchPixels, width);
  const std::size_t step = rows_.shape.format.pixel_bytes();
  const std::size_t count = divide_up(size, pixels * step);
  std::string residuals(count * pixels * step, 0);
  for (std::size_t index = 0; index < count; ++index) {
    // Steps of the golden ratio spread the rows evenly, and follow no period that a picture may have.
    const std::uint64_t fraction = static_cast<std::uint32_t>((index + 1) * 0x9E3779B9U);
    const int y = rows_.rows.begin + static_cast<int>(fraction * rows_.rows.size() >> 32);
    const std::size_t begin = (width - pixels) * (2 * index + 1) / (2 * count) * step;
    filter_stretch(y == rows_.rows.begin ? std::min(filter, RowFilter::sub) : filter, y, begin,
                   begin + pixels * step, unsigned_data(residuals) + index * pixels * step);
  }
  return residuals;
}

}  // namespace imgfilt
