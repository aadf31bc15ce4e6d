#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "core/graph/graph.h"

namespace imgfilt::cpu {

/// One request to a kernel. Kernels know no borders: everything that their halo reaches is there to be read.
struct RowCall {
  /// `input[dy]` is the row `dy` below the first output row, for dy in [-halo.y, rows + halo.y). It points at
  /// the first output column; pixels in [-halo.x, width + halo.x) are valid, and kReadSlack more bytes
  /// readable.
  const std::byte* const* input = nullptr;
  /// `rows` aligned rows. Exactly `width` pixels of each may be written.
  std::byte* const* output = nullptr;
  /// The first output row of the step's original, if it has one.
  const std::byte* original = nullptr;
  /// Null, or `rows` rows that later calls will need from memory.
  const std::byte* const* upcoming = nullptr;
  int rows = 1;
  int width = 0;
  /// False if the call continues the last one: the same columns, the next rows.
  bool restart = true;
  /// The output is too large for the caches, and should pass them by.
  bool stream = false;

  template <class Sample>
  const Sample* row(int dy) const {
    return reinterpret_cast<const Sample*>(input[dy]);
  }
};

/// Computes one step on one thread, and may keep state from row to row.
class RowKernel {
 public:
  virtual ~RowKernel() = default;
  virtual void run(const RowCall& call) = 0;
};

/// No call will be wider than `max_width`. The step outlives the kernel.
using MakeKernel = std::unique_ptr<RowKernel>(const Node& node, int max_width);

struct Stage {
  Node node;  // its `original` counts stages
  std::function<MakeKernel> make_kernel;
  std::string algorithm;
  /// Only the last call of a band has fewer. Its input still has rows for all, so it can compute and drop
  /// them.
  int rows_per_call = 1;
  /// What the kernel keeps and revisits for each column, beside its input rows. If that is nothing, a row may
  /// come to it in several pieces.
  std::size_t state_bytes_per_pixel = 0;
};

}  // namespace imgfilt::cpu
