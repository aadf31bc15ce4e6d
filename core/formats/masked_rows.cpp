#include "core/formats/masked_rows.h"

#include "core/formats/map_survey.h"

namespace imgfilt {

MaskedRows::MaskedRows(Decoder& image, std::unique_ptr<Decoder> mask, std::optional<double> mark,
                       bool must_be_unused, MemoryLease& memory)
    : image_(image),
      mask_(std::move(mask)),
      shape_(image.shape()),
      must_be_unused_(must_be_unused && mark && !is_nan(*mark)),
      columns_{0, shape_.width} {
  memory.take(Image::bytes_for(mask_->shape(), 1) + Image::bytes_for(shape_, 1), "its mask");
  if (Color& color = shape_.format.color; mark) {
    mark_.resize(size_of(shape_.format.type));
    SampleConverter{type_of_rows(image.header())}.store({&*mark, 1}, mark_.data());
  } else if (!color.has_alpha) {
    color = {color.channels + 1, color.model, true};
  }
}

int MaskedRows::skip_to(Region wanted) {
  columns_ = wanted.columns;
  wanted.rows.begin = image_.skip_to(wanted);
  next_mask_row_ = mask_->skip_to(wanted);
  return wanted.rows.begin;
}

void MaskedRows::read(Band band) {
  if (std::as_const(mask_row_).band().data == nullptr) {
    mask_row_ = Image(mask_->shape(), 1);
    image_row_ = Image(image_.shape(), 1);
  }
  if (!mark_.empty()) image_.read(band);
  for (int y = band.rows.begin; y < band.rows.end; ++y) {
    for (; next_mask_row_ <= y; ++next_mask_row_)
      mask_->read(mask_row_.as_rows({next_mask_row_, next_mask_row_ + 1}));
    const std::uint8_t* const is_valid = mask_row_.band().row<std::uint8_t>(0);
    if (mark_.empty()) image_.read(image_row_.as_rows({y, y + 1}));
    mark_.empty() ? set_alpha(is_valid, image_row_.band().data, band.row(y))
                  : mark_voids(is_valid, band.row(y));
  }
}

void MaskedRows::mark_voids(const std::uint8_t* is_valid, std::byte* row) {
  const std::size_t size = mark_.size();
  const int channels = shape_.format.channels();
  const bool has_mask_for_each = mask_->shape().format.channels() > 1;
  for (int x = columns_.begin; x < columns_.end; ++x) {
    for (int at = x * channels; at < x * channels + shape_.format.color_channels(); ++at) {
      std::byte* const sample = row + at * size;
      if (is_valid[has_mask_for_each ? at : x] != 0) {
        if (must_be_unused_ && std::equal(mark_.begin(), mark_.end(), sample))
          throw RunError("its mask needs a nodata value that no valid sample has", Hint::give_nodata);
        continue;
      }
      if (fill_.empty()) fill_.assign(sample, sample + size);
      has_replaced_data_ = has_replaced_data_ || !std::equal(fill_.begin(), fill_.end(), sample);
      std::ranges::copy(mark_, sample);
    }
  }
}

void MaskedRows::set_alpha(const std::uint8_t* is_valid, const std::byte* source, std::byte* row) const {
  const std::size_t size = size_of(shape_.format.type);
  const std::size_t from = image_.shape().format.pixel_bytes();
  const std::size_t to = shape_.format.pixel_bytes();
  for (int x = 0; x < shape_.width; ++x, source += from, row += to) {
    std::memset(row + to - size, 0xff, size);
    std::memcpy(row, source, from);
    if (is_valid[x] == 0) std::memset(row + to - size, 0, size);
  }
}

}  // namespace imgfilt
