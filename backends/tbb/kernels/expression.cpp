// An interpreter of expressions, for those that are not compiled (backends/tbb/compiler). Each instruction
// works through a few hundred samples, which stay in the first-level cache, so choosing the next instruction
// costs next to nothing.

#include <fmt/format.h>

#include <utility>

#include "backends/tbb/compiler/compiled_expression.h"
#include "backends/tbb/compiler/vector_loop.h"

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/expression.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Counts are multiples of this, which is whole vectors of every type.
constexpr int kStep = 64;

using Loop = void (*)(const void* a, const void* b, const void* c, void* out, int count);

/// Calls `action` with a sample of this type's size, for code that only moves samples.
template <class Action>
void with_sample_size(SampleType type, const Action& action) {
  size_of(type) == 1 ? action(uint8_t{}) : size_of(type) == 2 ? action(uint16_t{}) : action(float{});
}

/// `evaluate` on every lane.
template <Opcode kCode, class V>
HWY_INLINE V evaluate_lanes(V a, V b, V c) {
  using enum Opcode;
  constexpr bool kIsFloat = std::is_same_v<hn::TFromV<V>, float>;
  const V zero = hn::Zero(hn::DFromV<V>{});
  const auto truth = [](auto mask)
                         IMGFILT_LOOP_BODY { return hn::IfThenElseZero(mask, splat<hn::TFromV<V>>(1)); };
  if constexpr (kCode == add) return hn::Add(a, b);
  if constexpr (kCode == multiply && sizeof(hn::TFromV<V>) > 1) return hn::Mul(a, b);
  if constexpr (std::is_signed_v<hn::TFromV<V>>) {
    if constexpr (kCode == negate) return hn::Neg(a);
    if constexpr (kCode == abs) return hn::Abs(a);
    if constexpr (kCode == subtract) return hn::Sub(a, b);
    if constexpr (kCode == distance) return hn::Abs(hn::Sub(a, b));
  } else {
    if constexpr (kCode == subtract) return hn::SaturatedSub(a, b);
    if constexpr (kCode == distance) return hn::Sub(hn::Max(a, b), hn::Min(a, b));
  }
  if constexpr (kCode == less) return truth(hn::Lt(a, b));
  if constexpr (kCode == at_most) return truth(hn::Or(hn::Lt(a, b), hn::Eq(a, b)));
  if constexpr (kCode == equal) return truth(hn::Eq(a, b));
  if constexpr (kCode == unequal) return truth(hn::Not(hn::Eq(a, b)));
  if constexpr (kCode == both) return truth(hn::Not(hn::Or(hn::Eq(a, zero), hn::Eq(b, zero))));
  if constexpr (kCode == either) return truth(hn::Not(hn::And(hn::Eq(a, zero), hn::Eq(b, zero))));
  if constexpr (kCode == select) return hn::IfThenElse(hn::Eq(a, zero), c, b);
  if constexpr (kIsFloat) {
    if constexpr (kCode == divide) return hn::Div(a, b);
    if constexpr (kCode == sqrt) return hn::Sqrt(a);
    if constexpr (kCode == min) return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
    if constexpr (kCode == max) return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  } else {
    if constexpr (kCode == min) return hn::Min(a, b);
    if constexpr (kCode == max) return hn::Max(a, b);
  }
  return a;  // the floor of a whole number
}

template <class Lane, Opcode kCode>
__attribute__((flatten)) void evaluate_loop(const void* a, const void* b, const void* c, void* out,
                                            int count) {
  const auto* HWY_RESTRICT first = static_cast<const Lane*>(a);
  const auto* HWY_RESTRICT second = static_cast<const Lane*>(b);
  const auto* HWY_RESTRICT third = static_cast<const Lane*>(c);
  auto* HWY_RESTRICT result = static_cast<Lane*>(out);
  if constexpr (std::is_same_v<Lane, float> &&
                (is_costly(kCode) || kCode == Opcode::floor || kCode == Opcode::round)) {
    // The compiler vectorises these from their definitions.
    for (int i = 0; i < count / kStep * kStep; ++i) result[i] = evaluate(kCode, first[i], second[i], 0);
  } else {
#pragma GCC unroll 2
    for (int i = 0; i < count; i += kLanes<Lane>) {
      hn::Store(evaluate_lanes<kCode>(load_as<Lane>(first + i), load_as<Lane>(second + i),
                                      load_as<Lane>(third + i)),
                Tag<Lane>{}, result + i);
    }
  }
}

