#include "backends/cuda/device_chain.h"

#include <algorithm>
#include <numeric>

namespace imgfilt::cuda {
namespace {

constexpr std::size_t kSlack = Plane::kSlackBytes;

Plane moved_to(const DeviceChain::Rows& rows, int y) {
  return {rows.plane.row(y - rows.span.begin), rows.plane.pitch};
}

}  // namespace

std::size_t DeviceChain::Slot::margin() const {
  return round_up(static_cast<std::size_t>(halo.x) * shape.format.pixel_bytes(), kSlack);
}

std::size_t DeviceChain::Slot::pitch() const {
  return round_up(shape.row_bytes(), kSlack) + 2 * margin() + kSlack;
}

std::size_t DeviceChain::Slot::bytes(int rows) const {
  return pitch() * static_cast<std::size_t>(rows + 2 * halo.y + Plane::kSlackRows);
}

DeviceChain::DeviceChain(const Chain& chain, int multiprocessors, cudaStream_t stream)
    : passes_(choose_algorithms(chain, multiprocessors, stream)), wraps_(chain.wraps()) {
  for (const Pass& pass : passes_) {
    slots_.push_back({chain.input.with(pass.input), pass.halo});
    scratch_bytes_ = std::max(scratch_bytes_, pass.algorithm.scratch_bytes);
  }
  slots_.push_back({chain.output(), {}});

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

std::vector<DeviceChain::Rows> DeviceChain::lay_out(Span output_rows, Workspace& workspace) const {
  std::vector<Rows> layout(slots_.size());
  std::vector<int> rows_above(slots_.size());
  std::array<std::size_t, 3> bytes{};
  Span read_for = output_rows;
  for (std::size_t index = slots_.size(); index-- > 0;) {
    const Slot& slot = slots_[index];
    const Span needed = read_for.grown(slot.halo.y);
    bytes[slot.buffer] = std::max(bytes[slot.buffer], slot.bytes(read_for.size()));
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

void DeviceChain::enqueue(const std::vector<Rows>& layout, Workspace& workspace, cudaStream_t stream) const {
  if (scratch_bytes_ > workspace.scratch.size()) workspace.scratch_is_zero = false;
  if (scratch_bytes_ > 0 && !workspace.scratch_is_zero) {
    std::byte* scratch = workspace.scratch.reserve(scratch_bytes_);
    check(cudaMemsetAsync(scratch, 0, workspace.scratch.size(), stream), "clear memory");
    workspace.scratch_is_zero = true;
  }
  for (std::size_t index = 0; index < passes_.size(); ++index) {
    const Pass& pass = passes_[index];
    const Shape& shape = slots_[index].shape;
    const Rows& output = layout[index + 1];
    const Plane input = moved_to(layout[index], output.span.begin);
    fill_halo(input, shape, output.span, pass.halo, pass.border, stream);
    const Plane original = pass.original ? moved_to(layout[*pass.original], output.span.begin) : Plane{};
    pass.algorithm.launch({input, output.plane, original, shape.width, output.span.size(),
                           shape.format.channels(), workspace.scratch.data()},
                          stream);
  }
}

std::size_t DeviceChain::bytes_for(int output_rows, const Workspace& workspace) const {
  std::array<std::size_t, 3> bytes{};
  std::ranges::transform(workspace.planes, bytes.begin(), &DeviceBuffer::size);
  int rows = output_rows;
  for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
    bytes[slot->buffer] = std::max(bytes[slot->buffer], slot->bytes(rows));
    rows += 2 * slot->halo.y;
    if (!wraps_) rows = std::min(rows, slot->shape.height);
  }
  return std::accumulate(bytes.begin(), bytes.end(), std::max(scratch_bytes_, workspace.scratch.size()));
}

std::vector<std::string> DeviceChain::step_algorithms() const {
  std::vector<std::string> names;
  for (const Pass& pass : passes_) names.insert(names.end(), pass.step_count, pass.algorithm.name);
  return names;
}

}  // namespace imgfilt::cuda
