#pragma once

#include "core/ops/elementary.h"

// The steps that an expression is made of, and what each computes.
namespace imgfilt {

/// The opcodes are sorted by their number of operands, which `operands_of` relies on.
enum class Opcode : std::uint8_t {
  number,
  load,
  x,
  y,

  negate,
  abs,
  floor,
  round,
  sqrt,
  exp,
  log,

  add,
  subtract,
  multiply,
  divide,
  distance,  // |a - b|
  min,
  max,
  less,
  at_most,
  equal,
  unequal,
  both,
  either,
  pow,
  atan2,

  select
};

constexpr int operands_of(Opcode code) {
  return code < Opcode::negate ? 0 : code < Opcode::add ? 1 : code < Opcode::select ? 2 : 3;
}

/// Defines each step that has operands. Any value but 0 is true, and a comparison gives 1 or 0.
constexpr float evaluate(Opcode code, float a, float b, float c) {
  switch (code) {
    case Opcode::number:
    case Opcode::load:
    case Opcode::x:
    case Opcode::y: break;
    case Opcode::negate: return -a;
    case Opcode::abs: return std::fabs(a);
    case Opcode::floor: return std::floor(a);
    case Opcode::round: return std::floor(a) + (a - std::floor(a) >= 0.5F ? 1.0F : 0.0F);
    case Opcode::sqrt: return std::sqrt(a);
    case Opcode::exp: return static_cast<float>(elementary::exp(a));
    case Opcode::log: return static_cast<float>(elementary::log(a));
    case Opcode::add: return a + b;
    case Opcode::subtract: return a - b;
    case Opcode::multiply: return a * b;
    case Opcode::divide: return a / b;
    case Opcode::distance: return std::fabs(a - b);
    case Opcode::min: return a < b || is_nan(a) ? a : b;
    case Opcode::max: return a > b || is_nan(a) ? a : b;
    case Opcode::less: return a < b ? 1 : 0;
    case Opcode::at_most: return a <= b ? 1 : 0;
    case Opcode::equal: return a == b ? 1 : 0;
    case Opcode::unequal: return a != b ? 1 : 0;
    case Opcode::both: return a != 0 && b != 0 ? 1 : 0;
    case Opcode::either: return a != 0 || b != 0 ? 1 : 0;
    case Opcode::pow: return elementary::pow(a, b);
    case Opcode::atan2: return elementary::atan2(a, b);
    case Opcode::select: return a != 0 ? b : c;
  }
  return 0;
}

}  // namespace imgfilt
