#include "backends/tbb/algorithms.h"

#include <algorithm>
#include <stdexcept>

#include "backends/tbb/column_chunks.h"
#include "backends/tbb/kernels/kernels.h"
#include "core/chain/integer_sums.h"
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
  const Halo halo = stage.step.halo();
  const bool is_tall =
      static_cast<std::size_t>(2 * halo.y) * stage.step.input.pixel_bytes() >= kChunkedColumnBytes;
  return is_tall && halo.x == 0 ? in_column_chunks(std::move(stage)) : stage;
}

/// Quads pay once they hold two weights each.
bool is_dense(const Convolve& op) {
  return std::ssize(op.weights) - std::ranges::count(op.weights, 0) >= 2 * op.width * quad_groups(op.height);
}

Stage convolve_stage(const Step& step, const Convolve& op) {
  const bool is_exact = is_exact_in_f64(step);
  const bool is_box = is_exact && std::ranges::all_of(op.weights, [](double weight) { return weight == 1; });
  if (is_box && op.width == 1 && op.height >= kRunningColumnFrom && is_integer(step.input.type) &&
      op.is_mirrored_line()) {
    return {step, make_running_column, "running sum down each column", 1, 2 * step.input.pixel_bytes()};
  }
  if (is_box && op.height == 1 && op.width >= kRunningRowFrom && step.input.type != SampleType::u8) {
    return {step, make_running_row, "running sum along each row"};
  }
  if (packed_sums(step)) return {step, make_packed_convolve, "weight groups in 16-bit lanes"};
  if (!integer_sums(step)) return chunked_if_tall({step, make_real_convolve, "taps in f64 lanes"});
  if (is_dense(op) && suits_quad_convolve(step)) {
    const auto quad_bytes =
        static_cast<std::size_t>(quad_groups(op.height) * kQuadRows) * step.input.pixel_bytes();
    return {step, make_quad_convolve, "dot products of four rows of bytes", kQuadRows, quad_bytes};
  }
  if (!suits_paired_convolve(step)) return {step, make_wide_convolve, "weight groups in 32-bit lanes"};
  if (op.width == 1 && op.is_mirrored_line() && step.input.type == SampleType::u16) {
    return chunked_if_tall({step, make_paired_column, "mirrored taps, 16 into 32 bits", kColumnRows});
  }
  return {step, make_paired_convolve, "pairs of weight groups, 16 into 32 bits"};
}

Stage median_stage(const Step& step, int size) {
  if (size <= kLargestMedianNetwork) {
    return {step, make_median_network, "selection network shared between rows", median_network_rows(size)};
  }
  if (step.input.type == SampleType::u8) {
    constexpr std::size_t kBusyHistogramBytes = 96;
    return {step, make_median_histogram, "two-level column histograms", 1,
            kBusyHistogramBytes * step.input.pixel_bytes()};
  }
  return {step, make_median_ranks, "walk through each tile's sorted samples", median_rank_tile(size)};
}

Stage extremum_stage(const Step& step, const Extremum& op) {
  if (op.width == 1 && op.height >= kBlockExtremumFrom) {
    return {step, make_block_extremum, "van Herk/Gil-Werman blocks", 1,
            static_cast<std::size_t>(op.height) * step.input.pixel_bytes()};
  }
  if (op.height == 1 && op.width >= kDoublingExtremumFrom) {
    return {step, make_doubling_extremum, "growing spans"};
  }
  return {step, make_window_extremum, "direct window"};
}

Stage stage_for(const Step& step) {
  return std::visit(Overloaded{
                        [&](const Convolve& op) { return convolve_stage(step, op); },
                        [&](const Smooth& op) {
                          return chunked_if_tall({step, make_smooth, "mirrored taps in f32 lanes",
                                                  op.axis == Axis::y ? kColumnRows : 1});
                        },
                        [&](const FixedSmooth& op) {
                          return Stage{step, make_fixed_smooth, "mirrored taps in 16-bit lanes",
                                       op.axis == Axis::y ? kColumnRows : 1};
                        },
                        [&](const Gradient&) {
                          return Stage{step, make_gradient, "both directions at once"};
                        },
                        [&](const SharpenVisible&) {
                          return Stage{step, make_sharpen_visible, "neighbours masked by their alpha"};
                        },
                        [&](const Median& op) { return median_stage(step, op.size); },
                        [&](const Extremum& op) { return extremum_stage(step, op); },
                        [&](const Stretch&) -> Stage { throw std::logic_error("a Stretch is unresolved"); },
                        [&](const auto&) {
                          return Stage{step, make_pointwise, "pointwise"};
                        },
                    },
                    step.operation);
}

bool ranks_floats(const Step& step) {
  return step.input.type == SampleType::f32 &&
         (std::holds_alternative<Median>(step.operation) || std::holds_alternative<Extremum>(step.operation));
}

/// A stage that changes only the samples' representation. Its operation is an identity, for its halo of 0.
Stage recoding_stage(MakeKernel* make_kernel, Border border, PixelFormat input, PixelFormat output) {
  return {{Convolve{.weights = {1}}, border, input, output}, make_kernel, {}};
}

}  // namespace

Plan choose_algorithms(const Chain& chain) {
  Plan plan;
  std::vector<std::size_t> first_stage_of_step;
  for (std::size_t index = 0; index < chain.steps.size(); ++index) {
    Step step = chain.steps[index];
    first_stage_of_step.push_back(plan.stages.size());
    if (step.original) step.original = first_stage_of_step[*step.original];

    // Floats are ranked as their order keys, which last through all such steps of a filter.
    const auto shares_keys = [&](std::size_t other) {
      return other < chain.steps.size() && chain.steps[other].filter == step.filter &&
             ranks_floats(chain.steps[other]);
    };
    const bool uses_keys = ranks_floats(step);
    const PixelFormat floats = step.input;
    const PixelFormat keys{SampleType::i32, floats.color};
    if (uses_keys && !shares_keys(index - 1))
      plan.stages.push_back(recoding_stage(make_keys, step.border, floats, keys));
    if (uses_keys) step.input = step.output = keys;
    plan.stages.push_back(stage_for(step));
    plan.step_algorithms.push_back(plan.stages.back().algorithm);
    if (uses_keys && !shares_keys(index + 1))
      plan.stages.push_back(recoding_stage(make_keys, step.border, keys, floats));
  }
  if (plan.stages.empty()) {
    plan.stages.push_back(
        recoding_stage(make_copy, Border::replicate, chain.input.format, chain.input.format));
  }
  return plan;
}

}  // namespace imgfilt::cpu
