#pragma once

#include "backends/cuda/algorithms.h"
#include "backends/cuda/resources.h"
#include "core/graph/schedule.h"

namespace imgfilt::cuda {

/// The device memory that one band needs, kept from band to band and from file to file.
struct Workspace {
  std::vector<DeviceBuffer> planes;  // one for each buffer of the schedule
  DeviceBuffer scratch;
  DeviceBuffer reduction;
};

/// A graph's kernels, for bands that are already on the device. Intermediates stay there.
class DeviceGraph {
 public:
  /// A plane, and the rows of the image that it has from its origin on. They lie outside the image only if
  /// the graph wraps.
  struct Rows {
    Plane plane;
    Span span;
  };

  DeviceGraph(const Graph& graph, int multiprocessors);

  int halo_rows() const { return schedule_.halo().y; }
  const std::vector<Value>& sources() const { return schedule_.sources; }

  /// Where each value will be. The caller fills the sources, and finds the result in the last.
  std::vector<Rows> lay_out(Span output_rows, Workspace& workspace) const;
  /// `tables` is the device's copy of those.
  void enqueue(const std::vector<Rows>& layout, const std::byte* tables, Workspace& workspace,
               cudaStream_t stream) const;

  /// What a workspace must hold for a band of this many rows. Its buffers never shrink.
  std::size_t bytes_for(int output_rows, const Workspace& workspace = {}) const;
  /// Those of all launches, one after another.
  std::span<const std::byte> tables() const { return tables_; }
  /// Rough seconds for the kernels of so many rows.
  double seconds_for(int output_rows) const { return seconds_ * output_rows / graph_.output().height; }
  std::vector<std::string> algorithms() const;

 private:
  std::size_t margin(Value value) const;
  std::size_t pitch(Value value) const;
  std::vector<std::size_t> plane_bytes(int output_rows) const;

  Graph graph_;
  std::vector<Launch> launches_;
  Schedule schedule_;
  std::vector<std::optional<Halo>> halos_;  // around each value; none for one inside a fused kernel
  std::size_t scratch_bytes_ = 0;
  double seconds_;
  std::vector<std::byte> tables_;
  std::vector<std::size_t> table_offsets_;
};

}  // namespace imgfilt::cuda