/// A product and a sum, each rounded, without a store between them. The output may be one of the inputs.
template <class Lane>
void multiply_add_loop(const void* a, const void* b, const void* c, void* out, int count) {
  if constexpr (sizeof(Lane) > 1) {
#pragma GCC unroll 2
    for (int i = 0; i < count; i += kLanes<Lane>) {
      const auto at = [i](const void* lanes)
                          IMGFILT_LOOP_BODY { return load_as<Lane>(static_cast<const Lane*>(lanes) + i); };
      hn::Store(hn::Add(hn::Mul(at(a), at(b)), at(c)), Tag<Lane>{}, static_cast<Lane*>(out) + i);
    }
  }
}

template <class Lane, int... kCodes>
Loop loop_for(Opcode code, std::integer_sequence<int, kCodes...> /*all*/) {
  constexpr int kFirst = static_cast<int>(Opcode::negate);
  const Loop loops[] = {evaluate_loop<Lane, static_cast<Opcode>(kFirst + kCodes)>...};
  return loops[static_cast<int>(code) - kFirst];
}

template <class Lane, class Sample>
void widen_loop(const void* samples, const void* /*b*/, const void* /*c*/, void* out, int count) {
#pragma GCC unroll 2
  for (int i = 0; i < count; i += kLanes<Lane>)
    hn::Store(load_as<Lane>(static_cast<const Sample*>(samples) + i), Tag<Lane>{},
              static_cast<Lane*>(out) + i);
}

void look_up_loop(const void* bytes, const void* table, const void* /*c*/, void* out, int count) {
  // On many processors, a vector's gather is several times slower than this.
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i)
    static_cast<float*>(out)[i] = static_cast<const float*>(table)[static_cast<const uint8_t*>(bytes)[i]];
}

/// Writes a register to a row of samples, from `first` on.
template <class Out, class Lane>
HWY_NOINLINE void put_lanes(const Lane* lanes, const RowCall& call, int channels, int first, int count) {
  const RowWriter<Out> writer(call, channels);
  if constexpr (std::is_same_v<Lane, float>) {
    for (int i = 0; i < count; i += kUnroll * kLanes<float>) {
      Block<float> values;
      for (int k = 0; k < kUnroll; ++k) values[k] = load_as<float>(lanes + i + k * kLanes<float>);
      put_samples(writer, values, first + i);
    }
  } else if constexpr (std::is_same_v<Out, Lane>) {
    for (int i = 0; i < count; i += kLanes<Lane>) writer.put(load_as<Lane>(lanes + i), first + i);
  } else if constexpr (std::is_integral_v<Out> && sizeof(Lane) == 2) {
    // Only one end of a lane's range lies outside the other type of 16 bits.
    const auto words = [&](int i) IMGFILT_LOOP_BODY {
      const auto own = load_as<Lane>(lanes + i);
      return hn::BitCast(Tag<int16_t>{}, std::is_signed_v<Lane> ? hn::Max(own, splat<Lane>(0))
                                                                : hn::Min(own, splat<Lane>(255)));
    };
    for (int i = 0; i < count; i += kLanes<Out>) {
      if constexpr (sizeof(Out) == 2)
        writer.put(hn::BitCast(Tag<Out>{}, words(i)), first + i);
      else
        writer.put(unshuffle_blocks<2>(pack_blocks<Out>(words(i), words(i + kLanes<Lane>))), first + i);
    }
  }
}

