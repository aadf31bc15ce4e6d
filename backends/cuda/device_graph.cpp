#include "backends/cuda/device_graph.h"

#include <numeric>

namespace imgfilt::cuda {
namespace {

constexpr std::size_t kSlack = Plane::kSlackBytes;
constexpr std::size_t kTableAlignment = 16;

Plane moved_to(const DeviceGraph::Rows& rows, int y) {
  return {rows.plane.row(y - rows.span.begin), rows.plane.pitch};
}

Halo halo_of(const Launch& launch, const Node& first, std::size_t place) {
  return place == 0 ? launch.halo : first.halo(place);
}

std::vector<bool> fused_nodes(const std::vector<Launch>& launches) {
  std::vector<bool> fused;
  for (const Launch& launch : launches) {
    fused.resize(launch.last_node, true);
    fused.push_back(false);
  }
  return fused;
}

}  // namespace

DeviceGraph::DeviceGraph(const Graph& graph, int multiprocessors)
    : graph_(graph),
      launches_(choose_algorithms(graph, multiprocessors)),
      schedule_(graph, fused_nodes(launches_)),
      halos_(schedule_.slots.size()),
      seconds_(kernel_seconds(graph, multiprocessors)) {
  halos_[0] = Halo{};
  for (const Launch& launch : launches_) {
    const Node& node = graph.nodes[launch.first_node];
    for (std::size_t place = 0; const Value input : node.inputs) {
      const Halo own = halo_of(launch, node, place++);
      Halo& read = halos_[input].value();
      read = {std::max(read.x, own.x), std::max(read.y, own.y)};
    }
    halos_[launch.last_node + 1] = Halo{};
    scratch_bytes_ = std::max(scratch_bytes_, launch.algorithm.scratch_bytes);
    table_offsets_.push_back(tables_.size());
    tables_.insert(tables_.end(), launch.algorithm.table.begin(), launch.algorithm.table.end());
    for (const std::span<const std::byte> table : launch.algorithm.borrowed_tables)
      tables_.insert(tables_.end(), table.begin(), table.end());
    tables_.resize(round_up(tables_.size(), kTableAlignment));
  }
}

std::size_t DeviceGraph::margin(Value value) const {
  const auto pixels = static_cast<std::size_t>(halos_[value].value().x);
  return round_up(pixels * schedule_.slots[value].shape.format.pixel_bytes(), kSlack);
}

std::size_t DeviceGraph::pitch(Value value) const {
  return round_up(schedule_.slots[value].shape.row_bytes(), kSlack) + 2 * margin(value) + kSlack;
}

std::vector<DeviceGraph::Rows> DeviceGraph::lay_out(Span output_rows, Workspace& workspace) const {
  const std::vector<Schedule::Extent> extents = schedule_.extents({{0, 1}, output_rows});
  const std::vector<std::size_t> bytes = plane_bytes(output_rows.size());
  workspace.planes.resize(std::max(workspace.planes.size(), bytes.size()));
  std::vector<Rows> layout(extents.size());
  for (Value value = 0; value < layout.size(); ++value) {
    if (!halos_[value]) continue;
    const Schedule::Slot& slot = schedule_.slots[value];
    const Span rows = extents[value].computed.rows;
    const Plane all{workspace.planes[slot.buffer].reserve(bytes[slot.buffer]) + margin(value),
                    static_cast<std::ptrdiff_t>(pitch(value))};
    const int border_rows =
        slot.is_resampled
            ? halos_[value]->y
            : std::min(halos_[value]->y, rows.begin - output_rows.begin - slot.reach.rows.begin);
    layout[value] = {{all.row(border_rows), all.pitch}, rows};
  }
  return layout;
}

void DeviceGraph::enqueue(const std::vector<Rows>& layout, const std::byte* tables, Workspace& workspace,
                          cudaStream_t stream) const {
  for (std::size_t index = 0; const Launch& launch : launches_) {
    const std::byte* const table = tables + table_offsets_[index++];
    const Node& node = graph_.nodes[launch.first_node];
    if (node.is_source()) continue;
    const Schedule::Slot& made = schedule_.slots[launch.first_node + 1];
    const Rows& output = layout[launch.last_node + 1];
    KernelArgs args{.output = output.plane,
                    .top = output.span.begin,
                    .width = schedule_.slots[launch.last_node + 1].shape.width,
                    .rows = output.span.size(),
                    .channels = node.input.channels(),
                    .table = table,
                    .scratch = workspace.scratch.reserve(scratch_bytes_)};
    std::vector<Plane> inputs;
    std::vector<HaloArgs> halos;
    for (const Value input : node.inputs) {
      const std::size_t place = inputs.size();
      const Span rows = made.reads(place, {{0, 1}, output.span}).rows.grown(-node.halo(place).y);
      halos.push_back({inputs.emplace_back(moved_to(layout[input], rows.begin)), schedule_.slots[input].shape,
                       rows, halo_of(launch, node, place)});
    }
    fill_halos(halos, schedule_.wraps ? Border::wrap : node.border, stream);
    args.input = inputs.front();
    args.second = inputs.back();
    args.inputs = inputs.data();
    launch.algorithm.launch(args, stream);
  }
}

std::vector<std::size_t> DeviceGraph::plane_bytes(int output_rows) const {
  std::vector<std::size_t> bytes(schedule_.buffers);
  for (Value value = 0; value < halos_.size(); ++value) {
    if (!halos_[value]) continue;
    const Schedule::Slot& slot = schedule_.slots[value];
    int rows = slot.rows_for(output_rows) + (slot.is_resampled ? 2 * halos_[value]->y : 0);
    if (!schedule_.wraps) rows = std::min(rows, slot.shape.height + 2 * halos_[value]->y);
    bytes[slot.buffer] =
        std::max(bytes[slot.buffer], pitch(value) * static_cast<std::size_t>(rows + Plane::kSlackRows));
  }
  return bytes;
}

std::size_t DeviceGraph::bytes_for(int output_rows, const Workspace& workspace) const {
  std::vector<std::size_t> planes = plane_bytes(output_rows);
  planes.resize(std::max(planes.size(), workspace.planes.size()));
  for (std::size_t i = 0; i < workspace.planes.size(); ++i)
    planes[i] = std::max(planes[i], workspace.planes[i].size());
  return std::reduce(planes.begin(), planes.end()) + tables_.size() +
         std::max(scratch_bytes_, workspace.scratch.size());
}

std::vector<std::string> DeviceGraph::algorithms() const {
  std::vector<std::string> names;
  for (const Launch& launch : launches_) names.resize(launch.last_node + 1, launch.algorithm.name);
  return names;
}

}  // namespace imgfilt::cuda
