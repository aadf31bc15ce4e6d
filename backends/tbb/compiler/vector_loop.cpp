#include "backends/tbb/compiler/vector_loop.h"

#include <cfloat>
#include <map>
#include <stdexcept>
#include <utility>

namespace imgfilt::cpu {
namespace {

using Code = VectorStep::Code;
using enum VectorStep::Test;

/// The loop holds each instruction four or eight times, and a longer one would not stay in the instruction
/// cache.
constexpr std::size_t kMostInstructions = 400;
/// One shuffle takes the channels of pixels of up to this size apart.
constexpr int kLargestShuffledPixel = 4;

std::vector<VectorProgram::Dependence> dependences_of(const Expression& op) {
  std::vector<VectorProgram::Dependence> all;
  for (const Instruction& step : op.instructions) {
    int own = step.code == Opcode::load ? VectorProgram::kOnPixel
              : step.code == Opcode::x  ? VectorProgram::kOnColumn
              : step.code == Opcode::y  ? VectorProgram::kOnRow
                                        : VectorProgram::kOnNothing;
    for (const int operand : step.read()) own |= all.begin()[operand];
    all.push_back(static_cast<VectorProgram::Dependence>(own));
  }
  return all;
}

bool suits_loop(const Node& node, const VectorProgram& program) {
  const auto& op = std::get<Expression>(node.operation);
  if (op.instructions.size() > kMostInstructions || std::ssize(op.results) > kMaxChannels) return false;
  for (auto dependence = program.dependences.begin(); const Instruction& step : op.instructions) {
    if (*dependence++ != VectorProgram::kOnPixel) {
      if (step.code == Opcode::x && program.items_per_pixel > 1) return false;
    } else if (step.code == Opcode::load) {
      const PixelFormat format = op.inputs.begin()[step.input].format;
      if (format.channels() != program.items_per_pixel && format.has_many_channels()) return false;
    } else if (is_costly(step.code)) {
      return false;
    }
  }
  return true;
}

class LoopBuilder {
 public:
  LoopBuilder(const Node& node, VectorProgram& program)
      : op_(std::get<Expression>(node.operation)),
        output_(node.output),
        program_(program),
        loop_(program.loop) {}

  void build() {
    program_.writes_planes = op_.results.size() > 1 && (output_.type != SampleType::u8 || is_whole());
    const int items = loop_.items_per_turn();
    loop_.output_stride =
        items * (program_.writes_planes ? static_cast<int>(size_of(output_.type)) : item_bytes(output_));
    // An input of many channels may be there only to be measured.
    const int first_input = item_bytes(op_.inputs[0].format);
    loop_.prefetch_stride = first_input <= kMaxChannels * int{sizeof(float)} ? items * first_input : 0;
    std::vector<Sink> sinks(op_.results.size());
    for (int offset = 0; Sink & sink : sinks)
      sink.offset = std::exchange(offset, offset + VectorProgram::kPlanePitch);
    for (vector_ = 0; vector_ < items / loop_.items_per_vector(); ++vector_) {
      values_.assign(op_.instructions.size(), VectorStep::kNone);
      for (int index = 0; index < std::ssize(values_); ++index) {
        // Loads are made where they are first used, so that they do not hold a register for long.
        if (program_.dependences.begin()[index] == VectorProgram::kOnPixel &&
            !op_.instructions.begin()[index].read().empty())
          value_of(index);
      }
      if (sinks.size() > 1 && !program_.writes_planes) {
        put_pixels(sinks[0]);
      } else {
        for (auto sink = sinks.begin(); const int result : op_.results)
          put_samples(value_of(result), *sink++);
      }
    }
    loop_.slots = static_cast<int>(program_.slots.size());
  }

 private:
  /// Where the next vector of the output, or of one of its planes, is stored.
  struct Sink {
    int offset = 0;
    std::vector<int> waiting;  // results that do not fill a vector yet
    std::vector<int> line;     // vectors that do not fill a cache line yet
  };

  bool is_whole() const { return loop_.lanes != Lanes::f32; }
  int item_bytes(PixelFormat format) const {
    return static_cast<int>(format.pixel_bytes()) / program_.items_per_pixel;
  }

  /// Equal steps are made once. `largest` bounds the step's magnitude, and is infinite if it may be NaN.
  int add(const VectorStep& step, double largest = HUGE_VAL) {
    const auto [known, is_new] = indices_.try_emplace(step, static_cast<int>(loop_.steps.size()));
    if (is_new) loop_.steps.push_back(step), largest_.push_back(largest < 0x1p120 ? largest : HUGE_VAL);
    return known->second;
  }
  int add(Code code, int a, int b = VectorStep::kNone, double largest = HUGE_VAL) {
    return add({code, {a, b, VectorStep::kNone, VectorStep::kNone}}, largest);
  }
  double largest(int value) const { return largest_.begin()[value]; }

