#include "core/ops/expression.h"

#include <fmt/format.h>

namespace imgfilt {
namespace {

std::string_view pattern_of(Opcode code) {
  switch (code) {
    case Opcode::number:
    case Opcode::load: break;
    case Opcode::x: return "x";
    case Opcode::y: return "y";
    case Opcode::negate: return "-{}";
    case Opcode::abs: return "abs({})";
    case Opcode::floor: return "floor({})";
    case Opcode::round: return "round({})";
    case Opcode::sqrt: return "sqrt({})";
    case Opcode::exp: return "exp({})";
    case Opcode::log: return "log({})";
    case Opcode::add: return "{} + {}";
    case Opcode::subtract: return "{} - {}";
    case Opcode::multiply: return "{} * {}";
    case Opcode::divide: return "{} / {}";
    case Opcode::distance: return "abs({} - {})";
    case Opcode::min: return "min({}, {})";
    case Opcode::max: return "max({}, {})";
    case Opcode::less: return "{} < {}";
    case Opcode::at_most: return "{} <= {}";
    case Opcode::equal: return "{} == {}";
    case Opcode::unequal: return "{} != {}";
    case Opcode::both: return "{} && {}";
    case Opcode::either: return "{} || {}";
    case Opcode::pow: return "pow({}, {})";
    case Opcode::atan2: return "atan2({}, {})";
    case Opcode::select: return "{} ? {} : {}";
  }
  return {};
}

std::string name_of_load(const Instruction& load) {
  std::string name = fmt::format("in{}", load.input + 1);
  if (load.channel != Instruction::kOwnChannel) name += fmt::format(".c{}", load.channel);
  return load.dx == 0 && load.dy == 0 ? name : fmt::format("{}[{},{}]", name, load.dx, load.dy);
}

struct Interval {
  double least;
  double greatest;
};

/// The range of a step's result for whole operands in these ranges. It is unbounded if a fraction may result.
Interval interval_of(Opcode code, Interval a, Interval b, Interval c) {
  const auto hull = [](std::initializer_list<double> ends) {
    return Interval{std::min(ends), std::max(ends)};
  };
  const Interval difference{a.least - b.greatest, a.greatest - b.least};
  switch (code) {
    case Opcode::negate: return {-a.greatest, -a.least};
    case Opcode::abs: return {0, std::max(-a.least, a.greatest)};
    case Opcode::floor:
    case Opcode::round: return a;
    case Opcode::add: return {a.least + b.least, a.greatest + b.greatest};
    case Opcode::subtract: return difference;
    case Opcode::distance: return {0, std::max(-difference.least, difference.greatest)};
    case Opcode::multiply:
      return hull({a.least * b.least, a.least * b.greatest, a.greatest * b.least, a.greatest * b.greatest});
    case Opcode::min: return {std::min(a.least, b.least), std::min(a.greatest, b.greatest)};
    case Opcode::max: return {std::max(a.least, b.least), std::max(a.greatest, b.greatest)};
    case Opcode::select: return hull({b.least, b.greatest, c.least, c.greatest});
    default: return code >= Opcode::less && code <= Opcode::either ? Interval{0, 1} : Interval{0, HUGE_VAL};
  }
}

}  // namespace

Description Expression::describe() const {
  constexpr int kMostShown = 60;
  std::string text = "expression in f32:";
  std::vector<std::string> names;
  int shown = 0;
  for (const Instruction& step : instructions) {
    if (step.code == Opcode::number) {
      names.push_back(step.is_measured ? "statistic" : fmt::format("{}", step.number));
    } else if (step.read().empty()) {
      names.push_back(step.code == Opcode::load ? name_of_load(step) : std::string(pattern_of(step.code)));
    } else {
      const auto operand = [&](int place) { return names.begin()[step.operands[place]]; };
      names.push_back(fmt::format("t{}", ++shown));
      if (shown == kMostShown) text += "\n...";
      if (shown >= kMostShown) continue;
      text += fmt::format("\n{} = ", names.back());
      text += fmt::format(fmt::runtime(pattern_of(step.code)), operand(0), operand(1), operand(2));
    }
  }
  text += "\ngives";
  for (const int result : results) text += fmt::format(" {}", names.begin()[result]);
  return {text};
}

Registers::Registers(const Expression& expression) {
  const std::vector<Instruction>& instructions = expression.instructions;
  std::vector<int> reads_left(instructions.size());
  for (const int result : expression.results) ++reads_left.begin()[result];
  for (const Instruction& step : instructions) {
    for (const int operand : step.read()) ++reads_left.begin()[operand];
  }
  std::vector<int> free;
  for (const Instruction& step : instructions) {
    if (free.empty()) free.push_back(count++);
    of_instruction.push_back(free.back());
    free.pop_back();
    for (const int operand : step.read()) {
      if (--reads_left.begin()[operand] == 0) free.push_back(of_instruction.begin()[operand]);
    }
  }
}

Lanes narrowest_lanes(const Expression& expression, SampleType output) {
  if (!is_integer(output)) return Lanes::f32;
  std::vector<Interval> intervals;
  Interval all{0, 0};
  bool needs_words = output == SampleType::u16;
  for (const Instruction& step : expression.instructions) {
    const auto operand = [&](int place) { return intervals.begin()[step.operands[place]]; };
    Interval own{step.number, step.number};
    if (step.code == Opcode::load) {
      const SampleType type = expression.inputs.begin()[step.input].format.type;
      own = {0, size_of(type) <= 2 ? white_of(type) : HUGE_VAL};
    } else if (step.code != Opcode::number) {
      if (step.read().empty()) return Lanes::f32;
      own = interval_of(step.code, operand(0), operand(1), operand(2));
    }
    if (own.least != std::floor(own.least) || !(std::max(-own.least, own.greatest) <= UINT16_MAX))
      return Lanes::f32;
    // The last value is only stored, which clamps it at 0 anyway.
    const bool may_stop_at_zero = step.code == Opcode::subtract && &step == &expression.instructions.back();
    if (may_stop_at_zero && all.least == 0) own.least = 0;
    // No processor multiplies bytes.
    needs_words = needs_words || step.code == Opcode::multiply;
    all = {std::min(all.least, own.least), std::max(all.greatest, own.greatest)};
    intervals.push_back(own);
  }
  if (all.least == 0 && all.greatest <= UINT8_MAX && !needs_words) return Lanes::u8;
  if (std::max(-all.least, all.greatest) <= INT16_MAX) return Lanes::i16;
  return all.least == 0 ? Lanes::u16 : Lanes::f32;
}

}  // namespace imgfilt
