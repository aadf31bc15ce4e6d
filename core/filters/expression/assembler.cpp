#include "core/filters/expression/assembler.h"

#include <set>

namespace imgfilt {

int Assembler::add(const Instruction& instruction) {
  const auto& [code, operands, number, is_measured, input, channel, dx, dy] = instruction;
  const std::array key{static_cast<int>(code),
                       operands[0],
                       operands[1],
                       operands[2],
                       std::bit_cast<int>(number),
                       input,
                       channel,
                       dx,
                       dy};
  const auto [place, is_new] = known_.try_emplace(key, static_cast<int>(instructions_.size()));
  if (is_new) instructions_.push_back(instruction);
  return place->second;
}

int Assembler::load(Value image, int channel, int dx, int dy) {
  return add(
      {.code = Opcode::load, .input = static_cast<int>(image), .channel = channel, .dx = dx, .dy = dy});
}

int Assembler::statistic(PendingStatistic::Kind kind, Value image) {
  // Until `finish`, a statistic keeps its image in `input`, its kind in `channel`, and its channel in `dx`.
  return add({.is_measured = true, .input = static_cast<int>(image), .channel = static_cast<int>(kind)});
}

int Assembler::channel_statistics(PendingStatistic::Kind kind, Value image) {
  const int first = statistic(kind, image);
  for (int c = 1; c < builder_.format_of(image).channels(); ++c) add({.is_measured = true, .dx = c});
  return first;
}

std::optional<float> Assembler::number_at(int index) const {
  const Instruction& instruction = instructions_.begin()[index];
  if (instruction.code != Opcode::number || instruction.is_measured) return std::nullopt;
  return instruction.number;
}

int Assembler::step(Opcode code, std::array<int, 3> operands) {
  const int count = operands_of(code);
  if (count == 0) return add({code});
  std::array<std::optional<float>, 3> numbers{0, 0, 0};
  for (int place = 0; place < count; ++place) numbers.begin()[place] = number_at(operands.begin()[place]);
  const auto [a, b, c] = numbers;
  if (a && b && c) return number(evaluate(code, *a, *b, *c));

  // Replace the step by a cheaper one that gives the same bits.
  const Instruction first = instructions_.begin()[operands[0]];
  int exponent = 0;
  if (code == Opcode::select && a) return operands[*a != 0 ? 1 : 2];
  if ((code == Opcode::multiply || code == Opcode::divide) && b == 1) return operands[0];
  if (code == Opcode::divide && b && std::frexp(*b, &exponent) == 0.5F && std::isnormal(1 / *b))
    return step(Opcode::multiply, {operands[0], number(1 / *b)});
  if (code == Opcode::abs && first.code == Opcode::subtract)
    return step(Opcode::distance, {first.operands[0], first.operands[1]});
  // A product and a square root are correctly rounded, whereas `pow` only comes very close.
  if (code == Opcode::pow && b == 2) return step(Opcode::multiply, {operands[0], operands[0]});
  if (code == Opcode::pow && b == 0.5F) return step(Opcode::sqrt, {operands[0]});
  return add({code, {operands[0], operands[1], operands[2]}});
}

Value Assembler::finish(const std::vector<int>& results, PixelFormat output, Value anchor, bool is_anchored) {
  std::vector<bool> is_used(instructions_.size());
  for (const int result : results) is_used.begin()[result] = true;
  std::set<Value> images;
  for (std::size_t index = instructions_.size(); index-- > 0;) {
    if (!is_used[index]) continue;
    for (const int operand : instructions_[index].read()) is_used.begin()[operand] = true;
    if (instructions_[index].code == Opcode::load)
      images.insert(static_cast<Value>(instructions_[index].input));
  }
  if (images.empty() || is_anchored) images.insert(anchor);

  std::vector<Value> inputs(images.begin(), images.end());
  builder_.resume_from(inputs[0]);
  Expression op{.period = {builder_.shape().width, builder_.shape().height}};
  for (const Value image : inputs) op.inputs.push_back({builder_.format_of(image)});
  std::vector<PendingStatistic> pending;
  std::vector<int> renamed(instructions_.size());
  for (int index = 0; index < std::ssize(instructions_); ++index) {
    if (!is_used.begin()[index]) continue;
    renamed.begin()[index] = static_cast<int>(op.instructions.size());
    Instruction& step = op.instructions.emplace_back(instructions_.begin()[index]);
    for (int& operand : step.operands) operand = renamed.begin()[operand];
    if (step.is_measured && step.dx == 0) {
      pending.push_back({.kind = static_cast<PendingStatistic::Kind>(step.channel),
                         .scope = scope_,
                         .input = inputs.size(),
                         .instruction = renamed.begin()[index]});
      inputs.push_back(static_cast<Value>(step.input));
    }
    if (step.code != Opcode::load) continue;
    step.input = static_cast<int>(std::ranges::find(inputs, static_cast<Value>(step.input)) - inputs.begin());
    Halo& halo = op.inputs.begin()[step.input].halo;
    halo = {std::max(halo.x, std::abs(step.dx)), std::max(halo.y, std::abs(step.dy))};
  }
  for (const int result : results) op.results.push_back(renamed.begin()[result]);

  if (inputs.size() == 1 && builder_.format() == output && add_as_kernel(builder_, op, output.type))
    return builder_.result();
  builder_.add_node(std::move(op), output, inputs);
  for (const PendingStatistic& statistic : pending) builder_.await(statistic);
  return builder_.result();
}

}  // namespace imgfilt
