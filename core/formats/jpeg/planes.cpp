#include "core/formats/jpeg/planes.h"

#include "core/base/thread_pool.h"
#include "core/formats/jpeg/kernels/ycc.h"

namespace imgfilt {
namespace {

/// libjpeg shrinks chroma less than luma if that saves upsampling it.
int upsampling(const jpeg_decompress_struct& state, int luma_blocks) {
  return luma_blocks * block_side(state.comp_info[0]) / block_side(state.comp_info[state.num_components - 1]);
}

}  // namespace

bool JpegPlanes::supports(const jpeg_decompress_struct& state) {
  if (state.num_components == 1) return state.max_h_samp_factor * state.max_v_samp_factor == 1;
  if (state.jpeg_color_space != JCS_YCbCr || !has_usual_sampling({state.comp_info, 3})) return false;
  // libjpeg does not interpolate the chroma of the narrowest images, or of those that it shrinks most.
  return upsampling(state, state.max_h_samp_factor) == 1 ||
         (state.comp_info[1].downsampled_width > 2 && block_side(state.comp_info[0]) > 1);
}

JpegPlanes::JpegPlanes(const jpeg_decompress_struct& state)
    : size_{static_cast<int>(state.output_width), static_cast<int>(state.output_height)},
      across_(upsampling(state, state.max_h_samp_factor)),
      down_(upsampling(state, state.max_v_samp_factor)),
      chroma_width_(divide_up(size_.width, across_)) {
  for (const jpeg_component_info& part : std::span(state.comp_info, state.num_components)) {
    // Each row has a margin on both sides, with room for a vector and for a copy of the edge sample.
    const std::size_t pitch =
        round_up(planes_.empty() ? size_.width : chroma_width_, kYccPixels) + 2 * kYccPixels;
    planes_.push_back({mcu_row_bytes_ + kYccPixels, pitch, part.v_samp_factor * block_side(part)});
    mcu_row_bytes_ += pitch * planes_.back().mcu_height;
  }
}

JpegPlanes::JpegPlanes(const jpeg_decompress_struct& state, int mcu_rows) : JpegPlanes(state) {
  capacity_ = mcu_rows + 1;
  samples_ = Image({static_cast<int>(mcu_row_bytes_), capacity_, {SampleType::u8, Color::gray}});
}

int JpegPlanes::ready_rows(int mcu_rows) const {
  // With vertical subsampling, the last row of pixels also needs the next row of chroma.
  const int rows = mcu_rows * planes_[0].mcu_height;
  return rows >= size_.height ? size_.height : rows - (down_ - 1);
}

JSAMPLE* JpegPlanes::row(int plane, int y) {
  const auto [offset, pitch, mcu_height] = planes_[plane];
  return samples_.band().row<JSAMPLE>(y / mcu_height % capacity_) + offset + y % mcu_height * pitch;
}

void JpegPlanes::copy_chroma_column(int mcu_row, int from, int to) {
  for (int plane = 1; plane < std::ssize(planes_) && across_ > 1; ++plane) {
    const int height = planes_[plane].mcu_height;
    JSAMPLE* chroma = row(plane, mcu_row * height);
    for (int y = 0; y < height; ++y, chroma += pitch(plane)) chroma[to] = chroma[from];
  }
}

void JpegPlanes::read(jpeg_decompress_struct& state, int mcu_row) {
  JSAMPROW rows[3][2 * DCTSIZE];
  JSAMPARRAY planes[] = {rows[0], rows[1], rows[2]};
  for (int plane = 0; plane < std::ssize(planes_); ++plane) {
    const int height = planes_[plane].mcu_height;
    for (int y = 0; y < height; ++y) rows[plane][y] = row(plane, mcu_row * height + y);
  }
  jpeg_read_raw_data(&state, planes, planes_[0].mcu_height);
  repeat_left_edge(mcu_row);
  repeat_right_edge(mcu_row);
}

void JpegPlanes::convert(Band band) {
  constexpr int kTaskPixels = 16 << 10;
  const int task_rows = divide_up(kTaskPixels, size_.width);
  for_each_in_parallel(divide_up(band.rows.size(), task_rows), [&](int index) {
    const Span rows = Span{0, task_rows}.moved(band.rows.begin + index * task_rows).within(band.rows);
    for (int y = rows.begin; y < rows.end; ++y) convert_row(y, band.row<JSAMPLE>(y));
  });
}

void JpegPlanes::convert_row(int y, JSAMPLE* pixels) {
  if (planes_.size() == 1) return void(std::copy_n(row(0, y), size_.width, pixels));
  const int near = y / down_;
  const int far = down_ == 1 ? near : std::clamp(near + y % 2 * 2 - 1, 0, (size_.height - 1) / 2);
  convert_to_rgb({row(0, y), {row(1, near), row(1, far)}, {row(2, near), row(2, far)}}, size_.width, across_,
                 down_, pixels);
}

}  // namespace imgfilt
