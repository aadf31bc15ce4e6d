#include "backends/cuda/algorithms.h"

#include "core/graph/integer_sums.h"
#include "core/graph/schedule.h"

namespace imgfilt::cuda {
namespace {

template <class Op>
bool have_equal_weights(const Node& first, const Node& second) {
  return first.is<Op>() && second.is<Op>() &&
         std::get<Op>(first.operation).weights == std::get<Op>(second.operation).weights;
}

/// Empty unless the node is a 3x3 window that has such a kernel.
std::optional<Algorithm> in_registers(const Node& node, bool keep_alpha) {
  if (node.halo().x != 1 || node.halo().y != 1 || node.input.type != node.output.type) return std::nullopt;
  if (const auto* op = std::get_if<Convolve>(&node.operation)) {
    const SampleType type = node.input.type;
    const bool fits = type == SampleType::u8
                          ? packed_sums(node).has_value()
                          : type == SampleType::f32 || (type == SampleType::u16 && integer_sums(node));
    if (op->width != 3 || op->height != 3 || !fits) return std::nullopt;
  }
  if (const auto* op = std::get_if<Rank>(&node.operation); op && !op->is_square_median(3))
    return std::nullopt;
  return std::visit(
      [&](const auto& op) -> std::optional<Algorithm> {
        if constexpr (requires { window_3x3(node, op, keep_alpha); }) return window_3x3(node, op, keep_alpha);
        return std::nullopt;
      },
      node.operation);
}

bool is_short_mirrored_line(const Node& node) {
  const auto* op = std::get_if<Convolve>(&node.operation);
  return op != nullptr && op->is_mirrored_line() && op->weights.size() / 2 <= kLargestFusedRadius &&
         integer_sums(node) && size_of(node.output.type) <= 2 &&
         std::ranges::all_of(op->weights, [](double weight) { return weight >= 0 && weight <= 65535; });
}

bool suits_fused_fixed_blur(const Node& row, const Node& column) {
  if (have_equal_weights<FixedSmooth>(row, column))
    return row.input.type == SampleType::u8 && column.output.type == SampleType::u8 &&
           row.halo().x <= kLargestFusedRadius;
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
  const auto* down = std::get_if<Extremum>(&column.operation);
  const auto* along = std::get_if<Extremum>(&row.operation);
  return down != nullptr && along != nullptr && down->greatest == along->greatest && is_square(column, row) &&
         row.halo().x <= kLargestFusedExtremumRadius &&
         row.halo().x * static_cast<int>(row.input.pixel_bytes()) <= kWidestFusedExtremumBytes;
}

/// Two nodes of one filter as one kernel. A border then applies once, not twice, which comes to the same:
/// each node of such a pair reaches along one axis only, and turns zeros into zeros.
std::optional<Algorithm> fused_algorithm_for(const Node& first, const Node& second, int multiprocessors) {
  if (first.border != second.border || first.input.has_many_channels()) return std::nullopt;
  if (second.is<KeepAlpha>() && second.inputs[1] == first.inputs[0]) return in_registers(first, true);
  if (suits_fused_fixed_blur(first, second)) return fused_fixed_blur(first, second);
  if (suits_fused_box(first, second)) return fused_box(first, second, multiprocessors);
  if (suits_fused_extremum(first, second)) return fused_extremum(first);
  if (have_equal_weights<Smooth>(first, second) && first.halo().y > 0 &&
      first.halo().y <= kLargestFusedSmoothRadius) {
    return fused_smooth(first, second);
  }
  return std::nullopt;
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const Convolve& op, int multiprocessors) {
  if (op.weights.size() == 1) return scaling(node);
  if (std::optional<Algorithm> bent = polyline(node)) return std::move(*bent);
  if (!is_line_of_ones(node) || op.weights.size() <= 5) return general_convolve(node);
  return op.width == 1 ? column_sum(node, multiprocessors) : row_sum(node);
}

template <>
Algorithm algorithm_for(const Node& node, const Rank& op, int multiprocessors) {
  constexpr int kFewestSortedCells = 50;
  if (op.is_square_median(kLargestMedianNetwork)) return median_network(node);
  return op.window.is_rectangle() && op.window.area() >= kFewestSortedCells
             ? rank_sorted_tile(node, multiprocessors)
             : rank_by_bits(node);
}

template <>
Algorithm algorithm_for(const Node& node, const Extremum& op, int multiprocessors) {
  return op.width == 1 ? column_extremum(node, multiprocessors) : row_extremum(node);
}

std::vector<Launch> choose_algorithms(const Graph& graph, int multiprocessors) {
  const Schedule schedule(graph);
  std::vector<Launch> launches;
  for (std::size_t index = 0; index < graph.nodes.size(); index = launches.back().last_node + 1) {
    const Node& node = graph.nodes[index];
    if (schedule.slots[index + 1].readers == std::vector{index + 1}) {
      const Node& next = graph.nodes[index + 1];
      const bool may_fuse = next.filter == node.filter && !node.is_source() && next.inputs[0] == index + 1;
      if (auto fused = may_fuse ? fused_algorithm_for(node, next, multiprocessors) : std::nullopt) {
        launches.push_back(
            {*fused, index, index + 1, {node.halo().x + next.halo().x, node.halo().y + next.halo().y}});
        continue;
      }
    }
    const auto alone = [&]<class Op>(const Op& op) {
      if (ReadsAlpha<Op> && node.input.has_many_channels() && node.input.has_alpha())
        return alpha_by_definition(node);
      if constexpr (Pointwise<Op>)
        return pointwise(node);
      else
        return algorithm_for(node, op, multiprocessors);
    };
    const std::optional<Algorithm> small = node.is_source() ? Algorithm{"upload"} : in_registers(node, false);
    launches.push_back({small ? *small : visit_operation(node, alone), index, index, node.halo()});
  }
  return launches;
}

double kernel_seconds(const Graph& graph, int multiprocessors) {
  double picoseconds = 0;
  if (const Warp* warp = graph.warp()) {
    const double taps = warp->sampler.taps * warp->sampler.taps * graph.input.format.channels();
    return 1e-12 * (10 + 0.5 * taps) * static_cast<double>(graph.output().pixels()) * kPricedMultiprocessors /
           multiprocessors;
  }
  for (const Launch& launch : choose_algorithms(graph, multiprocessors)) {
    picoseconds += launch.algorithm.picoseconds * graph.nodes[launch.first_node].input.channels() *
                   static_cast<double>(graph.shape_of(launch.last_node + 1).pixels());
  }
  return 1e-12 * picoseconds * kPricedMultiprocessors / multiprocessors;
}

}  // namespace imgfilt::cuda
