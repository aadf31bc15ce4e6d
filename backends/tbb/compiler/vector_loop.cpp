#include "backends/tbb/compiler/vector_loop.h"

#include <map>
#include <stdexcept>
#include <utility>

namespace imgfilt::cpu {
namespace {

using Code = VectorStep::Code;
using enum VectorStep::Test;

/// The loop holds each instruction four times, and a longer one would not stay in the instruction cache.
constexpr std::size_t kMostInstructions = 400;
/// One shuffle takes the channels of pixels of up to this size apart.
constexpr std::size_t kLargestShuffledPixel = 4;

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
  if (op.instructions.size() > kMostInstructions ||
      (op.results.size() > 1 &&
       (node.output.type != SampleType::u8 || node.output.channels() > kMaxChannels)))
    return false;
  for (auto dependence = program.dependences.begin(); const Instruction& step : op.instructions) {
    if (*dependence++ != VectorProgram::kOnPixel) {
      if (step.code == Opcode::x && program.items_per_pixel > 1) return false;
    } else if (step.code == Opcode::load) {
      const PixelFormat format = op.inputs.begin()[step.input].format;
      if (format.channels() != program.items_per_pixel && format.pixel_bytes() > kLargestShuffledPixel)
        return false;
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
    const int items = VectorLoop::kVectors * loop_.lanes;
    loop_.output_stride = items * item_bytes(output_);
    const int first_input = item_bytes(op_.inputs[0].format);
    loop_.prefetch_stride = std::cmp_less_equal(first_input, kLargestShuffledPixel) ? items * first_input : 0;
    for (vector_ = 0; vector_ < VectorLoop::kVectors; ++vector_) {
      values_.assign(op_.instructions.size(), VectorStep::kNone);
      for (int index = 0; index < std::ssize(values_); ++index) {
        // Loads are made where they are first used, so that they do not hold a register for long.
        if (program_.dependences.begin()[index] == VectorProgram::kOnPixel &&
            !op_.instructions.begin()[index].read().empty())
          value_of(index);
      }
      op_.results.size() > 1 ? put_pixels() : put_samples(value_of(op_.results[0]));
    }
    loop_.slots = static_cast<int>(program_.slots.size());
  }

 private:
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
    return lanes_of([=](int) { return std::bit_cast<std::uint32_t>(value); }, std::fabs(value));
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
      loop_.pointer_strides.push_back(VectorLoop::kVectors * loop_.lanes * item_bytes);
    }
    return add({.code = code, .place = place, .offset = offset + vector_ * loop_.lanes * item_bytes});
  }

  int load_samples(const Instruction& step) {
    const PixelFormat format = op_.inputs.begin()[step.input].format;
    const auto pixel = static_cast<int>(format.pixel_bytes());
    const auto size = static_cast<int>(size_of(format.type));
    const bool is_interleaved = format.channels() != program_.items_per_pixel;
    const Code code = is_interleaved || size == 4 ? Code::load
                      : size == 2                 ? Code::load_words
                                                  : Code::load_bytes;
    int value = load(code, {step.input, step.dy}, item_bytes(format), step.dx * pixel);
    if (is_interleaved) {
      // Each 128 bits first get four pixels of their own.
      if (pixel < 4)
        value = add(Code::permute, value, lanes_of([&](int lane) { return lane / 4 * pixel + lane % 4; }));
      value = add(Code::shuffle_bytes, value, byte_indices([&](int byte) {
                    return byte % 4 < size ? byte / 4 * pixel + step.channel * size + byte % 4 : -1;
                  }));
    }
    return format.type == SampleType::f32
               ? value
               : add(Code::to_float, value, VectorStep::kNone, size == 4 ? 0x1p31 : white_of(format.type));
  }

  int choose(VectorStep::Test test, int a, int b, int then, int otherwise) {
    return add({Code::choose, {a, b, then, otherwise}, test}, std::max(largest(then), largest(otherwise)));
  }
  /// A test that gives 1 or 0 is not stored, but made again where it is used.
  int choose(int condition, int then, int otherwise) {
    const VectorStep test = loop_.steps.begin()[condition];
    if (test.code == Code::choose && test.operands[2] == number(1) && test.operands[3] == number(0))
      return choose(static_cast<VectorStep::Test>(test.place), test.operands[0], test.operands[1], then,
                    otherwise);
    return choose(kUnequal, condition, number(0), then, otherwise);
  }
  int magnitude(int a) {
    return add(Code::bit_and, a, lanes_of([](int) { return 0x7fffffff; }), largest(a));
  }
  /// The processor's own minimum and maximum pass a NaN on only from their second operand.
  int extremum(Code code, int a, int b) {
    const int own = add(code, a, b, std::max(largest(a), largest(b)));
    return std::isfinite(largest(a)) ? own : choose(kUnordered, a, a, a, own);
  }

