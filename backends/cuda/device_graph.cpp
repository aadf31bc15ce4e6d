#include "backends/cuda/device_graph.h"

#include <algorithm>

namespace imgfilt::cuda {
namespace {

constexpr std::size_t kSlack = Plane::kSlackBytes;
constexpr std::size_t kTableAlignment = 16;

Plane moved_to(const DeviceGraph::Rows& rows, int y) {
  return {rows.plane.row(y - rows.span.begin), rows.plane.pitch};
}

}  // namespace

std::size_t DeviceGraph::Slot::margin() const {
  return round_up(static_cast<std::size_t>(halo.x) * shape.format.pixel_bytes(), kSlack);
}

std::size_t DeviceGraph::Slot::pitch() const {
  return round_up(shape.row_bytes(), kSlack) + 2 * margin() + kSlack;
}

std::size_t DeviceGraph::Slot::bytes(int rows) const {
  return pitch() * static_cast<std::size_t>(rows + 2 * halo.y + Plane::kSlackRows);
}

DeviceGraph::DeviceGraph(const Graph& graph, int multiprocessors)
    : passes_(choose_algorithms(graph, multiprocessors)), wraps_(graph.wraps()), halo_rows_(graph.halo().y) {
  for (const Pass& pass : passes_) {
    slots_.push_back({graph.input.with(pass.input), pass.halo});
    scratch_bytes_ = std::max(scratch_bytes_, pass.algorithm.scratch_bytes);
    tables_.insert(tables_.end(), pass.algorithm.table.begin(), pass.algorithm.table.end());
    tables_.resize(round_up(tables_.size(), kTableAlignment));
  }
  slots_.push_back({graph.output(), {}});

  for (std::size_t index = 1; index < slots_.size(); ++index) {
    std::array<bool, 3> busy{};
    busy[slots_[index - 1].buffer] = true;
    for (std::size_t later = index - 1; later < passes_.size(); ++later) {
      const std::optional<std::size_t> original = passes_[later].original;
      if (original && *original < index) busy[slots_[*original].buffer] = true;
    }
    slots_[index].buffer = static_cast<std::size_t>(std::ranges::find(busy, false) - busy.begin());
  }
}

std::vector<DeviceGraph::Rows> DeviceGraph::lay_out(Span output_rows, Workspace& workspace) const {
  std::vector<Rows> layout(slots_.size());
  std::vector<int> rows_above(slots_.size());
  const std::array<std::size_t, 3> bytes = plane_bytes(output_rows.size());
  Span read_for = output_rows;
  for (std::size_t index = slots_.size(); index-- > 0;) {
    const Slot& slot = slots_[index];
    const Span needed = read_for.grown(slot.halo.y);
    read_for = layout[index].span = wraps_ ? needed : needed.within({0, slot.shape.height});
    rows_above[index] = read_for.begin - needed.begin;
  }
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    const Plane all{workspace.planes[slot.buffer].reserve(bytes[slot.buffer]) + slot.margin(),
                    static_cast<std::ptrdiff_t>(slot.pitch())};
    layout[index].plane = {all.row(rows_above[index]), all.pitch};
  }
  return layout;
}

void DeviceGraph::enqueue(const std::vector<Rows>& layout, Workspace& workspace, cudaStream_t stream) const {
  if (!tables_.empty() && workspace.uploaded_tables != tables_) {
    workspace.uploaded_tables = tables_;
    check(cudaMemcpyAsync(workspace.tables.reserve(tables_.size()), workspace.uploaded_tables.data(),
                          tables_.size(), cudaMemcpyHostToDevice, stream),
          "upload weights");
  }
  const std::byte* table = workspace.tables.data();
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const Pass& pass = passes_[index];
    const Shape& shape = slots_[index].shape;
    const Rows& output = layout[index + 1];
    const Plane input = moved_to(layout[index], output.span.begin);
    fill_halo(input, shape, output.span, pass.halo, pass.border, stream);
    const Plane original = pass.original ? moved_to(layout[*pass.original], output.span.begin) : Plane{};
    pass.algorithm.launch({input, output.plane, original, shape.width, output.span.size(),
                           shape.format.channels(), table, workspace.scratch.reserve(scratch_bytes_)},
                          stream);
    table += round_up(pass.algorithm.table.size(), kTableAlignment);
  }
}

std::array<std::size_t, 3> DeviceGraph::plane_bytes(int output_rows) const {
  std::array<std::size_t, 3> bytes{};
  int rows = output_rows;
  for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
    bytes[slot->buffer] = std::max(bytes[slot->buffer], slot->bytes(rows));
    rows += 2 * slot->halo.y;
    if (!wraps_) rows = std::min(rows, slot->shape.height);
  }
  return bytes;
}

std::size_t DeviceGraph::bytes_for(int output_rows, const Workspace& workspace) const {
  std::size_t total =
      std::max(tables_.size(), workspace.tables.size()) + std::max(scratch_bytes_, workspace.scratch.size());
  for (const DeviceBuffer* plane = workspace.planes.data();
       const std::size_t bytes : plane_bytes(output_rows))
    total += std::max(bytes, plane++->size());
  return total;
}

std::vector<std::string> DeviceGraph::step_algorithms() const {
  std::vector<std::string> names;
  for (const Pass& pass : passes_) names.insert(names.end(), pass.step_count, pass.algorithm.name);
  return names;
}

}  // namespace imgfilt::cuda