/// For the instructions that are worth a table, what they give for each level of the one byte that they
/// depend on.
struct Tables {
  explicit Tables(const Expression& op) : loads(op.instructions.size(), kNone), is_tabled(loads.size()) {
    for (std::size_t index = 0; const Instruction& step : op.instructions) {
      int& load = loads[index];
      if (step.code == Opcode::load && op.inputs.begin()[step.input].format.type == SampleType::u8)
        load = static_cast<int>(index);
      else if (step.code != Opcode::number && step.read().empty())
        load = kSeveral;
      bool is_worth_it = is_costly(step.code);
      for (const int operand : step.read()) {
        const int other = loads.begin()[operand];
        if (other != kNone) load = load == kNone || load == other ? other : kSeveral;
        is_worth_it = is_worth_it || is_tabled.begin()[operand];
      }
      is_tabled[index++] = is_worth_it && load >= 0;
    }
    if (std::ranges::count(is_tabled, true) == 0) return;
    values.resize(loads.size());
    for (auto own = values.begin(); const Instruction& step : op.instructions) {
      const auto [a, b, c] = step.operands;
      for (std::size_t level = 0; level < 256; ++level) {
        const auto of = [&](int operand) { return values.begin()[operand][level]; };
        (*own)[level] = step.code == Opcode::load     ? static_cast<float>(level)
                        : step.code == Opcode::number ? step.number
                                                      : evaluate(step.code, of(a), of(b), of(c));
      }
      ++own;
    }
  }

  static constexpr int kNone = -1;
  static constexpr int kSeveral = -2;
  std::vector<int> loads;
  std::vector<bool> is_tabled;
  std::vector<std::array<float, 256>> values;
};

template <class Lane>
class Interpreter final : public RowKernel {
 public:
  explicit Interpreter(const Node& node)
      : op_(std::get<Expression>(node.operation)),
        output_(node.output),
        items_per_pixel_(op_.is_by_sample() ? output_.channels() : 1),
        tables_(op_),
        places_(op_.instructions.size()),
        planes_(kExpressionRegisterBytes, kMaxChannels) {
    const Registers registers(op_);
    const auto numbers = std::ranges::count(op_.instructions, Opcode::number, &Instruction::code);
    registers_ = RowBuffer(static_cast<std::size_t>(registers.count + numbers) * kPitch * sizeof(Lane), 1);
    std::vector<int> readers(places_.size());
    for (const int result : op_.results) ++readers.begin()[result];
    int next_number = registers.count;
    for (std::size_t index = places_.size(); index-- > 0;) {
      const Instruction& instruction = op_.instructions[index];
      if (readers[index] == 0) continue;
      const bool is_number = instruction.code == Opcode::number;
      Lane* target =
          registers_.row<Lane>(0) + kPitch * (is_number ? next_number++ : registers.of_instruction[index]);
      places_[index] = target;
      if (is_number) std::fill_n(target, kChunk, static_cast<Lane>(instruction.number));
      if (!is_number) steps_.push_back(step_for(index, target));
      if (instruction.code == Opcode::multiply && readers[index] == 1) fuse_product(index);
      for (const int operand : instruction.read())
        readers.begin()[operand] += tables_.is_tabled[index] ? 0 : 1;
    }
    std::ranges::reverse(steps_);
  }

  void run(const RowCall& call) override {
    const int items = call.width * items_per_pixel_;
    const int item_bytes = static_cast<int>(op_.inputs[0].format.pixel_bytes()) / items_per_pixel_;
    for (int first = 0; first < items; first += kChunk) {
      const int count = std::min(kChunk, round_up(items - first, kStep));
      if (call.upcoming != nullptr && item_bytes <= int{kRowAlignment})
        prefetch_bytes(call.upcoming[0] + first * item_bytes, count * item_bytes);
      split_from_ = nullptr;
      for (const Step& step : steps_) {
        if (step.read == nullptr) {
          step.loop(*step.operands[0], *step.operands[1], *step.operands[2], step.target, count);
        } else if (step.read->code != Opcode::load) {
          fill_with_position(step, call, first, count);
        } else if (step.loop != nullptr) {
          step.loop(samples_for(*step.read, call, first, count), step.table, nullptr, step.target, count);
        } else {
          *step.own = samples_for(*step.read, call, first, count);
        }
      }
      with_file_sample_type(output_.type,
                            [&](auto sample) HWY_ATTR { put<decltype(sample)>(call, first, count); });
    }
  }

