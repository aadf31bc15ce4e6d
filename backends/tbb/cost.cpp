#include "backends/tbb/cost.h"

#include <algorithm>

#include "core/graph/integer_sums.h"
#include "core/overloaded.h"

namespace imgfilt::cpu {
namespace {

/// On one core, rounded from the kernel benchmark's sweep.
double nanoseconds_per_sample(const Node& node) {
  const auto bytes = static_cast<double>(size_of(node.input.type));
  return std::visit(Overloaded{
                        [&](const Convolve& op) {
                          const auto count = [&](double weight) {
                            return static_cast<double>(std::ranges::count(op.weights, weight));
                          };
                          const auto cells = static_cast<double>(op.weights.size());
                          if (count(1) == cells && is_exact_in_f64(node)) return 0.2 * bytes;
                          return 0.1 * bytes +
                                 (cells - count(0)) * (integer_sums(node) ? 0.013 * bytes : 0.08);
                        },
                        [](const Smooth& op) { return 0.06 * static_cast<double>(op.weights.size()); },
                        [](const FixedSmooth& op) { return 0.025 * static_cast<double>(op.weights.size()); },
                        [&](const Median& op) {
                          if (op.size <= 9) return 0.015 * op.size * op.size * bytes;
                          return node.input.type == SampleType::u8 ? 9.0 : 30.0;
                        },
                        [&](const auto&) { return 0.15 * bytes; },
                    },
                    node.operation);
}

}  // namespace

double estimate_seconds(const Graph& graph, int threads) {
  double nanoseconds = 0;
  for (const Node& node : graph.steps) nanoseconds += nanoseconds_per_sample(node) * node.input.channels();
  return 1e-9 * nanoseconds * static_cast<double>(graph.input.pixels()) / threads;
}

}  // namespace imgfilt::cpu
