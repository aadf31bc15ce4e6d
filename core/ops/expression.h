#pragma once

#include <array>
#include <span>

#include "core/ops/opcode.h"
#include "core/ops/operation.h"

namespace imgfilt {

struct Instruction {
  static constexpr int kOwnChannel = -1;

  Opcode code = Opcode::number;
  int operands[3] = {};  // the indices of earlier instructions
  float number = 0;
  bool is_measured = false;  // the number is a statistic, which the runner fills in
  // The remaining fields apply to a load.
  int input = 0;
  int channel = kOwnChannel;
  int dx = 0;
  int dy = 0;

  std::span<const int> read() const { return {operands, static_cast<std::size_t>(operands_of(code))}; }
};

/// Arithmetic in f32 on the samples of several inputs, each read through a window of its own.
struct Expression {
  struct Input {
    PixelFormat format;
    Halo halo;
  };

  std::vector<Input> inputs;
  std::vector<Instruction> instructions;
  /// The instruction that gives each channel. If there is only one result, it is computed for every channel.
  std::vector<int> results;
  /// The size of the image. With a wrapping border, x and y are reduced modulo this size.
  Size period;

  static constexpr bool kMakesWholePixels = true;
  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<Out>;
  Halo halo() const { return inputs[0].halo; }
  Description describe() const;
  /// Whether a row can be taken as one run of samples, with no regard to their channels.
  bool is_by_sample() const {
    return results.size() == 1 && std::ranges::none_of(instructions, [](const Instruction& step) {
             return step.code == Opcode::load && step.channel != Instruction::kOwnChannel;
           });
  }

  template <class Samples, class Out>
  void put_pixel(const Samples& v, Out* pixel) const {
    thread_local std::vector<float> values;
    values.resize(instructions.size());
    const auto value_of = [&](int index) { return values.begin()[index]; };
    for (int channel = 0; channel < v.output_channels; ++channel) {
      for (auto value = values.begin(); const Instruction& step : instructions) {
        if (channel > 0 && results.size() > 1) break;
        const int read = step.channel == Instruction::kOwnChannel ? channel : step.channel;
        *value++ = step.code == Opcode::number ? step.number
                   : step.code == Opcode::load ? v.as_float(step.input, read, step.dx, step.dy)
                   : step.code == Opcode::x    ? static_cast<float>(v.x)
                   : step.code == Opcode::y
                       ? static_cast<float>(v.y)
                       : evaluate(step.code, value_of(step.operands[0]), value_of(step.operands[1]),
                                  value_of(step.operands[2]));
      }
      pixel[channel] = to_sample<Out>(value_of(results.begin()[results.size() > 1 ? channel : 0]));
    }
  }
};

/// Assigns a register to each instruction's value. No instruction writes a register that it reads.
struct Registers {
  explicit Registers(const Expression& expression);

  std::vector<int> of_instruction;
  int count = 0;
};

/// The types that an Expression can be computed in. Unsigned lanes stop at 0 when they subtract.
enum class Lanes : std::uint8_t { u8, i16, u16, f32 };
constexpr int size_of(Lanes lanes) { return lanes == Lanes::u8 ? 1 : lanes == Lanes::f32 ? 4 : 2; }
constexpr std::string_view name_of(Lanes lanes) {
  constexpr std::array<std::string_view, 4> kNames{"u8", "i16", "u16", "f32"};
  return kNames[static_cast<std::size_t>(lanes)];
}

/// The narrowest lanes that hold every value, and so give the same samples of this type as f32 does.
Lanes narrowest_lanes(const Expression& expression, SampleType output);

}  // namespace imgfilt
