#include "core/formats/jpeg/planes.h"

#include "core/formats/jpeg/kernels/ycc.h"

namespace imgfilt {
namespace {

/// Each row has a margin on both sides, with room for a vector and for a copy of the edge sample.
std::size_t pitch_of(int width) { return round_up(width, kYccPixels) + 2 * kYccPixels; }

}  // namespace

bool JpegPlanes::supports(const jpeg_decompress_struct& state) {
  // libjpeg does not interpolate the chroma of the narrowest images.
  if (state.scale_denom != 1 || state.image_width <= 4) return false;
  if (state.num_components == 1) return state.max_h_samp_factor * state.max_v_samp_factor == 1;
  return state.jpeg_color_space == JCS_YCbCr && has_usual_sampling({state.comp_info, 3});
}

std::size_t JpegPlanes::bytes_per_mcu_row(const jpeg_decompress_struct& state) {
  const auto width = static_cast<int>(state.image_width);
  return DCTSIZE * (state.max_v_samp_factor * pitch_of(width) +
                    (state.num_components - 1) * pitch_of(divide_up(width, state.max_h_samp_factor)));
}

JpegPlanes::JpegPlanes(const jpeg_decompress_struct& state, int mcu_rows)
    : size_{static_cast<int>(state.image_width), static_cast<int>(state.image_height)},
      planes_(state.num_components),
      across_(state.max_h_samp_factor),
      down_(state.max_v_samp_factor),
      capacity_(mcu_rows + 1),
      mcu_row_bytes_(bytes_per_mcu_row(state)),
      samples_(mcu_row_bytes_ * capacity_) {}

int JpegPlanes::ready_rows(int mcu_rows) const {
  // With vertical subsampling, the last row of pixels also needs the next row of chroma.
  return mcu_rows * mcu_height() >= size_.height ? size_.height : mcu_rows * mcu_height() - (down_ - 1);
}

JSAMPLE* JpegPlanes::row(int plane, int y) {
  const int rows = plane == 0 ? mcu_height() : DCTSIZE;
  JSAMPLE* luma = samples_.data() + y / rows % capacity_ * mcu_row_bytes_ + kYccPixels;
  if (plane == 0) return luma + y % rows * pitch_of(size_.width);
  return luma + mcu_height() * pitch_of(size_.width) +
         ((plane - 1) * rows + y % rows) * pitch_of(divide_up(size_.width, across_));
}

void JpegPlanes::read(jpeg_decompress_struct& state, int mcu_row) {
  JSAMPROW rows[3][2 * DCTSIZE];
  JSAMPARRAY planes[] = {rows[0], rows[1], rows[2]};
  for (int plane = 0; plane < planes_; ++plane) {
    const int count = plane == 0 ? mcu_height() : DCTSIZE;
    for (int y = 0; y < count; ++y) rows[plane][y] = row(plane, mcu_row * count + y);
  }
  jpeg_read_raw_data(&state, planes, mcu_height());
  const int width = divide_up(size_.width, across_);
  for (int plane = 1; plane < planes_; ++plane) {
    for (JSAMPLE* chroma : std::span(rows[plane], DCTSIZE))
      chroma[-1] = chroma[0], chroma[width] = chroma[width - 1];
  }
}

void JpegPlanes::convert(Band band) {
  for (int y = band.rows.begin; y < band.rows.end; ++y) {
    if (planes_ == 1) {
      std::copy_n(row(0, y), size_.width, band.row<JSAMPLE>(y));
      continue;
    }
    const int near = y / down_;
    const int far = down_ == 1 ? near : std::clamp(near + y % 2 * 2 - 1, 0, (size_.height - 1) / 2);
    convert_to_rgb({row(0, y), {row(1, near), row(1, far)}, {row(2, near), row(2, far)}}, size_.width,
                   across_, down_, band.row<JSAMPLE>(y));
  }
}

}  // namespace imgfilt
