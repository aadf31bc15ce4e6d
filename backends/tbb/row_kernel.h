#pragma once

#include <functional>
#include <memory>

#include "core/graph/graph.h"

namespace imgfilt::cpu {

/// One request to a kernel. Kernels know no borders: everything that their halo reaches is there to be read.
struct RowCall {
  /// `input[dy]` is the row `dy` below the first output row, for dy in [-halo.y, rows + halo.y). It points at
  /// the first output column; pixels in [-halo.x, width + halo.x) are valid, and kReadSlack more bytes
  /// readable.
  /// For a Resample, `input[0]` points at the first row and column that it reads.
  const std::byte* const* input = nullptr;
  /// The same for each of the node's inputs.
  const std::byte* const* const* inputs = nullptr;
  /// `rows` rows, which are aligned if the call streams. Exactly `width` pixels of each may be written.
  std::byte* const* output = nullptr;
  /// Null, or `rows` rows that later calls will need from memory.
  const std::byte* const* upcoming = nullptr;
  int x = 0;  // where in the image the first output pixel is; outside it if the graph wraps
  int y = 0;
  int rows = 1;
  int width = 0;
  /// False if the call continues the last one: the same columns, the next rows.
  bool restart = true;
  /// The output is too large for the caches, and should pass them by.
  bool stream = false;
  /// If it streams: aligned room for half a cache line of each output row.
  std::byte* half_lines = nullptr;

  const std::byte* second() const { return inputs[1][0]; }
  template <class Sample>
  const Sample* row(int dy) const {
    return reinterpret_cast<const Sample*>(input[dy]);
  }
};

/// Computes one node on one thread, and may keep state from row to row.
class RowKernel {
 public:
  virtual ~RowKernel() = default;
  virtual void run(const RowCall& call) = 0;
};

/// No call will be wider than `max_width`. The node outlives the kernel.
using MakeKernel = std::unique_ptr<RowKernel>(const Node& node, int max_width);

/// How one node is computed, and what that costs.
struct Stage {
  std::function<MakeKernel> make_kernel;
  std::string algorithm;
  double nanoseconds = 0;  // for each input sample on one core, rounded from the kernel benchmark's sweep
  /// Only the last call of a band has fewer rows. Its input is still that of a full call, so the kernel may
  /// compute the extra rows and drop them.
  int rows_per_call = 1;
  /// What the kernel keeps and revisits for each column, beside its input rows. If this is 0, a row may reach
  /// the kernel in several pieces.
  std::size_t state_bytes_per_pixel = 0;
  /// All that the kernel allocates: so much for each column of its input, and so much besides.
  std::size_t scratch_bytes_per_pixel = 0;
  std::size_t scratch_bytes = 0;

  /// This stage, for a kernel that allocates only its state for each column, and `fixed` bytes besides.
  Stage with_state(std::size_t per_pixel, std::size_t fixed) const {
    return {make_kernel, algorithm, nanoseconds, rows_per_call, per_pixel, per_pixel, fixed};
  }
  /// This stage, for a kernel that allocates the same number of bytes at any width.
  Stage with_scratch(std::size_t fixed) const { return with_state(0, fixed); }
};

inline double per_byte(const Node& node, double nanoseconds) {
  return nanoseconds * static_cast<double>(size_of(node.input.type));
}

/// Each operation that is not pointwise defines this beside its kernels, or in algorithms.cpp if those are in
/// several files. Without it, the program does not link.
template <class Op>
Stage stage_for(const Node& node, const Op& op);

/// Two nodes that one kernel computes. `node` stands for both in the schedule.
struct Fusion {
  Node node;
  Stage stage;
};

/// The stage must keep no state. If its column of input rows is too tall for the cache, the stage is made to
/// work on many rows at a time, in narrow chunks of columns. Each chunk then comes from memory only once.
Stage chunked_if_tall(const Node& node, Stage stage);

}  // namespace imgfilt::cpu