  /// The same as `evaluate`, bit for bit.
  int compute(Opcode code, int a, int b, int c) {
    const auto truth = [&](VectorStep::Test test) { return choose(test, a, b, number(1), number(0)); };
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
      case Opcode::divide: return add(Code::divide, a, b);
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
    if (dependence != VectorProgram::kOnPixel) return value = add_slot({.of_row = index});
    std::array<int, 3> operands{};
    std::ranges::transform(step.read(), operands.begin(), [this](int operand) { return value_of(operand); });
    return value = compute(step.code, operands[0], operands[1], operands[2]);
  }

  void store(int value) {
    add({.code = Code::store,
         .operands = {value, VectorStep::kNone, VectorStep::kNone, VectorStep::kNone},
         .offset = stored_++ * 4 * loop_.lanes});
  }

  /// Rounds as `to_sample` does. What is negative or NaN becomes a negative integer, which packing takes to
  /// 0.
  int level_of(int value) {
    const auto white = static_cast<float>(white_of(output_.type));
    const int raised = add(Code::add, value, number(0.5F));
    return add(Code::to_whole, largest(value) < 0x1p30 ? raised : add(Code::lesser, number(white), raised));
  }

  void put_samples(int value) {
    if (output_.type == SampleType::f32)
      return store(std::isfinite(largest(value))
                       ? value
                       : choose(kUnordered, value, value, number(kCanonicalNan<float>), value));
    const bool is_bytes = output_.type == SampleType::u8;
    waiting_.push_back(level_of(value));
    if (vector_ % 2 == 0) return;
    const auto pack_last_two = [&](Code code) {
      waiting_.end()[-2] = add(code, waiting_.end()[-2], waiting_.back());
      waiting_.pop_back();
    };
    pack_last_two(is_bytes ? Code::pack_to_signed_words : Code::pack_to_words);
    if (is_bytes && waiting_.size() == 1) return;
    if (is_bytes) pack_last_two(Code::pack_to_bytes);
    // Packing leaves a part of each vector in every 128 bits.
    const int part = is_bytes ? 1 : 2;
    const int lanes_of_one = loop_.lanes / 4 * part;
    store(add(Code::permute, waiting_.back(), lanes_of([&](int lane) {
                return lane % lanes_of_one / part * 4 + lane / lanes_of_one * part + lane % part;
              })));
    waiting_.clear();
  }

  /// Interleaves bytes. The pixels of a vector then take `channels` of every four lanes, and are moved to
  /// where they lie in the output's vectors.
  void put_pixels() {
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
    if (channels == 4) return store(pixels);
    const int filled = loop_.lanes / 4 * channels;
    const int start = vector_ * filled % loop_.lanes;
    pixels = add(Code::permute, pixels, lanes_of([&](int lane) {
                   const int place = (lane + loop_.lanes - start) % loop_.lanes;
                   return place < filled ? place / channels * 4 + place % channels : 0;
                 }));
    if (start > 0)
      store(add({Code::splice, {waiting_.back(), pixels, VectorStep::kNone, VectorStep::kNone}, start}));
    waiting_ = {pixels};
  }

  const Expression& op_;
  PixelFormat output_;
  VectorProgram& program_;
  VectorLoop& loop_;
  std::map<VectorStep, int> indices_;
  std::vector<double> largest_;  // of each step
  int vector_ = 0;               // which of a turn's vectors is being computed
  std::vector<int> values_;      // of each instruction, in that vector
  std::vector<int> waiting_;     // results that do not fill a vector of the output yet
  int stored_ = 0;
};

}  // namespace

std::optional<VectorProgram> VectorProgram::of(const Node& node, int lanes) {
  const auto& op = std::get<Expression>(node.operation);
  VectorProgram program{.loop = {lanes},
                        .dependences = dependences_of(op),
                        .items_per_pixel = op.is_by_sample() ? node.output.channels() : 1};
  if (!suits_loop(node, program)) return std::nullopt;
  LoopBuilder(node, program).build();
  return program;
}

}  // namespace imgfilt::cpu
