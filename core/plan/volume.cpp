#include "core/plan/volume.h"

#include <utility>

#include "core/global/measure.h"
#include "core/global/projection.h"

namespace imgfilt {
namespace {

/// A slice that a zero border supplies.
class Zeros final : public FrameStore {
 public:
  explicit Zeros(const Shape& shape) : shape_(shape) {}

  Shape shape() const override { return shape_; }
  Delivery begin_frame(const Graph& /*graph*/) override { return {}; }
  void read(Band band) override {
    for (int y = band.rows.begin; y < band.rows.end; ++y) std::memset(band.row(y), 0, shape_.row_bytes());
  }

 private:
  Shape shape_;
};

}  // namespace

VolumeRun::VolumeRun(const Context& context, const Recipe& recipe, Graph graph, int depth, OpenSlice open)
    : context_(context),
      recipe_(recipe),
      plan_(std::move(graph), recipe.side_images.size()),
      depth_(depth),
      open_(std::move(open)),
      memory_(&context.memory) {}

StageTimes VolumeRun::run(int z, FrameSink& sink) {
  settle_stack_statistics();
  compute(plan_.graph.nodes.size(), z, sink, true);
  return std::exchange(times_, {});
}

int VolumeRun::depth_of(Value value) const {
  return std::ranges::any_of(std::span(plan_.graph.nodes).first(value), &Node::is<Project>) ? 1 : depth_;
}

void VolumeRun::settle_stack_statistics() {
  for (Node& node : plan_.graph.nodes) {
    if (node.pending.empty() || node.pending[0].scope != PendingStatistic::Scope::stack) continue;
    const Value measured = node.inputs[0];
    const auto feed = [&](FrameSink& sink) {
      for (int z = 0; z < depth_of(measured); ++z) compute(measured, z, sink);
    };
    settle_by_measuring(node, node.input, feed, memory_);
  }
}

void VolumeRun::compute(Value value, int z, FrameSink& sink, bool is_result) {
  const Graph part = plan_.part_for(value);
  // Rings are filled in the order of their slices, so that they drop them in that order too.
  std::vector<std::pair<int, Value>> needs;
  bool opens_input = false;
  for (const std::size_t id : part.source_ids()) {
    const std::optional<Value> read = plan_.value_of(id);
    if (!read) continue;
    if (*read == 0 && (value == 0 || plan_.ring_sizes[0] == 0)) {
      opens_input = true;
      continue;
    }
    const Node* node = *read > 0 ? &plan_.graph.nodes[*read - 1] : nullptr;
    const int place = node != nullptr && node->is<Slice>() ? z + std::get<Slice>(node->operation).dz : z;
    needs.emplace_back(
        place == z || node->border == Border::wrap ? place : map_border(node->border, place, depth_), *read);
  }
  std::sort(needs.begin(), needs.end());
  std::vector<Kept> held;
  std::vector<Frame*> frames(plan_.first_id + value + 1);
  for (const auto& [order, read] : needs)
    frames[read == 0 ? 0 : plan_.first_id + read] = held.emplace_back(source_for(read, z))->store.get();

  Context own = context_;
  if (!is_result) own.advance = nullptr;
  const Graph origin = plan_.graph.up_to(value);
  const auto run_part = [&] { times_ += run_graph(own, recipe_, part, frames, origin, sink); };
  if (!opens_input) return run_part();
  open_(z, [&](Frame& input) {
    frames[0] = &input;
    run_part();
  });
}

VolumeRun::Kept VolumeRun::source_for(Value value, int z) {
  const Node* node = value > 0 ? &plan_.graph.nodes[value - 1] : nullptr;
  if (node != nullptr && node->is<Project>()) return projection(value);
  if (node == nullptr || !node->is<Slice>()) return from_ring(value, z);
  const int other = map_border(node->border, z + std::get<Slice>(node->operation).dz, depth_);
  if (other != kOutside) return source_for(node->inputs[0], other);
  auto zeros = std::make_shared<KeptImage>(memory_);
  zeros->store = std::make_unique<Zeros>(plan_.graph.shape_of(value));
  return zeros;
}

VolumeRun::Kept VolumeRun::from_ring(Value value, int z) {
  auto& ring = rings_[value];
  if (const auto found = std::ranges::find(ring, z, &std::pair<int, Kept>::first); found != ring.end())
    return found->second;
  // At the first slices, a border that reflects asks backwards. Computing in order spares the rings before
  // this.
  const int newest = ring.empty() ? -1 : ring.back().first;
  if (z - newest > 1 && z - newest <= plan_.ring_sizes[value]) from_ring(value, z - 1);
  Kept kept;
  if (std::ssize(ring) == plan_.ring_sizes[value]) {
    kept = std::move(ring.front().second);
    ring.pop_front();
  }
  // Memory that is used again need not be mapped again.
  if (kept.use_count() != 1 || kept->store->in_memory.data == nullptr) {
    constexpr std::uint64_t kLeftForStrips = 16 << 20;
    const Shape shape = plan_.graph.shape_of(value);
    kept = std::make_shared<KeptImage>(memory_);
    kept->make_store(context_, shape,
                     2 * Image::bytes_for(shape, shape.height) + kLeftForStrips <= memory_.spare());
  }
  compute(value, z, *kept->store);
  return ring.emplace_back(z, std::move(kept)).second;
}

VolumeRun::Kept VolumeRun::projection(Value value) {
  if (projections_.contains(value)) return projections_[value];
  const Node& node = plan_.graph.nodes[value - 1];
  const auto kept = std::make_shared<KeptImage>(memory_);
  kept->store = make_projection(std::get<Project>(node.operation).kind, plan_.graph.shape_of(value),
                                node.nodata, kept->memory);
  for (int z = 0; z < depth_; ++z) compute(node.inputs[0], z, *kept->store);
  rings_.clear();
  return projections_[value] = kept;
}

}  // namespace imgfilt
