// An interpreter of expressions. Every thread runs the same instruction, so warps never diverge, and each
// takes four samples or pixels, which share the cost of decoding it.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kItems = 4;
using Lanes = Pack<float, kItems>;
/// This many registers fit shared memory. An expression that needs more keeps all of them in global memory.
constexpr int kSharedRegisters = 11;

/// An instruction whose operands are registers.
struct alignas(16) Step {
  Opcode code;
  SampleType type;  // of a load, which is then of sample `item * stride + offset` in its row
  std::int16_t dy;
  int target;
  union {
    int operands[3];
    float number;
    struct {
      int input;
      int stride;
      int offset;
    } load;
  };
};

/// The table holds the steps, and then a step whose target is each result.
struct Program {
  int steps;
  int registers;
  int last_item;  // of a row
  int result_count;
  SampleType output;
  Size period;
};

/// Large pixels past the last would lie outside a row's slack, so the last is read again.
template <class Sample>
IMGFILT_DEVICE Lanes load_items(const Step& step, const std::byte* row, int item, int last) {
  Lanes lanes;
#pragma unroll
  for (int i = 0; i < kItems; ++i)
    lanes[i] = static_cast<float>(__ldg(reinterpret_cast<const Sample*>(row) +
                                        min(item + i, last) * step.load.stride + step.load.offset));
  return lanes;
}

template <Opcode kCode = Opcode::negate>
IMGFILT_DEVICE Lanes evaluate_items(Opcode code, const Lanes& a, const Lanes& b, const Lanes& c) {
  if constexpr (kCode != Opcode::select) {
    if (code != kCode) return evaluate_items<static_cast<Opcode>(static_cast<int>(kCode) + 1)>(code, a, b, c);
  }
  Lanes lanes;
#pragma unroll
  for (int i = 0; i < kItems; ++i) lanes[i] = evaluate(kCode, a[i], b[i], c[i]);
  return lanes;
}

template <class Out>
IMGFILT_DEVICE void store_items(const KernelArgs& args, const Program& program, const Lanes* registers,
                                Place place) {
  Out* row = args.output.row<Out>(place.y);
  const int item = place.x;
  const Step* results = reinterpret_cast<const Step*>(args.table) + program.steps;
  for (int channel = 0; channel < program.result_count; ++channel) {
    const Lanes lanes = registers[results[channel].target * kBlockThreads];
    Pack<Out, kItems> samples;
#pragma unroll
    for (int i = 0; i < kItems; ++i) samples[i] = to_sample<Out>(lanes[i]);
    if (program.result_count == 1) return store(row + item, samples);
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      if (item + i <= program.last_item) row[(item + i) * program.result_count + channel] = samples[i];
    }
  }
}

/// `registers` is this thread's first; each next one is a block's threads further on.
IMGFILT_DEVICE void interpret_at(Place place, const KernelArgs& args, const Program& program,
                                 Lanes* registers) {
  for (int index = 0; index < program.steps; ++index) {
    const Step step = bits_as<Step>(load<sizeof(Step) / 4>(reinterpret_cast<const uint32_t*>(args.table) +
                                                           index * int{sizeof(Step) / 4}));
    Lanes lanes;
    if (step.code == Opcode::load) {
      const std::byte* row =
          reinterpret_cast<const Plane*>(args.scratch)[step.load.input].row(place.y + step.dy);
      lanes = step.type == SampleType::u8    ? load_items<uint8_t>(step, row, place.x, program.last_item)
              : step.type == SampleType::u16 ? load_items<uint16_t>(step, row, place.x, program.last_item)
              : step.type == SampleType::i32 ? load_items<int32_t>(step, row, place.x, program.last_item)
                                             : load_items<float>(step, row, place.x, program.last_item);
    } else if (operands_of(step.code) == 0) {
      const int y = map_border(Border::wrap, args.top + place.y, program.period.height);
#pragma unroll
      for (int i = 0; i < kItems; ++i)
        lanes[i] = step.code == Opcode::number ? step.number
                                               : static_cast<float>(step.code == Opcode::x ? place.x + i : y);
    } else {
      const Lanes a = registers[step.operands[0] * kBlockThreads];
      Lanes b{};
      Lanes c{};
      if (operands_of(step.code) > 1) b = registers[step.operands[1] * kBlockThreads];
      if (operands_of(step.code) > 2) c = registers[step.operands[2] * kBlockThreads];
      lanes = evaluate_items(step.code, a, b, c);
    }
    registers[step.target * kBlockThreads] = lanes;
  }
  if (program.output == SampleType::u8) store_items<uint8_t>(args, program, registers, place);
  if (program.output == SampleType::u16) store_items<uint16_t>(args, program, registers, place);
  if (program.output == SampleType::f32) store_items<float>(args, program, registers, place);
}

