#include "backends/tbb/algorithms.h"

#include <algorithm>
#include <stdexcept>

#include "backends/tbb/column_chunks.h"
#include "backends/tbb/kernels/kernels.h"
#include "core/graph/integer_sums.h"
#include "core/overloaded.h"

namespace imgfilt::cpu {
namespace {

// From these lengths on, the algorithms whose cost does not grow with the length are faster.
constexpr int kRunningColumnFrom = 5;
constexpr int kRunningRowFrom = 9;
constexpr int kBlockExtremumFrom = 11;
constexpr int kDoublingExtremumFrom = 9;

/// A column that takes this many bytes no longer fits the cache once a tile is wide enough for its halo.
constexpr std::size_t kChunkedColumnBytes = 600;

Stage chunked_if_tall(Stage stage) {
  const Halo halo = stage.node.halo();
  const bool is_tall =
      static_cast<std::size_t>(2 * halo.y) * stage.node.input.pixel_bytes() >= kChunkedColumnBytes;
  return is_tall && halo.x == 0 ? in_column_chunks(std::move(stage)) : stage;
}

/// Quads pay once they hold two weights each.
bool is_dense(const Convolve& op) {
  return std::ssize(op.weights) - std::ranges::count(op.weights, 0) >= 2 * op.width * quad_groups(op.height);
}

Stage convolve_stage(const Node& node, const Convolve& op) {
  const bool is_exact = is_exact_in_f64(node);
  const bool is_box = is_exact && std::ranges::all_of(op.weights, [](double weight) { return weight == 1; });
  if (is_box && op.width == 1 && op.height >= kRunningColumnFrom && is_integer(node.input.type) &&
      op.is_mirrored_line()) {
    return {node, make_running_column, "running sum down each column", 1, 2 * node.input.pixel_bytes()};
  }
  if (is_box && op.height == 1 && op.width >= kRunningRowFrom && node.input.type != SampleType::u8) {
    return {node, make_running_row, "running sum along each row"};
  }
  if (packed_sums(node)) return {node, make_packed_convolve, "weight groups in 16-bit lanes"};
  if (!integer_sums(node)) return chunked_if_tall({node, make_real_convolve, "taps in f64 lanes"});
  if (is_dense(op) && suits_quad_convolve(node)) {
    const auto quad_bytes =
        static_cast<std::size_t>(quad_groups(op.height) * kQuadRows) * node.input.pixel_bytes();
    return {node, make_quad_convolve, "dot products of four rows of bytes", kQuadRows, quad_bytes};
  }
  if (!suits_paired_convolve(node)) return {node, make_wide_convolve, "weight groups in 32-bit lanes"};
  if (op.width == 1 && op.is_mirrored_line() && node.input.type == SampleType::u16) {
    return chunked_if_tall({node, make_paired_column, "mirrored taps, 16 into 32 bits", kColumnRows});
  }
  return {node, make_paired_convolve, "pairs of weight groups, 16 into 32 bits"};
}

Stage median_stage(const Node& node, int size) {
  if (size <= kLargestMedianNetwork) {
    return {node, make_median_network, "selection network shared between rows", median_network_rows(size)};
  }
  if (node.input.type == SampleType::u8) {
    constexpr std::size_t kBusyHistogramBytes = 96;
    return {node, make_median_histogram, "two-level column histograms", 1,
            kBusyHistogramBytes * node.input.pixel_bytes()};
  }
  return {node, make_median_ranks, "walk through each tile's sorted samples", median_rank_tile(size)};
}

Stage extremum_stage(const Node& node, const Extremum& op) {
  if (op.width == 1 && op.height >= kBlockExtremumFrom) {
    return {node, make_block_extremum, "van Herk/Gil-Werman blocks", 1,
            static_cast<std::size_t>(op.height) * node.input.pixel_bytes()};
  }
  if (op.height == 1 && op.width >= kDoublingExtremumFrom) {
    return {node, make_doubling_extremum, "growing spans"};
  }
  return {node, make_window_extremum, "direct window"};
}

Stage stage_for(const Node& node) {
  return std::visit(Overloaded{
                        [&](const Convolve& op) { return convolve_stage(node, op); },
                        [&](const Smooth& op) {
                          return chunked_if_tall({node, make_smooth, "mirrored taps in f32 lanes",
                                                  op.axis == Axis::y ? kColumnRows : 1});
                        },
                        [&](const FixedSmooth& op) {
                          return Stage{node, make_fixed_smooth, "mirrored taps in 16-bit lanes",
                                       op.axis == Axis::y ? kColumnRows : 1};
                        },
                        [&](const Gradient&) {
                          return Stage{node, make_gradient, "both directions at once"};
                        },
                        [&](const SharpenVisible&) {
                          return Stage{node, make_sharpen_visible, "neighbours masked by their alpha"};
                        },
                        [&](const Median& op) { return median_stage(node, op.size); },
                        [&](const Extremum& op) { return extremum_stage(node, op); },
                        [&](const Stretch&) -> Stage { throw std::logic_error("a Stretch is unresolved"); },
                        [&](const auto&) {
                          return Stage{node, make_pointwise, "pointwise"};
                        },
                    },
                    node.operation);
}

bool ranks_floats(const Node& node) {
  return node.input.type == SampleType::f32 &&
         (std::holds_alternative<Median>(node.operation) || std::holds_alternative<Extremum>(node.operation));
}

/// A stage that changes only the samples' representation. Its operation is an identity, for its halo of 0.
Stage recoding_stage(MakeKernel* make_kernel, Border border, PixelFormat input, PixelFormat output) {
  return {{Convolve{.weights = {1}}, border, input, output}, make_kernel, {}};
}

}  // namespace

Plan choose_algorithms(const Graph& graph) {
  Plan plan;
  std::vector<std::size_t> first_stage_of_step;
  for (std::size_t index = 0; index < graph.steps.size(); ++index) {
    Node node = graph.steps[index];
    first_stage_of_step.push_back(plan.stages.size());
    if (node.original) node.original = first_stage_of_step[*node.original];

    // Floats are ranked as their order keys, which last through all such steps of a filter.
    const auto shares_keys = [&](std::size_t other) {
      return other < graph.steps.size() && graph.steps[other].filter == node.filter &&
             ranks_floats(graph.steps[other]);
    };
    const bool uses_keys = ranks_floats(node);
    const PixelFormat floats = node.input;
    const PixelFormat keys{SampleType::i32, floats.color};
    if (uses_keys && !shares_keys(index - 1))
      plan.stages.push_back(recoding_stage(make_keys, node.border, floats, keys));
    if (uses_keys) node.input = node.output = keys;
    plan.stages.push_back(stage_for(node));
    plan.step_algorithms.push_back(plan.stages.back().algorithm);
    if (uses_keys && !shares_keys(index + 1))
      plan.stages.push_back(recoding_stage(make_keys, node.border, keys, floats));
  }
  if (plan.stages.empty()) {
    plan.stages.push_back(
        recoding_stage(make_copy, Border::replicate, graph.input.format, graph.input.format));
  }
  return plan;
}

}  // namespace imgfilt::cpu