  int add_slot(const VectorProgram::Slot& slot, double largest = HUGE_VAL) {
    const auto same = std::ranges::find_if(program_.slots, [&](const VectorProgram::Slot& other) {
      return other.bits == slot.bits && other.of_row == slot.of_row;
    });
    const auto place = static_cast<int>(same - program_.slots.begin());
    if (same == program_.slots.end()) program_.slots.push_back(slot);
    return add({.place = place}, largest);
  }
  template <class Lane>
  int lanes_of(const Lane& lane_at, double largest = HUGE_VAL) {
    VectorProgram::Slot slot;
    for (int lane = 0; std::uint32_t & bits : slot.bits) bits = static_cast<std::uint32_t>(lane_at(lane++));
    return add_slot(slot, largest);
  }
  int number(float value) {
    const auto bits = !is_whole() ? std::bit_cast<std::uint32_t>(value)
                                  : static_cast<std::uint16_t>(static_cast<int>(value)) *
                                        (loop_.lanes == Lanes::u8 ? 0x01010101U : 0x00010001U);
    return lanes_of([=](int) { return bits; }, std::fabs(value));
  }
  /// The indices of a shuffle, given for each of the 16 bytes that it works within. A negative one gives 0.
  template <class Byte>
  int byte_indices(const Byte& index_at) {
    return lanes_of([&](int lane) {
      std::uint32_t bits = 0;
      for (int byte = 0; byte < 4; ++byte)
        bits |= static_cast<std::uint32_t>(index_at(lane % 4 * 4 + byte) & 0xff) << 8 * byte;
      return bits;
    });
  }

  int load(Code code, const VectorProgram::Pointer& pointer, int item_bytes, int offset) {
    const auto same = std::ranges::find(program_.pointers, pointer);
    const auto place = static_cast<int>(same - program_.pointers.begin());
    if (same == program_.pointers.end()) {
      program_.pointers.push_back(pointer);
      loop_.pointer_strides.push_back(loop_.items_per_turn() * item_bytes);
    }
    return add(
        {.code = code, .place = place, .offset = offset + vector_ * loop_.items_per_vector() * item_bytes});
  }

  int load_samples(const Instruction& step) {
    const PixelFormat format = op_.inputs.begin()[step.input].format;
    const auto pixel = static_cast<int>(format.pixel_bytes());
    const auto size = static_cast<int>(size_of(format.type));
    const bool is_interleaved = format.channels() != program_.items_per_pixel;
    const bool is_shuffled = is_interleaved && pixel <= kLargestShuffledPixel && !is_whole();
    const Code code = is_shuffled || size == size_of(loop_.lanes) ? Code::load
                      : size == 2                                 ? Code::load_words
                                                                  : Code::load_bytes;
    int value = is_interleaved && !is_shuffled
                    ? load(code, {step.input, step.dy, true}, size,
                           step.channel * VectorProgram::kPlanePitch +
                               (op_.inputs.begin()[step.input].halo.x + step.dx) * size)
                    : load(code, {step.input, step.dy}, item_bytes(format), step.dx * pixel);
    if (is_shuffled) {
      // Each 128 bits first get four pixels of their own.
      if (pixel < 4)
        value = add(Code::permute, value, lanes_of([&](int lane) { return lane / 4 * pixel + lane % 4; }));
      value = add(Code::shuffle_bytes, value, byte_indices([&](int byte) {
                    return byte % 4 < size ? byte / 4 * pixel + step.channel * size + byte % 4 : -1;
                  }));
    }
    return format.type == SampleType::f32 || is_whole()
               ? value
               : add(Code::to_float, value, VectorStep::kNone, size == 4 ? 0x1p31 : white_of(format.type));
  }

  int choose(VectorStep::Test test, int a, int b, int then, int otherwise) {
    if (test == kUnequal) return choose(kEqual, a, b, otherwise, then);
    if (is_whole() && test == kLess) return choose(kAtMost, b, a, otherwise, then);
    if (is_whole() && test == kAtMost) return choose(kEqual, add(Code::lesser, a, b), a, then, otherwise);
    return add({Code::choose, {a, b, then, otherwise}, test}, std::max(largest(then), largest(otherwise)));
  }
  /// A test that gives 1 or 0 is not stored, but made again where it is used.
  int choose(int condition, int then, int otherwise) {
    const VectorStep test = loop_.steps.begin()[condition];
    const auto again = [&](int if_one, int if_zero) {
      return choose(static_cast<VectorStep::Test>(test.place), test.operands[0], test.operands[1], if_one,
                    if_zero);
    };
    const auto gives = [&](float passed, float failed) {
      return test.code == Code::choose && test.operands[2] == number(passed) &&
             test.operands[3] == number(failed);
    };
    if (gives(1, 0)) return again(then, otherwise);
    return gives(0, 1) ? again(otherwise, then) : choose(kEqual, condition, number(0), otherwise, then);
  }
  int magnitude(int a) {
    if (is_whole()) return loop_.lanes == Lanes::i16 ? add(Code::magnitude, a) : a;
    return add(Code::bit_and, a, lanes_of([](int) { return 0x7fffffff; }), largest(a));
  }
  /// The processor's own minimum and maximum pass a NaN on only from their second operand.
  int extremum(Code code, int a, int b) {
    const int own = add(code, a, b, std::max(largest(a), largest(b)));
    return is_whole() || std::isfinite(largest(a)) ? own : choose(kUnordered, a, a, a, own);
  }

