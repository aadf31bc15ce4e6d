#include "backends/cuda/algorithms.h"

#include <algorithm>
#include <stdexcept>

#include "core/chain/integer_sums.h"

namespace imgfilt::cuda {
namespace {

template <class Op>
bool is(const Step& step) {
  return std::holds_alternative<Op>(step.operation);
}

bool suits_window_3x3(const Step& step) {
  if (step.halo().x != 1 || step.halo().y != 1 || step.input.type != step.output.type) return false;
  const auto* op = std::get_if<Convolve>(&step.operation);
  if (op == nullptr) return !is<SharpenVisible>(step);
  if (op->width != 3 || op->height != 3) return false;
  if (step.input.type == SampleType::u8) return packed_sums(step).has_value();
  return step.input.type == SampleType::f32 || (step.input.type == SampleType::u16 && integer_sums(step));
}

bool is_short_mirrored_line(const Step& step) {
  const auto* op = std::get_if<Convolve>(&step.operation);
  return op != nullptr && op->is_mirrored_line() && op->weights.size() / 2 <= kLargestFusedRadius &&
         integer_sums(step) && size_of(step.output.type) <= 2 &&
         std::ranges::all_of(op->weights, [](double weight) { return weight >= 0 && weight <= 65535; });
}

bool suits_fused_fixed_blur(const Step& row, const Step& column) {
  if (is<FixedSmooth>(row) && is<FixedSmooth>(column)) return row.halo().x <= kLargestFusedRadius;
  return is_short_mirrored_line(row) && is_short_mirrored_line(column) && row.input.type == SampleType::u8 &&
         row.output.type == SampleType::u16 && row.halo().x > 0 && row.halo().x == column.halo().y &&
         column.input_bounds.value().greatest < 32768;
}

bool is_line_of_ones(const Step& step) {
  const auto* op = std::get_if<Convolve>(&step.operation);
  return op != nullptr && op->is_mirrored_line() && is_exact_in_f64(step) &&
         std::ranges::count(op->weights, 1) == std::ssize(op->weights);
}

bool is_square(const Step& column, const Step& row) {
  return column.halo().x == 0 && row.halo().y == 0 && column.halo().y == row.halo().x && row.halo().x > 0;
}

bool suits_fused_box(const Step& column, const Step& row) {
  if (!is_square(column, row) || !is_line_of_ones(column) || !is_line_of_ones(row)) return false;
  const std::optional<IntegerSums> sums = integer_sums(column);
  return sums && sums->start == 0 && sums->divisor == 1 && !sums->magnitude && integer_sums(row) &&
         row.halo().x * row.input.channels() <= kWidestFusedBoxSamples;
}

bool suits_fused_extremum(const Step& column, const Step& row) {
  return is<Extremum>(column) && is<Extremum>(row) && is_square(column, row) &&
         row.halo().x <= kLargestFusedExtremumRadius &&
         row.halo().x * static_cast<int>(row.input.pixel_bytes()) <= kWidestFusedExtremumBytes;
}

Algorithm algorithm_for(const Step& step, int multiprocessors) {
  const Halo halo = step.halo();
  if (is<Stretch>(step)) throw std::logic_error("a Stretch is unresolved");
  if (is<SharpenVisible>(step)) return sharpen_visible(step);
  if (suits_window_3x3(step)) return window_3x3(step, false);
  if (halo.x == 0 && halo.y == 0 && !is<Smooth>(step)) return pointwise(step);
  if (is<Extremum>(step)) return halo.x == 0 ? column_extremum(step, multiprocessors) : doubling_row(step);
  if (is_line_of_ones(step) && halo.x + halo.y > 2)
    return halo.x == 0 ? column_sum(step, multiprocessors) : doubling_row(step);
  if (is<Median>(step) && halo.x <= kLargestMedianNetwork / 2) return median_network(step);
  if (is<Median>(step)) return median_ordinal(step, multiprocessors);
  return general_window(step);
}

/// Two steps of one filter as one kernel. A border then applies once, not twice, which comes to the same:
/// each step of such a pair reaches along one axis only, and turns zeros into zeros.
std::optional<Algorithm> fused_algorithm_for(const Chain& chain, std::size_t index, int multiprocessors) {
  const Step& first = chain.steps[index];
  const Step& second = chain.steps[index + 1];
  const auto reads_between = [&](const Step& step) { return step.original == index + 1; };
  if (first.filter != second.filter || std::ranges::any_of(chain.steps, reads_between)) return std::nullopt;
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

std::vector<Pass> choose_algorithms(const Chain& chain, int multiprocessors) {
  std::vector<Pass> passes;
  std::vector<std::size_t> pass_of_step;
  while (pass_of_step.size() < chain.steps.size()) {
    const std::size_t index = pass_of_step.size();
    const Step& step = chain.steps[index];
    Pass pass;
    pass.input = step.input;
    pass.halo = step.halo();
    pass.border = step.border;
    if (step.original) pass.original = pass_of_step[*step.original];
    if (auto fused = index + 1 < chain.steps.size() ? fused_algorithm_for(chain, index, multiprocessors)
                                                    : std::nullopt) {
      const Halo more = chain.steps[index + 1].halo();
      pass.algorithm = std::move(*fused);
      pass.halo = {pass.halo.x + more.x, pass.halo.y + more.y};
      pass.step_count = 2;
    } else {
      pass.algorithm = algorithm_for(step, multiprocessors);
    }
    pass_of_step.insert(pass_of_step.end(), pass.step_count, passes.size());
    passes.push_back(std::move(pass));
  }
  return passes;
}

}  // namespace imgfilt::cuda
