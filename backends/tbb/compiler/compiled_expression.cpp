#include "backends/tbb/compiler/compiled_expression.h"

#include <fmt/format.h>

#include <atomic>

#include "backends/tbb/compiler/machine_code.h"
#include "backends/tbb/row_buffer.h"

namespace imgfilt::cpu {
namespace {

std::atomic<Compiling> compiling = Compiling::if_worthwhile;

std::size_t column_bytes(const Expression& op) {
  return sizeof(float) * static_cast<std::size_t>(op.period.width);
}

constexpr std::size_t kPlanesBytes = kMaxChannels * VectorProgram::kPlanePitch;

/// The output's planes come first, and then those of each row that is split.
int sets_of_planes(const VectorProgram& program) {
  const auto split =
      static_cast<int>(std::ranges::count(program.pointers, true, &VectorProgram::Pointer::is_split));
  return split > 0 || program.writes_planes ? split + 1 : 0;
}

class CompiledExpression final : public RowKernel {
 public:
  CompiledExpression(const Node& node, const InstructionSet& set,
                     std::shared_ptr<const VectorProgram> program, std::shared_ptr<const MachineCode> code,
                     std::function<MakeKernel> make_interpreter)
      : node_(node),
        op_(std::get<Expression>(node.operation)),
        set_(set),
        program_(std::move(program)),
        code_(std::move(code)),
        make_interpreter_(std::move(make_interpreter)),
        data_(code_->data_bytes, 1),
        planes_(kPlanesBytes, sets_of_planes(*program_)),
        values_(op_.instructions.size()) {
    for (std::size_t index = 0; const VectorProgram::Slot& slot : program_->slots) {
      std::ranges::copy(slot.bits, data_.row<std::uint32_t>(0) + slot.bits.size() * index++);
      has_row_values_ = has_row_values_ || slot.of_row;
    }
    evaluate_all(VectorProgram::kOnNothing, 0);
    for (const VectorProgram::Pointer& pointer : program_->pointers) {
      if (pointer.of_column) columns_.emplace_back(column_bytes(op_), 1);
    }
    for (int x = 0; x < op_.period.width && !columns_.empty(); ++x) {
      evaluate_all(VectorProgram::kOnColumn, x);
      for (auto table = columns_.begin(); const VectorProgram::Pointer& pointer : program_->pointers) {
        if (pointer.of_column) table++->row<float>(0)[x] = values_.begin()[*pointer.of_column];
      }
    }
  }

  void run(const RowCall& call) override {
    // A graph that wraps also computes columns outside the image, which the tables lack.
    if (!columns_.empty() && !Span{0, op_.period.width}.contains({call.x, call.x + call.width})) {
      if (!interpreter_) interpreter_ = make_interpreter_(node_, op_.period.width);
      return interpreter_->run(call);
    }
    if (has_row_values_) fill_row_slots(call.y);
    const int chunk = sets_of_planes(*program_) > 0 ? VectorProgram::kPlanePixels : call.width;
    for (int x = 0; x < call.width; x += chunk) run_part(call, x, std::min(chunk, call.width - x));
  }

 private:
  Planes planes_of(int number) { return {planes_.row(number), VectorProgram::kPlanePitch}; }

  void set_pointers(const RowCall& call, int x, int width) {
    auto* pointer =
        reinterpret_cast<const void**>(data_.row(0) + program_->loop.slots * VectorLoop::kSlotBytes);
    auto table = columns_.begin();
    for (int split = 0; const auto& [input, dy, is_split, of_column] : program_->pointers) {
      const auto& [format, halo] = op_.inputs.begin()[input];
      const auto pixel_bytes = static_cast<std::ptrdiff_t>(format.pixel_bytes());
      if (of_column) {
        *pointer++ = table++->row<float>(0) + call.x + x;
      } else if (is_split) {
        *pointer++ = planes_of(++split).first;
        set_.split(format, call.inputs[input][dy] + (x - halo.x) * pixel_bytes, width + 2 * halo.x,
                   planes_of(split));
      } else {
        *pointer++ = call.inputs[input][dy] + x * pixel_bytes;
      }
    }
  }

