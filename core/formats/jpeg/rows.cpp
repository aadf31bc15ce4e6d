#include "core/formats/jpeg/library.h"

#include <algorithm>
#include <vector>

#include "core/formats/jpeg/kernels/ycc.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

void write_planes(jpeg_compress_struct& state, ConstBand rows) {
  const int across = state.comp_info[0].h_samp_factor;
  const int down = state.comp_info[0].v_samp_factor;
  const int pitch = round_up(rows.shape.width, kYccPixels);
  std::vector<JSAMPLE> room(static_cast<std::size_t>(pitch) * (down + 2) * DCTSIZE);
  for (int top = rows.rows.begin; top < rows.rows.end; top += down * DCTSIZE) {
    JSAMPROW luma[2 * DCTSIZE];
    JSAMPROW blue[DCTSIZE];
    JSAMPROW red[DCTSIZE];
    YccRows group;
    for (int index = 0; index < DCTSIZE; ++index) {
      if (const int y = top + index * down; y < rows.rows.end) {
        JSAMPLE* start = room.data() + index * (down + 2) * pitch;
        group = {.rgb = {rows.row<JSAMPLE>(y), rows.row<JSAMPLE>(std::min(y + 1, rows.rows.end - 1))},
                 .luma = {start, start + (down - 1) * pitch},
                 .blue = start + down * pitch,
                 .red = start + (down + 1) * pitch};
        convert_to_ycc(group, rows.shape.width, across, down);
      } else {
        group.luma[0] = group.luma[1];  // each plane's last row is repeated to fill the MCU
      }
      std::copy_n(group.luma, down, luma + index * down);
      blue[index] = group.blue;
      red[index] = group.red;
    }
    JSAMPARRAY planes[] = {luma, blue, red};
    jpeg_write_raw_data(&state, planes, down * DCTSIZE);
  }
}

void write_scanlines(jpeg_compress_struct& state, ConstBand rows) {
  const bool is_cmyk = rows.shape.format.color == Color::cmyk;
  std::vector<JSAMPLE> inverted(is_cmyk ? rows.shape.row_bytes() : 0);
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    if (is_cmyk) invert_bytes(rows.row<JSAMPLE>(y), inverted.data(), inverted.size());
    JSAMPROW row = is_cmyk ? inverted.data() : const_cast<JSAMPLE*>(rows.row<JSAMPLE>(y));
    jpeg_write_scanlines(&state, &row, 1);
  }
}

}  // namespace

void compress_rows(jpeg_compress_struct& state, ConstBand rows) {
  const bool as_planes = has_usual_sampling(std::span(state.comp_info, state.num_components));
  state.raw_data_in = as_planes;
  jpeg_start_compress(&state, TRUE);
  as_planes ? write_planes(state, rows) : write_scanlines(state, rows);
  jpeg_finish_compress(&state);
}

}  // namespace imgfilt
