#include "core/graph/graph.h"

#include <cmath>

#include "core/overloaded.h"

namespace imgfilt {
namespace {

Halo halo_of_line(Axis axis, std::size_t weights_from_centre) {
  const int radius = static_cast<int>(weights_from_centre) - 1;
  return axis == Axis::x ? Halo{radius, 0} : Halo{0, radius};
}

}  // namespace

Halo Node::halo() const {
  return std::visit(Overloaded{
                        [](const Convolve& op) {
                          return Halo{std::max(op.anchor_x, op.width - 1 - op.anchor_x),
                                      std::max(op.anchor_y, op.height - 1 - op.anchor_y)};
                        },
                        [](const Smooth& op) { return halo_of_line(op.axis, op.weights.size()); },
                        [](const FixedSmooth& op) { return halo_of_line(op.axis, op.weights.size()); },
                        [](const Gradient&) {
                          return Halo{1, 1};
                        },
                        [](const SharpenVisible&) {
                          return Halo{1, 1};
                        },
                        [](const Median& op) {
                          return Halo{op.size / 2, op.size / 2};
                        },
                        [](const Extremum& op) {
                          return Halo{op.width / 2, op.height / 2};
                        },
                        [](const auto&) { return Halo{}; },
                    },
                    operation);
}

std::optional<Bounds> Node::sum_bounds() const {
  const auto* convolve = std::get_if<Convolve>(&operation);
  if (convolve == nullptr || !input_bounds) return std::nullopt;
  Bounds sum;
  for (const double weight : convolve->weights) {
    if (weight != std::floor(weight)) return std::nullopt;
    sum.least += weight * (weight < 0 ? input_bounds->greatest : input_bounds->least);
    sum.greatest += weight * (weight < 0 ? input_bounds->least : input_bounds->greatest);
  }
  return sum;
}

Halo Graph::halo() const {
  Halo total;
  for (const Node& step : steps) {
    total.x += step.halo().x;
    total.y += step.halo().y;
  }
  return total;
}

Span Graph::source_rows(Span output_rows) const {
  const Span image{0, input.height};
  const Span needed = output_rows.grown(halo().y);
  return wraps() && !image.contains(needed) ? image : needed.within(image);
}

Graph Graph::prefix(std::size_t step_count) const {
  return {input, {steps.begin(), steps.begin() + static_cast<std::ptrdiff_t>(step_count)}};
}

}  // namespace imgfilt