 private:
  static constexpr int kChunk = kExpressionRegisterBytes / sizeof(Lane);
  /// With a gap between registers, a load is never held up by a store to another at the same place in a page.
  static constexpr int kPitch = kChunk + kRowAlignment / sizeof(Lane);

  struct Step {
    Loop loop = nullptr;  // null for samples that are used where they are
    const void* const* operands[3] = {};
    Lane* target = nullptr;
    const void** own = nullptr;
    const Instruction* read = nullptr;  // a load, x or y
    const float* table = nullptr;
  };

  Step step_for(std::size_t index, Lane* target) {
    const Instruction& instruction = op_.instructions[index];
    Step step{.target = target, .own = &places_[index]};
    if (tables_.is_tabled[index]) {
      step.loop = look_up_loop;
      step.read = &op_.instructions.begin()[tables_.loads[index]];
      step.table = tables_.values[index].data();
    } else if (instruction.read().empty()) {
      step.read = &instruction;
      if (instruction.code == Opcode::load)
        step.loop = loop_to_load(op_.inputs.begin()[instruction.input].format);
    } else {
      constexpr int kCodes = static_cast<int>(Opcode::select) - static_cast<int>(Opcode::negate) + 1;
      step.loop = loop_for<Lane>(instruction.code, std::make_integer_sequence<int, kCodes>());
      for (int place = 0; place < 3; ++place)
        step.operands[place] =
            &places_.begin()[instruction.operands[place < operands_of(instruction.code) ? place : 0]];
    }
    return step;
  }

  /// While the steps are still in reverse order: joins the last, a product, to a sum that takes it at once.
  void fuse_product(std::size_t index) {
    if (steps_.size() < 2 || steps_.back().read != nullptr) return;
    const Step& product = steps_.back();
    Step& sum = steps_.end()[-2];
    const bool is_first = sum.operands[0] == product.own;
    if (sum.read != nullptr || sum.own != product.own + 1 ||
        op_.instructions[index + 1].code != Opcode::add || (!is_first && sum.operands[1] != product.own))
      return;
    sum = {multiply_add_loop<Lane>,
           {product.operands[0], product.operands[1], sum.operands[is_first ? 1 : 0]},
           sum.target,
           sum.own};
    steps_.pop_back();
  }

  Loop loop_to_load(PixelFormat format) const {
    const bool is_in_place = format.channels() == items_per_pixel_;
    if constexpr (std::is_same_v<Lane, float>) {
      if (format.type == SampleType::u16) return widen_loop<Lane, uint16_t>;
      if (format.type == SampleType::i32) return widen_loop<Lane, int32_t>;
    }
    if (size_of(format.type) < sizeof(Lane)) return widen_loop<Lane, uint8_t>;
    return is_in_place ? nullptr : widen_loop<Lane, Lane>;
  }

  const void* samples_for(const Instruction& load, const RowCall& call, int first, int count) {
    const PixelFormat format = op_.inputs.begin()[load.input].format;
    const auto size = static_cast<std::ptrdiff_t>(size_of(format.type));
    const std::byte* pixels = call.inputs[load.input][load.dy] + load.dx * format.channels() * size;
    if (format.channels() == items_per_pixel_) return pixels + first * size;
    pixels += first * format.channels() * size;
    // Of many channels, an expression may read only a few.
    const bool takes_one = format.has_many_channels();
    const auto split = [&](auto sample) HWY_ATTR {
      using Sample = decltype(sample);
      const auto* samples = reinterpret_cast<const Sample*>(pixels);
      auto* planes = planes_.row<Sample>(0);
      if (takes_one)
        return copy_spaced(samples + load.channel, format.channels(), std::min(count, call.width - first),
                           planes, 1);
      split_channels(samples, format.channels(), count, planes, planes_.row<Sample>(1) - planes);
    };
    // Rows of a border can be one and the same, and then so are their planes.
    if (std::exchange(split_from_, pixels) != pixels || takes_one) with_sample_size(format.type, split);
    return planes_.row(takes_one ? 0 : load.channel);
  }

