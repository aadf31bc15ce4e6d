#include "core/graph/schedule.h"

#include "core/base/limits.h"

namespace imgfilt {
namespace {

Region offset_by(Region region, Region reach) {
  return {{region.columns.begin + reach.columns.begin, region.columns.end + reach.columns.end},
          {region.rows.begin + reach.rows.begin, region.rows.end + reach.rows.end}};
}

}  // namespace

int Schedule::scaled(int count, double factor) {
  // No image is larger than this, so the bound stays true, and sums of such bounds cannot overflow.
  return static_cast<int>(std::min(std::ceil(count * factor), 4.0 * limits::kImageSide));
}

Region Schedule::Slot::reads(std::size_t input, Region made) const {
  if (!resample) return offset_by(made, inputs[input].window);
  Span& along = resample->axis == Axis::x ? made.columns : made.rows;
  along = resample->taps->read_by(along);
  return made;
}

Schedule::Schedule(const Graph& graph, const std::vector<bool>& fused) : slots{{graph.input}}, sources{0} {
  for (const Node& node : graph.nodes) {
    const std::size_t index = slots.size() - 1;
    Slot made{node.size() ? graph.shape_of(index + 1) : slots[node.inputs[0]].shape.with(node.output)};
    if (const auto* resample = std::get_if<Resample>(&node.operation)) made.resample = *resample;
    if (node.is_source()) sources.push_back(index + 1);
    for (const Value input : node.inputs) {
      const Halo halo = node.halo(made.inputs.size());
      made.inputs.push_back({input, node.window(made.inputs.size())});
      Slot& read = slots[input];
      read.readers.push_back(index);
      if (halo.x + halo.y == 0) continue;
      if (read.halo.x + read.halo.y > 0 && read.border != node.border)
        throw std::logic_error("a value is read through windows with different borders");
      read.halo = {std::max(read.halo.x, halo.x), std::max(read.halo.y, halo.y)};
      read.border = node.border;
      wraps = wraps || node.border == Border::wrap;
    }
    slots.push_back(std::move(made));
  }
  if (wraps && std::ranges::any_of(graph.nodes, [](const Node& node) { return node.wraps() == false; }))
    throw std::logic_error("a graph that wraps must keep one border and one size");
  find_reaches();
  assign_buffers(fused);
}

void Schedule::find_reaches() {
  std::vector<bool> is_reached(slots.size());
  for (Value value = slots.size() - 1; value > 0; --value) {
    const Slot& made = slots[value];
    for (const Slot::Input& input : made.inputs) {
      Slot& read = slots[input.value];
      Region reach = made.reach;
      read.density = made.density;
      read.is_resampled = made.is_resampled || made.resample;
      if (made.resample) {
        const bool is_across = made.resample->axis == Axis::x;
        Span& along = is_across ? reach.columns : reach.rows;
        along = {0, scaled(along.size(), made.resample->scale)};
        read.density[is_across ? 0 : 1] *= made.resample->scale;
      }
      reach = offset_by(reach, input.window);
      read.reach = is_reached[input.value] ? read.reach.hull(reach) : reach;
      is_reached[input.value] = true;
    }
  }
}

Halo Schedule::halo() const {
  Halo widest;
  for (const Value source : sources) {
    const Slot& slot = slots[source];
    widest = {std::max(widest.x, scaled(slot.reach.columns.size(), 1 / slot.density[0]) / 2),
              std::max(widest.y, scaled(slot.reach.rows.size(), 1 / slot.density[1]) / 2)};
  }
  return widest;
}

void Schedule::assign_buffers(const std::vector<bool>& fused) {
  const auto is_fused = [&](std::size_t node) { return node < fused.size() && fused[node]; };
  std::vector<std::size_t> free_from;  // for each buffer, the first node that may write it
  for (Value value = 0; value < slots.size(); ++value) {
    if (value > 0 && is_fused(value - 1)) continue;
    // A source is filled before any node runs.
    const Value written = slots[value].inputs.empty() ? 0 : value;
    const auto free = std::ranges::find_if(free_from, [&](std::size_t node) { return node < written; });
    const std::size_t buffer = slots[value].buffer = static_cast<std::size_t>(free - free_from.begin());
    if (free == free_from.end()) free_from.emplace_back();
    if (slots[value].readers.empty()) continue;
    const std::size_t last_reader = slots[value].readers.back();
    free_from[buffer] = last_reader + (is_fused(last_reader) ? 2 : 1);
  }
  buffers = free_from.size();
}

std::vector<Schedule::Extent> Schedule::extents(Region result) const {
  std::vector<Extent> all(slots.size());
  all.back() = {result, result};
  for (Value value = slots.size() - 1; value > 0; --value) {
    for (std::size_t place = 0; const Slot::Input& input : slots[value].inputs) {
      const Region read = slots[value].reads(place++, all[value].computed);
      const Shape& image = slots[input.value].shape;
      Extent& extent = all[input.value];
      extent.read = extent.read.rows.empty() ? read : extent.read.hull(read);
      extent.computed = wraps ? extent.read : extent.read.within({{0, image.width}, {0, image.height}});
    }
  }
  return all;
}

Region Schedule::reached_from(Value value, Region region) const {
  std::vector<Region> all(slots.size());
  all[value] = region;
  for (++value; value < slots.size(); ++value) {
    const Slot& made = slots[value];
    for (const auto& [input, window] : made.inputs) {
      Region own = all[input];
      if (own.empty()) continue;
      if (made.resample) {
        Span& along = made.resample->axis == Axis::x ? own.columns : own.rows;
        const std::vector<Span>& spans = made.resample->taps->spans;
        along = {
            static_cast<int>(std::ranges::upper_bound(spans, along.begin, {}, &Span::end) - spans.begin()),
            static_cast<int>(std::ranges::lower_bound(spans, along.end, {}, &Span::begin) - spans.begin())};
      } else {
        own = offset_by(
            own, {{-window.columns.end, -window.columns.begin}, {-window.rows.end, -window.rows.begin}});
      }
      own = own.within(all_of(made.shape.size()));
      if (!own.empty()) all[value] = all[value].empty() ? own : own.hull(all[value]);
    }
  }
  return all.back();
}

Span Schedule::rows_holding(Value value, Span rows) const {
  const Span image{0, slots[value].shape.height};
  return image.contains(rows) ? rows : image;
}

int Schedule::most_rows(Value value, int rows) const {
  const Slot& slot = slots[value];
  return wraps && !slot.reach.rows.empty() ? slot.shape.height
                                           : std::min(slot.rows_for(rows), slot.shape.height);
}

Value Schedule::join_after(Value value) const {
  Value join = value + 1;
  for (; value < join; ++value) join = std::max(join, slots[value].readers.back() + 1);
  return join;
}

}  // namespace imgfilt
