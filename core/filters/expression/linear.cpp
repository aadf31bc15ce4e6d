#include "core/filters/expression/assembler.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// What is known of a value: it is a multiple of `unit`, a power of two, and at most `bound` in magnitude.
struct Granularity {
  double unit;
  double bound;
};

double unit_of(float number) {
  double unit = 1;
  while (unit > 0x1p-30 && number / unit != std::floor(number / unit)) unit /= 2;
  return unit;
}

/// Returns the finest unit among the steps, or nothing unless every step is linear and exact in f32.
std::optional<double> exact_unit(std::span<const Instruction> steps, double white) {
  std::vector<Granularity> known;
  double finest = 1;
  for (const Instruction& step : steps) {
    const auto is_number = [&](int place) {
      return steps.begin()[step.operands[place]].code == Opcode::number;
    };
    const Granularity a = step.read().empty() ? Granularity{} : known.begin()[step.operands[0]];
    const Granularity b = step.read().empty() ? Granularity{} : known.begin()[step.operands[1]];
    if (step.code == Opcode::number && std::isfinite(step.number)) {
      known.push_back({unit_of(step.number), std::fabs(step.number)});
    } else if (step.code == Opcode::load && step.channel == Instruction::kOwnChannel) {
      known.push_back({1, white});
    } else if (step.code == Opcode::negate) {
      known.push_back(a);
    } else if (step.code == Opcode::add || step.code == Opcode::subtract ||
               (step.code == Opcode::distance && &step == &steps.back())) {
      known.push_back({std::min(a.unit, b.unit), a.bound + b.bound});
    } else if (step.code == Opcode::multiply && (is_number(0) || is_number(1))) {
      known.push_back({a.unit * b.unit, a.bound * b.bound});
    } else {
      return std::nullopt;
    }
    finest = std::min(finest, known.back().unit);
    if (known.back().bound > 0x1p24 * known.back().unit || finest < 0x1p-20) return std::nullopt;
  }
  return finest;
}

/// Works back from the sum, and hands each step's weight on to its operands.
Kernel kernel_of(std::span<const Instruction> steps, Halo halo, double unit) {
  Kernel kernel = Kernel::centred(2 * halo.x + 1, 2 * halo.y + 1, {}, 1 / unit);
  kernel.weights.resize(static_cast<std::size_t>(kernel.width) * static_cast<std::size_t>(kernel.height));
  std::vector<double> weights(steps.size());
  weights.back() = 1 / unit;
  for (std::size_t index = steps.size(); index-- > 0;) {
    const Instruction& step = steps[index];
    const double weight = weights[index];
    const auto [a, b, unused] = step.operands;
    if (step.code == Opcode::number) {
      kernel.offset += weight * step.number;
    } else if (step.code == Opcode::load) {
      kernel.weights.begin()[(step.dy + halo.y) * kernel.width + step.dx + halo.x] += weight;
    } else if (step.code == Opcode::multiply) {
      const bool is_first = steps.begin()[a].code == Opcode::number;
      weights.begin()[is_first ? b : a] += weight * steps.begin()[is_first ? a : b].number;
    } else {
      weights.begin()[a] += step.code == Opcode::negate ? -weight : weight;
      if (step.code != Opcode::negate) weights.begin()[b] += step.code == Opcode::add ? weight : -weight;
    }
  }
  return kernel;
}

}  // namespace

bool add_as_kernel(GraphBuilder& builder, const Expression& expression, SampleType output) {
  if (!is_integer(output) || expression.results.size() > 1) return false;
  const std::vector<Instruction>& all = expression.instructions;
  const auto step_at = [&](int index) -> const Instruction& { return all.begin()[index]; };
  // The sum may be divided by a whole number, and its magnitude taken, in either order.
  int sum = expression.results[0];
  double divisor = 1;
  bool magnitude = false;
  for (;; sum = step_at(sum).operands[0]) {
    const Instruction& step = step_at(sum);
    magnitude = magnitude || step.code == Opcode::abs || step.code == Opcode::distance;
    if (step.code == Opcode::abs) continue;
    if (step.code != Opcode::divide || divisor != 1 || step_at(step.operands[1]).code != Opcode::number)
      break;
    divisor = step_at(step.operands[1]).number;
  }
  const std::span<const Instruction> steps(all.begin(), all.begin() + sum + 1);
  const std::optional<double> unit = exact_unit(steps, white_of(output));
  if (!unit || !(divisor >= 1) || divisor != std::floor(divisor)) return false;
  // Up to 2^22, a quotient that is not a tie is too far from a tie for f32 to round it to the wrong side.
  if (divisor > 1 && divisor / *unit * white_of(output) > 0x1p22) return false;

  Kernel kernel = kernel_of(steps, expression.halo(), *unit);
  kernel.divisor *= divisor;
  add_kernel_passes(builder, kernel, magnitude);
  return true;
}

}  // namespace imgfilt