/// `spilled` is null, or holds the registers of every block.
__global__ void __launch_bounds__(kBlockThreads, 3)
    interpret(Tiling tiling, KernelArgs args, const __grid_constant__ Program program, Lanes* spilled) {
  using File = Lanes[kSharedRegisters * kBlockThreads];
  IMGFILT_SHARED(File, shared);
  Lanes* registers = spilled != nullptr
                         ? spilled + std::ptrdiff_t{block_index()} * program.registers * kBlockThreads
                         : shared;
  for (int tile = block_index(); tile < tiling.blocks(); tile += static_cast<int>(gridDim.x)) {
    const Place corner = tiling.corner(tile);
    const Place place{corner.x + thread_index() % Patches::kAcross * kItems,
                      corner.y + thread_index() / Patches::kAcross};
    if (place.x < tiling.width && place.y < tiling.height)
      interpret_at(place, args, program, registers + thread_index());
  }
}

std::vector<Step> steps_of(const Expression& op, const Registers& registers) {
  const auto register_of = [&](int index) { return registers.of_instruction.begin()[index]; };
  const bool is_by_sample = op.is_by_sample();
  std::vector<Step> steps;
  for (const Instruction& instruction : op.instructions) {
    const PixelFormat format =
        op.inputs.begin()[instruction.code == Opcode::load ? instruction.input : 0].format;
    Step step{instruction.code, format.type, static_cast<std::int16_t>(instruction.dy),
              register_of(static_cast<int>(steps.size()))};
    std::ranges::transform(instruction.read(), step.operands, register_of);
    if (instruction.code == Opcode::number) step.number = instruction.number;
    if (instruction.code == Opcode::load) {
      step.load = {instruction.input, is_by_sample ? 1 : format.channels(),
                   instruction.dx * format.channels() + (is_by_sample ? 0 : instruction.channel)};
    }
    steps.push_back(step);
  }
  for (const int result : op.results) steps.push_back({.target = register_of(result)});
  return steps;
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const Expression& op, int multiprocessors) {
  constexpr std::size_t kMostSpilledBytes = std::size_t{16} << 20;
  const Registers registers(op);
  const Program program{static_cast<int>(op.instructions.size()), registers.count,  0,
                        static_cast<int>(op.results.size()),      node.output.type, op.period};

  const int inputs = static_cast<int>(op.inputs.size());
  const std::size_t planes_bytes = bytes_of_inputs(inputs);
  const std::size_t block_bytes =
      registers.count > kSharedRegisters
          ? sizeof(Lanes) * kBlockThreads * static_cast<std::size_t>(registers.count)
          : 0;
  const int most_blocks = block_bytes == 0 ? INT32_MAX
                                           : std::clamp(static_cast<int>(kMostSpilledBytes / block_bytes), 1,
                                                        4 * multiprocessors);
  const int items_per_pixel = op.is_by_sample() ? node.output.channels() : 1;
  const auto run = [=](const KernelArgs& args, cudaStream_t stream) {
    store_inputs(args, inputs, stream);
    const Tiling tiling = Patches(args.width * items_per_pixel, args.rows, kItems, 1).tiling;
    Program for_rows = program;
    for_rows.last_item = tiling.width - 1;
    launch(interpret, std::min(tiling.blocks(), most_blocks), kBlockThreads, stream, tiling, args, for_rows,
           block_bytes > 0 ? reinterpret_cast<Lanes*>(args.scratch + planes_bytes) : nullptr);
  };
  return {"interpreted",
          streaming_picoseconds(node) + 0.4 * program.steps * items_per_pixel / node.input.channels(), run,
          as_table(steps_of(op, registers)),
          planes_bytes + block_bytes * static_cast<std::size_t>(most_blocks)};
}

}  // namespace imgfilt::cuda
