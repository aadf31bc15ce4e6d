#include "core/formats/overviews.h"

#include <utility>

#include "core/base/sample.h"

namespace imgfilt {
namespace {

/// Maps a pixel of the larger image to the overview pixel that holds its centre. The mapping has no gaps.
int covering_pixel(int position, int larger_side, int side) {
  return static_cast<int>((2 * std::int64_t{position} + 1) * side / (2 * std::int64_t{larger_side}));
}

}  // namespace

void follow_with_overviews(Header& header, Size read) {
  std::vector<Size>& overviews = header.storage.overviews;
  Size larger{header.shape.width, header.shape.height};
  std::erase_if(overviews, [&](Size& size) {
    const auto scaled = [](int side, int now, int before) {
      return static_cast<int>(divide_up<std::int64_t>(std::int64_t{side} * now, before));
    };
    size = {std::min(scaled(size.width, header.shape.width, read.width), larger.width),
            std::min(scaled(size.height, header.shape.height, read.height), larger.height)};
    const Size before = std::exchange(larger, size);
    return size.width == before.width && size.height == before.height;
  });
}

void add_overviews(Header& header) {
  constexpr int kSmallest = 256;
  std::vector<Size>& levels = header.storage.overviews;
  if (!levels.empty()) return;
  for (Size size = header.shape.size(); std::max(size.width, size.height) > (levels.empty() ? 1 : kSmallest);)
    levels.push_back(size = {divide_up(size.width, 2), divide_up(size.height, 2)});
}

Overview::Overview(const Header& header, int larger_width, int block_rows)
    : converter_{header.stored_type(), {}, header.nodata},
      picks_(!header.palette.empty() || header.meaning.kind >= Meaning::Kind::classes ||
             header.meaning.grid.has_picked_overviews),
      weighs_by_alpha_(!picks_ && header.shape.format.has_alpha() && !header.meaning.is_premultiplied),
      block_rows_(block_rows),
      block_(header.shape, std::min(block_rows, header.shape.height)),
      values_(std::size_t{1} * larger_width * header.shape.format.channels()),
      sums_(header.shape.row_samples()),
      weights_(sums_.size()) {
  if (converter_.nodata && !converter_.type.holds(*converter_.nodata)) converter_.nodata.reset();
  for (int x = 0; x < larger_width; ++x)
    columns_.push_back(covering_pixel(x, larger_width, header.shape.width));
}

std::uint64_t Overview::bytes_for(const Shape& shape, int larger_width, int block_rows) {
  // An overview holds a block, the block's encoded copies, and some rows of doubles.
  return 3 * Image::bytes_for(shape, block_rows) +
         4 * sizeof(double) * larger_width * shape.format.channels();
}

void Overview::add_row(const std::byte* row, bool is_first) {
  const std::size_t channels = block_.shape().format.channels();
  const double nodata = converter_.nodata.value_or(NAN);
  load_numbers({converter_.type, row, values_.size()}, values_.data());
  const double* pixel = values_.data();
  for (std::size_t x = 0; x < columns_.size(); ++x, pixel += channels) {
    if (picks_ && (!is_first || (x > 0 && columns_[x] == columns_[x - 1]))) continue;
    for (std::size_t c = 0, at = columns_[x] * channels; c < channels; ++c, ++at) {
      if (pixel[c] == nodata || is_nan(pixel[c])) continue;
      const double weight = weighs_by_alpha_ && c + 1 < channels ? pixel[channels - 1] : 1;
      sums_[at] += weight * pixel[c];
      weights_[at] += weight;
    }
  }
}

void Overview::add(ConstBand larger, const std::function<void(ConstBand)>& take) {
  const int height = block_.shape().height;
  const auto row_for = [&](int y) {
    return y < 0 ? -1 : y == larger.shape.height ? height : covering_pixel(y, larger.shape.height, height);
  };
  for (int y = larger.rows.begin; y < larger.rows.end; ++y) {
    const int own = row_for(y);
    add_row(larger.row(y), row_for(y - 1) != own);
    if (row_for(y + 1) == own) continue;
    // With no weight at all, the mean is NaN, which is stored as nodata.
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] /= std::exchange(weights_[i], 0);
    const Band block =
        block_.as_rows(Span{0, block_rows_}.moved(own / block_rows_ * block_rows_).within({0, height}));
    converter_.store(sums_, block.row(own));
    std::ranges::fill(sums_, 0);
    if (own + 1 == block.rows.end) take(block);
  }
}

}  // namespace imgfilt
