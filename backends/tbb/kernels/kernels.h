#pragma once

#include "backends/tbb/row_kernel.h"
#include "core/base/band.h"
#include "core/base/statistic.h"
#include "core/plan/backend.h"

// Each kernel is built for every instruction set, and a call picks the best set that the CPU has.
namespace imgfilt::cpu {

/// Mirrored columns are done this many rows at once, which share their loads.
inline constexpr int kColumnRows = 4;

/// A FixedSmooth down the columns, and the FixedUnsharp that follows it.
Stage sharpening_stage(const FixedSmooth& blur, const FixedUnsharp& unsharp);
/// An uncentred Smooth along the rows, and the Unpremultiply into integers that follows it.
MakeKernel make_unpremultiplying_smooth;
/// A Premultiply of u8, and the Resample down the columns that follows it, whose sums are uncentred and a
/// single block. It makes this many rows at once.
MakeKernel make_premultiplying_resample;
inline constexpr int kPremultiplyingRows = 6;

/// Needs `packed_sums`.
MakeKernel make_packed_convolve;
/// Needs `integer_sums` and `suits_paired_convolve`.
MakeKernel make_paired_convolve;
bool suits_paired_convolve(const Node& node);
/// A faster form of `make_paired_convolve`, for a mirrored column of u16.
MakeKernel make_paired_column;
/// Needs `integer_sums`, `suits_paired_convolve` and `suits_polyline`.
MakeKernel make_polyline;
bool suits_polyline(const Node& node);
/// Needs `integer_sums` and a `dot_depth`, which is the number of input rows that one instruction weights and
/// adds: 4, 2, or 0 if the weights or the samples are too large. It makes kDotRows at once.
MakeKernel make_dot_convolve;
int dot_depth(const Node& node);
inline constexpr int kDotRows = 4;
constexpr int dot_groups(int kernel_height, int depth) {
  return divide_up(kernel_height + kDotRows - 1, depth);
}
/// Needs `integer_sums`.
MakeKernel make_wide_convolve;
/// It makes kColumnRows at once.
MakeKernel make_real_convolve;

/// Need weights that are all 1, and `is_exact_in_f64`. A column is centred and of integers; a row is not of
/// u8.
MakeKernel make_running_column;
MakeKernel make_running_row;

// Rank kernels take u8, u16 or i32.

/// The side of the largest median that has a network, which depends on how many registers the CPU has.
int largest_median_network();
constexpr int median_network_rows(int size) { return size == 3 ? 2 : 4; }
MakeKernel make_median_network;
/// For a Rank or a RankAcross. Past `most_network_cells`, the kernel counts, which is then faster than
/// sorting.
MakeKernel make_rank_network;
inline int most_network_cells(const Node& node) {
  return node.input.type == SampleType::u8 ? 27 : node.input.type == SampleType::u16 ? 81 : 250;
}
/// The samples that are voids. Floats come as their keys, of which 0 has two.
template <class Sample>
std::array<Sample, 2> void_keys_for(float nodata) {
  const auto key = [](float value) {
    return static_cast<Sample>(sizeof(Sample) == 4 ? order_key(value) : static_cast<int>(value));
  };
  return {key(nodata), key(nodata == 0 ? -nodata : nodata)};
}
/// For a RankAcross of one window with nodata. It wraps a kernel of `plain`, the stage of `rank_node`.
std::unique_ptr<RowKernel> make_rank_mending(const Node& node, int max_width, const Node& rank_node,
                                             const Stage& plain);
/// For a rectangle. It makes `MergePlan::kRows` at once.
MakeKernel make_rank_merges;
/// For u8 in a rectangle.
MakeKernel make_rank_histogram;
/// For u8. It makes this many rows at once.
MakeKernel make_rank_counts;
inline constexpr int kRankCountsRows = 128;
/// For u16 and i32. It works on square tiles of this side.
constexpr int sorted_tile_side(Halo halo) { return std::clamp(round_up(2 * (halo.x + halo.y), 16), 32, 192); }
MakeKernel make_rank_sorted_tile;

/// The columns that a SimilarityMean's planes have to each side, where whole vectors overhang the halo.
constexpr int similarity_margin(int halo) { return round_up(2 * halo + 128, 32); }

/// The columns that a BandMean works on at a time, with the margins of its patches.
inline constexpr int kBandMeanColumns = 128;

/// The samples that an Expression works on at a time.
inline constexpr int kExpressionRegisterBytes = 1024;

/// The most input pixels that a Resample along rows needs for so many outputs, with room for a vector's
/// overhang.
inline int resample_columns(const Resample& op, int outputs) {
  const double width = op.size.width * op.scale;
  return static_cast<int>(std::min(op.taps->longest + outputs * op.scale, width)) + 2 * outputs;
}

/// A Resample along the rows of u8, with whole weights and at most kMaxChannels. It makes kWholeAcrossRows at
/// once.
MakeKernel make_whole_across;
inline constexpr int kWholeAcrossRows = 4;

/// For every pointwise operation.
MakeKernel make_pointwise;
/// For an operation that reads alpha, in pixels of many channels.
MakeKernel make_alpha_by_definition;
/// From f32 to its order keys in i32, or back.
MakeKernel make_keys;
/// From u8 or u16 to f32 of the same values, or back.
MakeKernel make_retype;
MakeKernel make_copy;

void warp_tile(const Warp& op, const Sources& sources, Band target);
/// For each pixel, on one core.
inline double warp_nanoseconds(const Warp& op, PixelFormat format) {
  return 0.5 +
         op.sampler.taps * op.sampler.taps * format.channels() * (format.type == SampleType::u8 ? 0.05 : 0.2);
}

Statistic reduce_band(Statistic::Kind kind, ConstBand band);

std::string_view instruction_set();

}  // namespace imgfilt::cpu
