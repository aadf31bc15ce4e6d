#include "core/formats/jpeg/scan_encoder.h"

#include <algorithm>

#include "core/formats/jpeg/kernels/ycc.h"

namespace imgfilt {
namespace {

/// A zero follows each byte of 0xff, so that it is not taken for a marker.
void append_stuffed(std::string_view coded, std::string& bytes) {
  for (std::size_t at = 0; (at = coded.find('\xff')) != std::string_view::npos; coded.remove_prefix(at + 1))
    bytes.append(coded.substr(0, at + 1)).push_back(0);
  bytes.append(coded);
}

/// A block that only fills an MCU beyond the image repeats the DC value of the block before it.
void make_dummy(QuantizedStripe& stripe, int block, std::int16_t dc) {
  stripe.values[block * kBlockSide] = dc;
  stripe.nonzero[block] = 0;
}

}  // namespace

/// The planes of a part of a row of MCUs, which is narrow enough to stay in the fastest cache.
struct ScanEncoder::Tile {
  static constexpr int kWidth = 8 * kYccPixels;

  Size size;
  const std::uint8_t* rows[3][2 * kBlockSide];
  alignas(64) std::uint8_t luma[2 * kBlockSide][kWidth];
  std::uint8_t chroma[2][kBlockSide][kWidth];
};

bool ScanEncoder::supports(const jpeg_compress_struct& state) {
  const jpeg_component_info& first = state.comp_info[0];
  if (state.num_components == 1) return first.h_samp_factor * first.v_samp_factor == 1;
  return has_usual_sampling(std::span(state.comp_info, state.num_components));
}

ScanEncoder::ScanEncoder(const jpeg_compress_struct& state) {
  components_.reserve(state.num_components);
  for (const jpeg_component_info& part : std::span(state.comp_info, state.num_components)) {
    components_.push_back({part.h_samp_factor, part.v_samp_factor,
                           Quantizer(state.quant_tbl_ptrs[part.quant_tbl_no]->quantval),
                           EncodingTable(*state.dc_huff_tbl_ptrs[part.dc_tbl_no]),
                           EncodingTable(*state.ac_huff_tbl_ptrs[part.ac_tbl_no])});
  }
}

void ScanEncoder::encode(ConstBand rows, std::string& bytes) const {
  QuantizedStripe stripes[4];  // one for each row of blocks of each component
  std::vector<BlockSource> blocks;
  for (int index = 0, stripe = 0; index < std::ssize(components_); ++index) {
    const Component& part = components_[index];
    for (int y = 0; y < part.down; ++y, ++stripe) {
      for (int x = 0; x < part.across; ++x)
        blocks.push_back({&stripes[stripe], x, part.across, &part.dc, &part.ac, index});
    }
  }
  const int mcu_width = components_[0].across * kBlockSide;
  Tile tile{};
  CodingState state;
  std::uint8_t coded[Tile::kWidth / kBlockSide / 2 * kMostMcuBytes];
  for (int top = rows.rows.begin; top < rows.rows.end; top += components_[0].down * kBlockSide) {
    for (int left = 0; left < rows.shape.width; left += Tile::kWidth) {
      fill(tile, rows, Span{0, Tile::kWidth}.moved(left).within({0, rows.shape.width}), top);
      std::uint8_t* end = coded;
      for (int x = 0; x < tile.size.width; x += Stripe::kWidth) {
        transform(tile, x, stripes);
        end = write_mcus(blocks, divide_up(std::min(tile.size.width - x, Stripe::kWidth), mcu_width), state,
                         end);
      }
      append_stuffed(as_text(coded, end - coded), bytes);
    }
  }
  // The last byte is filled up with ones.
  const auto last = static_cast<char>(state.bits << (8 - state.count) | 0xff >> state.count);
  if (state.count > 0) append_stuffed({&last, 1}, bytes);
}

/// Each plane's last column and row are repeated to fill their blocks.
void ScanEncoder::fill(Tile& tile, ConstBand rows, Span columns, int top) const {
  const int down = components_[0].down;
  tile.size = {columns.size(), std::min(rows.rows.end - top, down * kBlockSide)};
  const auto pixels = [&](int y) {
    return rows.row<std::uint8_t>(std::min(top + y, rows.rows.end - 1)) + columns.begin * components_.size();
  };
  const int filled = divide_up(tile.size.height, down);
  for (int y = 0; y < filled; ++y) {
    if (components_.size() == 1) {
      std::uint8_t* const end = std::copy_n(pixels(y), columns.size(), tile.luma[y]);
      std::fill(end, tile.luma[y] + round_up(columns.size(), kBlockSide), end[-1]);
      continue;
    }
    convert_to_ycc({.rgb = {pixels(y * down), pixels(y * down + 1)},
                    .luma = {tile.luma[y * down], tile.luma[y * down + 1]},
                    .blue = tile.chroma[0][y],
                    .red = tile.chroma[1][y]},
                   columns.size(), components_[0].across, down);
  }
  for (int y = 0; y < down * kBlockSide; ++y) tile.rows[0][y] = tile.luma[std::min(y, tile.size.height - 1)];
  for (int y = 0; y < kBlockSide; ++y) {
    for (const int plane : {0, 1}) tile.rows[1 + plane][y] = tile.chroma[plane][std::min(y, filled - 1)];
  }
}

/// Fills the stripes with the blocks of a stripe's width of pixels, from column `x` on.
void ScanEncoder::transform(const Tile& tile, int x, std::span<QuantizedStripe> stripes) const {
  const Component& luma = components_[0];
  const int blocks = std::min(divide_up(tile.size.width - x, kBlockSide), Stripe::kBlocks);
  for (int y = 0; y < luma.down; ++y) {
    forward_dct(tile.rows[0] + y * kBlockSide, x, blocks, luma.quantizer, stripes[y]);
    if (blocks % luma.across != 0)
      make_dummy(stripes[y], blocks, stripes[y].values[(blocks - 1) * kBlockSide]);
  }
  if (luma.down == 2 && tile.size.height <= kBlockSide) {
    for (int block = 0; block < round_up(blocks, 2); ++block)
      make_dummy(stripes[1], block, stripes[0].values[(block | 1) * kBlockSide]);
  }
  for (int plane = 1; plane < std::ssize(components_); ++plane) {
    forward_dct(tile.rows[plane], x / luma.across, divide_up(blocks, luma.across),
                components_[plane].quantizer, stripes[luma.down + plane - 1]);
  }
}

}  // namespace imgfilt
