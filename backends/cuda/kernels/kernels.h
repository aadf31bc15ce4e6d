#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <vector>

#include "core/base/statistic.h"
#include "core/graph/graph.h"

// What the host sees of the kernels.
namespace imgfilt::cuda {

/// Rows on the device. Kernels know no borders: a plane has its reader's halo all around it, filled in.
struct Plane {
  /// Rows start on a multiple of this, and this many bytes past the halo's end may be read and written.
  static constexpr int kSlackBytes = 256;
  /// This many rows below the halo may be read and written too.
  static constexpr int kSlackRows = 3;

  std::byte* origin = nullptr;  // column 0 of the first row to be computed
  std::ptrdiff_t pitch = 0;

  template <class Sample = std::byte>
  constexpr Sample* row(int y) const {
    return static_cast<Sample*>(static_cast<void*>(origin + y * pitch));
  }
};

/// One kernel's work. It may spoil the output's halo, which is filled afterwards.
struct KernelArgs {
  Plane input;
  Plane output;
  Plane second;                   // for a node with two inputs
  const Plane* inputs = nullptr;  // all of them, in the host's memory and only until the launch returns
  int top = 0;                    // where in the image the first output row is; outside it if the graph wraps
  int width = 0;
  int rows = 0;
  int channels = 0;                  // of the input
  const std::byte* table = nullptr;  // the device's copy of `Algorithm::table`
  std::byte* scratch = nullptr;      // `Algorithm::scratch_bytes`, for this kernel alone while it runs

  constexpr int samples() const { return width * channels; }
};

/// One or two nodes, ready to be queued.
struct Algorithm {
  const char* name = "";
  double picoseconds = 0;  // for each input sample; reckoned from its instructions and bytes, not measured
  std::function<void(const KernelArgs&, cudaStream_t)> launch;
  std::vector<std::byte> table;  // weights that are too many to be a kernel's parameters
  std::size_t scratch_bytes = 0;
  /// Data of the graph that follows `table` on the device. It is borrowed, so that pricing does not copy it.
  std::vector<std::span<const std::byte>> borrowed_tables;
};

/// Each operation that is not pointwise defines this, in algorithms.cpp if it has several kernels and else in
/// its kernel's file. If the definition is missing, the program does not link.
template <class Op>
Algorithm algorithm_for(const Node& node, const Op& op, int multiprocessors);

/// For a 3x3 window that keeps its sample type. A Rank is a median. A Convolve is centred; on u8 it needs
/// `packed_sums`, and on u16 `integer_sums`.
Algorithm window_3x3(const Node& node, const Convolve& op, bool keep_alpha);
Algorithm window_3x3(const Node& node, const Gradient& op, bool keep_alpha);
Algorithm window_3x3(const Node& node, const Rank& op, bool keep_alpha);
Algorithm window_3x3(const Node& node, const Extremum& op, bool keep_alpha);

/// A pair of FixedSmooths with the same weights, or of Convolves: a mirrored row of u8 with weights from 0 to
/// 65535 into u16 below 32768, and a mirrored column of the same length. Those need `integer_sums`.
inline constexpr int kLargestFusedRadius = 12;
Algorithm fused_fixed_blur(const Node& row, const Node& column);

/// A pair of Smooths with the same weights.
inline constexpr int kLargestFusedSmoothRadius = 32;
Algorithm fused_smooth(const Node& column, const Node& row);

Algorithm general_convolve(const Node& node);
/// A long Convolve of integers along one axis, if its weights lie on a few straight lines.
std::optional<Algorithm> polyline(const Node& node);
/// A Convolve of 1x1.
Algorithm scaling(const Node& node);

/// A box here is a centred Convolve of ones with `is_exact_in_f64`. These are one pixel wide, or one high.
Algorithm column_sum(const Node& node, int multiprocessors);
Algorithm column_extremum(const Node& node, int multiprocessors);
Algorithm row_sum(const Node& node);
Algorithm row_extremum(const Node& node);
/// A BlockSum along x.
Algorithm row_block_sum(const Node& node);

/// A column that leaves its sums as they are, and a row of the same length with `integer_sums`. The limit is
/// on the halo to one side.
inline constexpr int kWidestFusedBoxSamples = 300;
Algorithm fused_box(const Node& column, const Node& row, int multiprocessors);

/// Computes an Extremum down a column together with the Extremum along a row of the same length.
inline constexpr int kLargestFusedExtremumRadius = 64;
inline constexpr int kWidestFusedExtremumBytes = 512;
Algorithm fused_extremum(const Node& column);

inline constexpr int kLargestMedianNetwork = 7;
Algorithm median_network(const Node& node);
/// The window must be a rectangle.
Algorithm rank_sorted_tile(const Node& node, int multiprocessors);
Algorithm rank_by_bits(const Node& node);

/// Runs the definition of any pointwise operation.
Algorithm pointwise(const Node& node);
/// For an operation that reads alpha, in pixels of many channels.
Algorithm alpha_by_definition(const Node& node);

/// One tile of a Warp. Each plane starts at the corner of its region, and has no halo.
struct WarpArgs {
  Plane source;
  Region from;
  Plane target;
  Region made;
  const std::byte* fill;
};
void launch_warp(const Warp& op, SampleType type, const WarpArgs& args, cudaStream_t stream);

/// There may be more inputs than a kernel's parameters hold. This puts their Planes at the start of the
/// scratch memory, where they take so many bytes.
void store_inputs(const KernelArgs& args, int count, cudaStream_t stream);
std::size_t bytes_of_inputs(int count);

/// The halo of `rows`, which `plane` starts at.
struct HaloArgs {
  Plane plane;
  Shape image;
  Span rows;
  Halo halo;
};
/// Fills each halo from the rows and columns in it that lie in the image. If the border wraps, the rows
/// outside the image are already there.
void fill_halos(std::span<const HaloArgs> halos, Border border, cudaStream_t stream);

/// Queues a kernel that does nothing, and returns why the device cannot run it, if it cannot.
cudaError_t launch_probe(cudaStream_t stream);

/// For each channel, a key that only grows; 0 while there is no number.
using ReductionKey = unsigned long long;  // the type that atomicMax takes
void reduce_plane(Statistic::Kind kind, Plane plane, const Shape& band, ReductionKey* keys,
                  cudaStream_t stream);
/// Merges into the statistic what the keys of a reduction of its kind and format stand for.
void include_keys(const ReductionKey* keys, Statistic& statistic);

}  // namespace imgfilt::cuda