  void fill_with_position(const Step& step, const RowCall& call, int first, int count) const {
    const bool is_across = step.read->code == Opcode::x;
    const int period = is_across ? op_.period.width : op_.period.height;
    int place = map_border(Border::wrap, is_across ? call.x + first : call.y, period);
    if (!is_across) return void(std::fill_n(step.target, count, static_cast<Lane>(place)));
    for (int done = 0; done < count; done += period - std::exchange(place, 0)) {
      for (int i = 0, end = std::min(count - done, period - place); i < end; ++i)
        step.target[done + i] = static_cast<Lane>(place + i);
    }
  }

  template <class Out>
  void put(const RowCall& call, int first, int count) {
    const auto lanes_of = [&](int channel) {
      return static_cast<const Lane*>(places_.begin()[op_.results.begin()[channel]]);
    };
    if (op_.results.size() == 1) return put_lanes<Out>(lanes_of(0), call, items_per_pixel_, first, count);
    const int channels = output_.channels();
    const int made = std::min(count, call.width - first);
    const bool has_many = output_.has_many_channels();
    Out* pixels = reinterpret_cast<Out*>(call.output[0]) + first * channels;
    for (int channel = 0; channel < channels; ++channel) {
      std::byte* plane = planes_.row(has_many ? 0 : channel);
      put_lanes<Out>(lanes_of(channel), {.output = &plane, .width = count}, 1, 0, count);
      if (has_many) copy_spaced(planes_.row<Out>(0), 1, made, pixels + channel, channels);
    }
    if (!has_many)
      join_channels(planes_.row<Out>(0), planes_.row<Out>(1) - planes_.row<Out>(0), channels, made, pixels);
  }

  const Expression& op_;
  PixelFormat output_;
  int items_per_pixel_;  // an item is a sample or a pixel, whichever a lane holds
  Tables tables_;
  std::vector<const void*> places_;  // of each instruction's values
  std::vector<Step> steps_;
  RowBuffer registers_;
  RowBuffer planes_;  // the channels of some pixels, apart
  const std::byte* split_from_ = nullptr;
};

void split_pixels(PixelFormat format, const std::byte* pixels, int count, Planes planes) {
  with_sample_size(format.type, [&]<class Sample>(Sample) {
    split_channels(reinterpret_cast<const Sample*>(pixels), format.channels(), count,
                   reinterpret_cast<Sample*>(planes.first), planes.pitch / std::ptrdiff_t{sizeof(Sample)});
  });
}

void join_pixels(PixelFormat format, Planes planes, int count, std::byte* pixels) {
  with_sample_size(format.type, [&]<class Sample>(Sample) {
    join_channels(reinterpret_cast<const Sample*>(planes.first),
                  planes.pitch / std::ptrdiff_t{sizeof(Sample)}, format.channels(), count,
                  reinterpret_cast<Sample*>(pixels));
  });
}

std::unique_ptr<RowKernel> make_interpreter(const Node& node, Lanes lanes) {
  if (lanes == Lanes::u8) return std::make_unique<Interpreter<uint8_t>>(node);
  if (lanes == Lanes::i16) return std::make_unique<Interpreter<int16_t>>(node);
  if (lanes == Lanes::u16) return std::make_unique<Interpreter<uint16_t>>(node);
  return std::make_unique<Interpreter<float>>(node);
}

}  // namespace

Stage stage_for_expression(const Node& node, const Expression& op) {
  const Lanes lanes = narrowest_lanes(op, node.output.type);
  const double per_instruction = 0.01 * size_of(lanes) / (op.is_by_sample() ? 1 : node.input.channels());
  Stage interpreted{
      .make_kernel = [lanes](const Node& own, int /*max_width*/) { return make_interpreter(own, lanes); },
      .algorithm = fmt::format("interpreted, in {} lanes", name_of(lanes)),
      .nanoseconds = per_byte(node, 0.1) + per_instruction * static_cast<double>(op.instructions.size()),
      .scratch_bytes = (op.instructions.size() + 16) * (kExpressionRegisterBytes + 1280)};
  if (!IMGFILT_AVX512 && HWY_TARGET != HWY_AVX2) return interpreted;
  return compiled_if_possible(node, {kLanes<uint8_t>, split_pixels, join_pixels}, lanes, interpreted);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Expression, stage_for_expression)
