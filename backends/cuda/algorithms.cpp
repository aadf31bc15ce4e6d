#include "backends/cuda/algorithms.h"

#include <algorithm>
#include <stdexcept>

#include "core/graph/integer_sums.h"

namespace imgfilt::cuda {
namespace {

template <class Op>
bool is(const Node& node) {
  return std::holds_alternative<Op>(node.operation);
}

bool suits_window_3x3(const Node& node) {
  if (node.halo().x != 1 || node.halo().y != 1 || node.input.type != node.output.type) return false;
  const auto* op = std::get_if<Convolve>(&node.operation);
  if (op == nullptr) return !is<SharpenVisible>(node);
  if (op->width != 3 || op->height != 3) return false;
  if (node.input.type == SampleType::u8) return packed_sums(node).has_value();
  return node.input.type == SampleType::f32 || (node.input.type == SampleType::u16 && integer_sums(node));
}

bool is_short_mirrored_line(const Node& node) {
  const auto* op = std::get_if<Convolve>(&node.operation);
  return op != nullptr && op->is_mirrored_line() && op->weights.size() / 2 <= kLargestFusedRadius &&
         integer_sums(node) && size_of(node.output.type) <= 2 &&
         std::ranges::all_of(op->weights, [](double weight) { return weight >= 0 && weight <= 65535; });
}

bool suits_fused_fixed_blur(const Node& row, const Node& column) {
  if (is<FixedSmooth>(row) && is<FixedSmooth>(column)) return row.halo().x <= kLargestFusedRadius;
  return is_short_mirrored_line(row) && is_short_mirrored_line(column) && row.input.type == SampleType::u8 &&
         row.output.type == SampleType::u16 && row.halo().x > 0 && row.halo().x == column.halo().y &&
         column.input_bounds.value().greatest < 32768;
}

bool is_line_of_ones(const Node& node) {
  const auto* op = std::get_if<Convolve>(&node.operation);
  return op != nullptr && op->is_mirrored_line() && is_exact_in_f64(node) &&
         std::ranges::count(op->weights, 1) == std::ssize(op->weights);
}

bool is_square(const Node& column, const Node& row) {
  return column.halo().x == 0 && row.halo().y == 0 && column.halo().y == row.halo().x && row.halo().x > 0;
}

bool suits_fused_box(const Node& column, const Node& row) {
  if (!is_square(column, row) || !is_line_of_ones(column) || !is_line_of_ones(row)) return false;
  const std::optional<IntegerSums> sums = integer_sums(column);
  return sums && sums->start == 0 && sums->divisor == 1 && !sums->magnitude && integer_sums(row) &&
         row.halo().x * row.input.channels() <= kWidestFusedBoxSamples;
}

bool suits_fused_extremum(const Node& column, const Node& row) {
  return is<Extremum>(column) && is<Extremum>(row) && is_square(column, row) &&
         row.halo().x <= kLargestFusedExtremumRadius &&
         row.halo().x * static_cast<int>(row.input.pixel_bytes()) <= kWidestFusedExtremumBytes;
}

Algorithm algorithm_for(const Node& node, int multiprocessors) {
  const Halo halo = node.halo();
  if (is<Stretch>(node)) throw std::logic_error("a Stretch is unresolved");
  if (is<SharpenVisible>(node)) return sharpen_visible(node);
  if (suits_window_3x3(node)) return window_3x3(node, false);
  if (halo.x == 0 && halo.y == 0 && !is<Smooth>(node)) return pointwise(node);
  if (is<Extremum>(node)) return halo.x == 0 ? column_extremum(node, multiprocessors) : doubling_row(node);
  if (is_line_of_ones(node) && halo.x + halo.y > 2)
    return halo.x == 0 ? column_sum(node, multiprocessors) : doubling_row(node);
  if (is<Median>(node) && halo.x <= kLargestMedianNetwork / 2) return median_network(node);
  if (is<Median>(node)) return median_ordinal(node, multiprocessors);
  return general_window(node);
}

/// Two steps of one filter as one kernel. A border then applies once, not twice, which comes to the same:
/// each step of such a pair reaches along one axis only, and turns zeros into zeros.
std::optional<Algorithm> fused_algorithm_for(const Graph& graph, std::size_t index, int multiprocessors) {
  const Node& first = graph.steps[index];
  const Node& second = graph.steps[index + 1];
  const auto reads_between = [&](const Node& node) { return node.original == index + 1; };
  if (first.filter != second.filter || std::ranges::any_of(graph.steps, reads_between)) return std::nullopt;
  if (suits_window_3x3(first) && is<KeepAlpha>(second) && second.original == index)
    return window_3x3(first, true);
  if (suits_fused_fixed_blur(first, second)) return fused_fixed_blur(first, second);
  if (suits_fused_box(first, second)) return fused_box(first, second, multiprocessors);
  if (suits_fused_extremum(first, second)) return fused_extremum(first);
  if (is<Smooth>(first) && is<Smooth>(second) && first.halo().y > 0 &&
      first.halo().y <= kLargestFusedSmoothRadius) {
    return fused_smooth(first, second);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Pass> choose_algorithms(const Graph& graph, int multiprocessors) {
  std::vector<Pass> passes;
  std::vector<std::size_t> pass_of_step;
  while (pass_of_step.size() < graph.steps.size()) {
    const std::size_t index = pass_of_step.size();
    const Node& node = graph.steps[index];
    Pass pass;
    pass.input = node.input;
    pass.halo = node.halo();
    pass.border = node.border;
    if (node.original) pass.original = pass_of_step[*node.original];
    if (auto fused = index + 1 < graph.steps.size() ? fused_algorithm_for(graph, index, multiprocessors)
                                                    : std::nullopt) {
      const Halo more = graph.steps[index + 1].halo();
      pass.algorithm = std::move(*fused);
      pass.halo = {pass.halo.x + more.x, pass.halo.y + more.y};
      pass.step_count = 2;
    } else {
      pass.algorithm = algorithm_for(node, multiprocessors);
    }
    pass_of_step.insert(pass_of_step.end(), pass.step_count, passes.size());
    passes.push_back(std::move(pass));
  }
  return passes;
}

}  // namespace imgfilt::cuda