  /// Dividing is slow. By an odd number, a product with the reciprocal and Markstein's correction by the
  /// exact remainder give the same bits, since no such quotient is near a tie.
  int quotient(int a, int b) {
    const auto divisor = static_cast<float>(largest(b));
    if (!(divisor < 0x1p20F) || std::fmod(divisor, 2) != 1 || b != number(divisor))
      return add(Code::divide, a, b);
    const int reciprocal = number(1 / divisor);
    const int rough = add(Code::multiply, a, reciprocal);
    int excess = add({Code::product_less, {rough, b, a, VectorStep::kNone}});
    // The remainder of an infinity is NaN, which any finite number may replace.
    if (!std::isfinite(largest(a))) excess = add(Code::lesser, excess, number(FLT_MAX));
    return add({Code::less_product, {excess, reciprocal, rough, VectorStep::kNone}}, largest(a));
  }

  /// The same as `evaluate`, bit for bit.
  int compute(Opcode code, int a, int b, int c) {
    const auto truth = [&](VectorStep::Test test) { return choose(test, a, b, number(1), number(0)); };
    if (is_whole()) {
      if (code == Opcode::floor || code == Opcode::round) return a;
      if (code == Opcode::negate) return add(Code::subtract, number(0), a);
      if (code == Opcode::distance)
        return add(Code::subtract, add(Code::greater, a, b), add(Code::lesser, a, b));
    }
    switch (code) {
      case Opcode::negate: return add(Code::bit_xor, a, number(-0.0F), largest(a));
      case Opcode::abs: return magnitude(a);
      case Opcode::floor: return add(Code::floor, a, VectorStep::kNone, largest(a) + 1);
      case Opcode::round: {
        const int whole = compute(Opcode::floor, a, b, c);
        return compute(Opcode::add, whole,
                       choose(kAtMost, number(0.5F), add(Code::subtract, a, whole), number(1), number(0)), c);
      }
      case Opcode::sqrt: return add(Code::sqrt, a);
      case Opcode::add: return add(Code::add, a, b, largest(a) + largest(b));
      case Opcode::subtract: return add(Code::subtract, a, b, largest(a) + largest(b));
      case Opcode::multiply: return add(Code::multiply, a, b, largest(a) * largest(b));
      case Opcode::divide: return quotient(a, b);
      case Opcode::distance: return magnitude(compute(Opcode::subtract, a, b, c));
      case Opcode::min: return extremum(Code::lesser, a, b);
      case Opcode::max: return extremum(Code::greater, a, b);
      case Opcode::less: return truth(kLess);
      case Opcode::at_most: return truth(kAtMost);
      case Opcode::equal: return truth(kEqual);
      case Opcode::unequal: return truth(kUnequal);
      case Opcode::both: return choose(a, choose(b, number(1), number(0)), number(0));
      case Opcode::either: return choose(a, number(1), choose(b, number(1), number(0)));
      case Opcode::select: return choose(a, b, c);
      default: throw std::logic_error("an expression was compiled that only the interpreter can compute");
    }
  }

  int value_of(int index) {
    int& value = values_.begin()[index];
    if (value != VectorStep::kNone) return value;
    const Instruction& step = op_.instructions.begin()[index];
    if (step.code == Opcode::number) return value = number(step.number);
    if (step.code == Opcode::load) return value = load_samples(step);
    const VectorProgram::Dependence dependence = program_.dependences.begin()[index];
    if (dependence == VectorProgram::kOnColumn)
      return value = load(Code::load, {.of_column = index}, sizeof(float), 0);
    if (dependence != VectorProgram::kOnPixel && !is_whole()) return value = add_slot({.of_row = index});
    std::array<int, 3> operands{};
    std::ranges::transform(step.read(), operands.begin(), [this](int operand) { return value_of(operand); });
    return value = compute(step.code, operands[0], operands[1], operands[2]);
  }

