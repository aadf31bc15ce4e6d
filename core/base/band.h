#pragma once

#include <cstring>
#include <functional>
#include <type_traits>

#include "core/base/pixel_format.h"
#include "core/base/span.h"

namespace imgfilt {

/// Every row of an Image starts on a multiple of this many bytes.
inline constexpr std::size_t kRowAlignment = 64;
/// This many bytes past the end of an Image's row may be read, and their values ignored. They may not be
/// written.
inline constexpr std::size_t kReadSlack = 1024;

/// A view of some whole rows of an image. It knows the image's height, so a seam is never taken for an edge.
template <class Byte>
struct BasicBand {
  Shape shape;           // of the whole image
  Span rows;             // in the whole image
  Byte* data = nullptr;  // row `rows.begin`
  std::size_t stride = 0;
  /// The rows are those of a caller's array. Only their samples are aligned, and nothing after the last row
  /// may be read.
  bool is_borrowed = false;

  /// `y` counts from the top of the image, not of the band.
  template <class Sample = std::byte>
  auto* row(int y) const {
    using Result = std::conditional_t<std::is_const_v<Byte>, const Sample, Sample>;
    return reinterpret_cast<Result*>(data + static_cast<std::size_t>(y - rows.begin) * stride);
  }

  BasicBand part(Span part_rows) const {
    return {shape, part_rows, row(part_rows.begin), stride, is_borrowed};
  }
  /// The same rows, as those of an image that has only these columns.
  BasicBand only(Span columns) const {
    return {{columns.size(), shape.height, shape.format},
            rows,
            data + static_cast<std::size_t>(columns.begin) * shape.format.pixel_bytes(),
            stride,
            is_borrowed};
  }
  /// The last rows, after which fewer than kReadSlack bytes may be read.
  Span rows_without_slack() const {
    const int count = is_borrowed ? static_cast<int>(divide_up(kReadSlack, stride)) : 0;
    return {std::max(rows.end - count, rows.begin), rows.end};
  }
  bool is_aligned() const { return (reinterpret_cast<std::uintptr_t>(data) | stride) % kRowAlignment == 0; }
  std::size_t bytes() const { return shape.row_bytes() * static_cast<std::size_t>(rows.size()); }

  operator BasicBand<const std::byte>() const { return {shape, rows, data, stride, is_borrowed}; }
};

using Band = BasicBand<std::byte>;
using ConstBand = BasicBand<const std::byte>;

/// Converts the colours of `source` into the same rows of `target`. Several threads may call it at once.
using Recoloring = std::function<void(ConstBand source, Band target)>;

/// Copies the rows of `target` from `source`, which must hold them.
inline void copy_rows(ConstBand source, Band target) {
  for (int y = target.rows.begin; y < target.rows.end; ++y)
    std::memcpy(target.row(y), source.row(y), target.shape.row_bytes());
}

/// Gives every pixel of the band these bytes.
inline void fill_pixels(Band band, const std::byte* pixel) {
  const std::size_t bytes = band.shape.row_bytes();
  if (band.rows.empty() || bytes == 0) return;
  std::memcpy(band.data, pixel, band.shape.format.pixel_bytes());
  for (std::size_t done = band.shape.format.pixel_bytes(); done < bytes; done *= 2)
    std::memcpy(band.data + done, band.data, std::min(done, bytes - done));
  for (int y = band.rows.begin + 1; y < band.rows.end; ++y) std::memcpy(band.row(y), band.data, bytes);
}

/// Whether `test` holds for any sample of a band whose type is one that files hold.
template <class Test>
bool any_sample(ConstBand band, Test test) {
  return with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    int found = 0;  // with no early exit, the loop is vectorised
    for (int y = band.rows.begin; y < band.rows.end && found == 0; ++y) {
      const auto* row = band.row<Sample>(y);
      for (int i = 0; i < band.shape.row_samples(); ++i) found |= test(row[i]) ? 1 : 0;
    }
    return found != 0;
  });
}

/// Uniform samples from black to white. A row depends on nothing but the seed and its place in the image.
void fill_with_noise(Band band, std::uint64_t seed);

}  // namespace imgfilt
