#include "backends/work_estimate.h"

#include <algorithm>

#include "core/chain/integer_sums.h"
#include "core/overloaded.h"

namespace imgfilt {
namespace {

// The GPU's two figures are cautious assumptions for a modest card, not measurements.
constexpr double kCopyBytesPerSecond = 10e9;
constexpr double kCoresToMatchGpu = 40;

/// On one core, rounded from the kernel benchmark's sweep.
double nanoseconds_per_sample(const Step& step) {
  const auto bytes = static_cast<double>(size_of(step.input.type));
  return std::visit(Overloaded{
                        [&](const Convolve& op) {
                          const auto count = [&](double weight) {
                            return static_cast<double>(std::ranges::count(op.weights, weight));
                          };
                          const auto cells = static_cast<double>(op.weights.size());
                          if (count(1) == cells && is_exact_in_f64(step)) return 0.2 * bytes;
                          return 0.1 * bytes +
                                 (cells - count(0)) * (integer_sums(step) ? 0.013 * bytes : 0.08);
                        },
                        [](const Smooth& op) { return 0.06 * static_cast<double>(op.weights.size()); },
                        [](const FixedSmooth& op) { return 0.025 * static_cast<double>(op.weights.size()); },
                        [&](const Median& op) {
                          if (op.size <= 9) return 0.015 * op.size * op.size * bytes;
                          return step.input.type == SampleType::u8 ? 9.0 : 30.0;
                        },
                        [&](const auto&) { return 0.15 * bytes; },
                    },
                    step.operation);
}

/// Large medians are where the GPU's algorithms grow with the size, and the CPU's hardly do.
double gpu_penalty(const Step& step) {
  const auto* median = std::get_if<Median>(&step.operation);
  if (median == nullptr || median->size <= 7) return 1;
  return is_integer(step.input.type) ? 4 : median->size * median->size / 20.0;
}

}  // namespace

WorkEstimate estimate_work(const Chain& chain, int threads) {
  WorkEstimate estimate{
      0, static_cast<double>(chain.input.bytes() + chain.output().bytes()) / kCopyBytesPerSecond};
  for (const Step& step : chain.steps) {
    const double seconds = 1e-9 * nanoseconds_per_sample(step) * static_cast<double>(chain.input.pixels()) *
                           step.input.channels();
    estimate.cpu_seconds += seconds / threads;
    estimate.gpu_seconds += seconds * gpu_penalty(step) / kCoresToMatchGpu;
  }
  return estimate;
}

}  // namespace imgfilt
