#pragma once

#include <array>
#include <vector>

#include "backends/cuda/algorithms.h"
#include "backends/cuda/resources.h"

namespace imgfilt::cuda {

/// The device memory that one band needs, kept from band to band and from file to file.
struct Workspace {
  /// A pass reads one, writes another, and a third may hold an original that is still needed.
  std::array<DeviceBuffer, 3> planes;
  DeviceBuffer scratch;
  DeviceBuffer maximum;
  DeviceBuffer tables;
  /// What `tables` holds. The files of a batch have the same weights, which are then uploaded once.
  std::vector<std::byte> uploaded_tables;
};

/// A chain's kernels, for bands that are already on the device. Intermediates stay there.
class DeviceGraph {
 public:
  /// A plane, and the rows of the image that it has from its origin on. They lie outside the image only if
  /// the chain wraps.
  struct Rows {
    Plane plane;
    Span span;
  };

  DeviceGraph(const Graph& graph, int multiprocessors);

  int halo_rows() const { return halo_rows_; }

  /// Where each pass will find its input, and last where the output will be. The caller fills the first.
  std::vector<Rows> lay_out(Span output_rows, Workspace& workspace) const;
  void enqueue(const std::vector<Rows>& layout, Workspace& workspace, cudaStream_t stream) const;

  /// What a workspace must hold for a band of this many rows. Its buffers never shrink.
  std::size_t bytes_for(int output_rows, const Workspace& workspace = {}) const;
  std::vector<std::string> step_algorithms() const;

 private:
  /// The input of a pass, or the chain's output.
  struct Slot {
    Shape shape;
    Halo halo;
    std::size_t buffer = 0;

    std::size_t margin() const;
    std::size_t pitch() const;
    /// For a reader that puts out this many rows.
    std::size_t bytes(int rows) const;
  };

  std::array<std::size_t, 3> plane_bytes(int output_rows) const;

  std::vector<Pass> passes_;
  std::vector<Slot> slots_;
  bool wraps_;
  int halo_rows_;
  std::size_t scratch_bytes_ = 0;
  std::vector<std::byte> tables_;  // those of all passes, one after another
};

}  // namespace imgfilt::cuda