  /// The stores of a cache line follow each other, for the reason that RowWriter gives.
  void store(int value, Sink& sink) {
    sink.line.push_back(value);
    if (4 * loop_.words * std::ssize(sink.line) < VectorLoop::kSlotBytes) return;
    for (const int part : std::exchange(sink.line, {})) {
      add({.code = Code::store,
           .operands = {part, VectorStep::kNone, VectorStep::kNone, VectorStep::kNone},
           .offset = std::exchange(sink.offset, sink.offset + 4 * loop_.words)});
    }
  }

  /// Rounds as `to_sample` does. What is negative or NaN becomes a negative integer, which packing takes to
  /// 0.
  int level_of(int value) {
    const auto white = static_cast<float>(white_of(output_.type));
    // Packing takes its lanes to be signed.
    if (loop_.lanes == Lanes::u16 && output_.type == SampleType::u8)
      return add(Code::lesser, value, number(white));
    if (loop_.lanes == Lanes::i16 && output_.type == SampleType::u16)
      return add(Code::greater, value, number(0));
    if (is_whole()) return value;
    const int raised = add(Code::add, value, number(0.5F));
    return add(Code::to_whole, largest(value) < 0x1p30 ? raised : add(Code::lesser, number(white), raised));
  }

  void put_samples(int value, Sink& sink) {
    if (output_.type == SampleType::f32)
      return store(std::isfinite(largest(value))
                       ? value
                       : choose(kUnordered, value, value, number(kCanonicalNan<float>), value),
                   sink);
    const int sources = size_of(loop_.lanes) / static_cast<int>(size_of(output_.type));
    if (sources == 1) return store(level_of(value), sink);
    std::vector<int>& waiting = sink.waiting;
    waiting.push_back(level_of(value));
    if (vector_ % 2 == 0) return;
    const auto pack_last_two = [&](Code code) {
      waiting.end()[-2] = add(code, waiting.end()[-2], waiting.back());
      waiting.pop_back();
    };
    if (sources == 4) pack_last_two(Code::pack_to_signed_words);
    if (waiting.size() == 1) return;
    pack_last_two(output_.type == SampleType::u8 ? Code::pack_to_bytes : Code::pack_to_words);
    // Packing leaves a part of each vector in every 128 bits.
    const int part = 4 / sources;
    const int words_of_one = loop_.words / sources;
    store(add(Code::permute, waiting.back(), lanes_of([&](int word) {
                return word % words_of_one / part * 4 + word / words_of_one * part + word % part;
              })),
          sink);
    waiting.clear();
  }

  /// Interleaves bytes. The pixels of a vector then take `channels` of every four lanes, and are moved to
  /// where they lie in the output's vectors.
  void put_pixels(Sink& sink) {
    const int channels = output_.channels();
    const auto level = [&](int channel) {
      return level_of(value_of(op_.results.begin()[std::min(channel, channels - 1)]));
    };
    const int first_two = add(Code::pack_to_signed_words, level(0), level(1));
    const int packed = add(Code::pack_to_bytes, first_two,
                           channels == 2 ? first_two : add(Code::pack_to_signed_words, level(2), level(3)));
    int pixels = add(Code::shuffle_bytes, packed, byte_indices([&](int byte) {
                       return byte < 4 * channels ? byte % channels * 4 + byte / channels : -1;
                     }));
    if (channels == 4) return store(pixels, sink);
    const int filled = loop_.words / 4 * channels;
    const int start = vector_ * filled % loop_.words;
    pixels = add(Code::permute, pixels, lanes_of([&](int lane) {
                   const int place = (lane + loop_.words - start) % loop_.words;
                   return place < filled ? place / channels * 4 + place % channels : 0;
                 }));
    if (start > 0)
      store(add({Code::splice, {sink.waiting.back(), pixels, VectorStep::kNone, VectorStep::kNone}, start}),
            sink);
    sink.waiting = {pixels};
  }

  const Expression& op_;
  PixelFormat output_;
  VectorProgram& program_;
  VectorLoop& loop_;
  std::map<VectorStep, int> indices_;
  std::vector<double> largest_;  // of each step
  int vector_ = 0;               // which of a turn's vectors is being computed
  std::vector<int> values_;      // of each instruction, in that vector
};

}  // namespace

std::optional<VectorProgram> VectorProgram::of(const Node& node, int vector_bytes, Lanes lanes) {
  const auto& op = std::get<Expression>(node.operation);
  VectorProgram program{.loop = {vector_bytes / 4, lanes},
                        .dependences = dependences_of(op),
                        .items_per_pixel = op.is_by_sample() ? node.output.channels() : 1};
  if (!suits_loop(node, program)) return std::nullopt;
  LoopBuilder(node, program).build();
  return program;
}

}  // namespace imgfilt::cpu