  void run_part(const RowCall& call, int x, int width) {
    set_pointers(call, x, width);
    const VectorLoop& loop = program_->loop;
    const auto at_x = [x](auto* row, PixelFormat format) {
      return row + static_cast<std::size_t>(x) * format.pixel_bytes();
    };
    const std::byte* upcoming =
        at_x(call.upcoming != nullptr ? call.upcoming[0] : call.input[0], node_.input);
    std::byte* output = at_x(call.output[0], node_.output);
    if (program_->writes_planes) {
      code_->function(data_.row(0), planes_of(0).first, divide_up(width, loop.items_per_turn()), false,
                      upcoming);
      return set_.join(node_.output, planes_of(0), width, output);
    }
    const int bytes = width * static_cast<int>(node_.output.pixel_bytes());
    const int turns = bytes / loop.output_stride;
    if (turns > 0) code_->function(data_.row(0), output, turns, call.stream, upcoming);
    if (const int done = turns * loop.output_stride; done < bytes) {
      alignas(kRowAlignment) std::byte last[VectorLoop::kTurnBytes];
      code_->function(data_.row(0), last, 1, false, upcoming + turns * loop.prefetch_stride);
      std::memcpy(output + done, last, static_cast<std::size_t>(bytes - done));
    }
  }

  /// Computes the instructions that depend on just this, at a row or a column.
  void evaluate_all(VectorProgram::Dependence dependence, int position) {
    for (std::size_t index = 0; index < values_.size(); ++index) {
      if (program_->dependences[index] != dependence) continue;
      const Instruction& step = op_.instructions[index];
      const auto operand = [&](int place) { return values_.begin()[step.operands[place]]; };
      values_[index] = step.code == Opcode::number ? step.number
                       : step.read().empty()       ? static_cast<float>(position)
                                                   : evaluate(step.code, operand(0), operand(1), operand(2));
    }
  }

  void fill_row_slots(int y) {
    evaluate_all(VectorProgram::kOnRow, map_border(Border::wrap, y, op_.period.height));
    for (auto* lanes = data_.row<float>(0); const VectorProgram::Slot& slot : program_->slots) {
      if (slot.of_row) std::fill_n(lanes, slot.bits.size(), values_.begin()[*slot.of_row]);
      lanes += slot.bits.size();
    }
  }

  const Node& node_;
  const Expression& op_;
  InstructionSet set_;
  std::shared_ptr<const VectorProgram> program_;
  std::shared_ptr<const MachineCode> code_;
  std::function<MakeKernel> make_interpreter_;
  std::unique_ptr<RowKernel> interpreter_;
  RowBuffer data_;
  RowBuffer planes_;
  std::vector<RowBuffer> columns_;  // the values at each column, for each pointer that wants them
  std::vector<float> values_;       // of the instructions that are left out of the loop
  bool has_row_values_ = false;
};

}  // namespace

void set_compiling(Compiling choice) { compiling = choice; }

Stage compiled_if_possible(const Node& node, const InstructionSet& set, Lanes lanes, Stage interpreted) {
  // Even when the code is remembered, making a program takes as long as interpreting so many pixels.
  constexpr std::int64_t kFewestPixels = 50'000;
  const auto& op = std::get<Expression>(node.operation);
  const bool is_small = std::int64_t{op.period.width} * op.period.height < kFewestPixels;
  if (compiling == Compiling::never || (is_small && compiling != Compiling::always)) return interpreted;
  std::optional<VectorProgram> made = VectorProgram::of(node, set.vector_bytes, lanes);
  if (!made) return interpreted;
  const auto program = std::make_shared<const VectorProgram>(std::move(*made));
  const auto tables =
      std::ranges::count_if(program->pointers, [](const auto& one) { return one.of_column.has_value(); });
  // The code, what it is made from, and its slots take less than this.
  constexpr std::size_t kBytesPerStep = 512;
  const auto make_kernel = [set, program, interpret = interpreted.make_kernel](
                               const Node& own, int max_width) -> std::unique_ptr<RowKernel> {
    std::shared_ptr<const MachineCode> code = MachineCode::of(program->loop);
    if (!code) return interpret(own, max_width);
    return std::make_unique<CompiledExpression>(own, set, program, std::move(code), interpret);
  };
  return {.make_kernel = make_kernel,
          .algorithm = fmt::format("compiled, in {} lanes", name_of(lanes)),
          .nanoseconds = interpreted.nanoseconds / 2,
          .scratch_bytes = interpreted.scratch_bytes + kBytesPerStep * program->loop.steps.size() +
                           RowBuffer::bytes_for(column_bytes(op), static_cast<int>(tables)) +
                           RowBuffer::bytes_for(kPlanesBytes, sets_of_planes(*program))};
}

}  // namespace imgfilt::cpu
