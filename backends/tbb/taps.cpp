#include "backends/tbb/taps.h"

namespace imgfilt::cpu {

Taps::Taps(const Node& node, int largest_group) {
  const auto& op = std::get<Convolve>(node.operation);
  const auto pixel_bytes = static_cast<std::ptrdiff_t>(node.input.pixel_bytes());
  auto weight = op.weights.begin();
  for (int row = 0; row < op.height; ++row) {
    for (int column = 0; column < op.width; ++column, ++weight) {
      if (*weight != 0) places_.push_back({*weight, row - op.anchor_y, (column - op.anchor_x) * pixel_bytes});
    }
  }
  if (largest_group > 1) std::ranges::stable_sort(places_, {}, &Place::weight);
  for (const Place& place : places_) {
    if (groups_.empty() || groups_.back().weight != place.weight || groups_.back().size == largest_group)
      groups_.push_back({place.weight, 0});
    ++groups_.back().size;
  }
  samples_.resize(places_.size());
}

}  // namespace imgfilt::cpu
