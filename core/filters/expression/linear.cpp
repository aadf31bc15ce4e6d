#include "core/filters/expression/assembler.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// A value that is a whole multiple of `unit`, a power of two, and at most `bound` from 0.
struct Grain {
  double unit;
  double bound;
};

double unit_of(float number) {
  double unit = 1;
  while (unit > 0x1p-30 && number / unit != std::floor(number / unit)) unit /= 2;
  return unit;
}

/// The unit of the sum, if every step up to it is linear and is exact in f32.
std::optional<double> exact_unit(std::span<const Instruction> steps, double white) {
  std::vector<Grain> grains;
  double finest = 1;
  for (const Instruction& step : steps) {
    const auto is_number = [&](int place) {
      return steps.begin()[step.operands[place]].code == Opcode::number;
    };
    const Grain a = step.read().empty() ? Grain{} : grains.begin()[step.operands[0]];
    const Grain b = step.read().empty() ? Grain{} : grains.begin()[step.operands[1]];
    if (step.code == Opcode::number && std::isfinite(step.number)) {
      grains.push_back({unit_of(step.number), std::fabs(step.number)});
    } else if (step.code == Opcode::load && step.channel == Instruction::kOwnChannel) {
      grains.push_back({1, white});
    } else if (step.code == Opcode::negate) {
      grains.push_back(a);
    } else if (step.code == Opcode::add || step.code == Opcode::subtract ||
               (step.code == Opcode::distance && &step == &steps.back())) {
      grains.push_back({std::min(a.unit, b.unit), a.bound + b.bound});
    } else if (step.code == Opcode::multiply && (is_number(0) || is_number(1))) {
      grains.push_back({a.unit * b.unit, a.bound * b.bound});
    } else {
      return std::nullopt;
    }
    finest = std::min(finest, grains.back().unit);
    if (grains.back().bound > 0x1p24 * grains.back().unit || finest < 0x1p-20) return std::nullopt;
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
  // Up to this, a quotient that is no tie is too far from one for f32 to round it across.
  if (divisor > 1 && divisor / *unit * white_of(output) > 0x1p22) return false;

  Kernel kernel = kernel_of(steps, expression.halo(), *unit);
  kernel.divisor *= divisor;
  add_kernel_passes(builder, kernel, magnitude);
  return true;
}

}  // namespace imgfilt
