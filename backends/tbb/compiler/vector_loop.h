#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/graph/graph.h"

// An expression is compiled in two steps: to a loop of vector instructions on any number of values, and from
// that to machine code (machine_code.h).
namespace imgfilt::cpu {

/// Whether a step of an Expression is a long series. Only the interpreter computes those for each pixel.
constexpr bool is_costly(Opcode code) {
  return code == Opcode::exp || code == Opcode::log || code == Opcode::pow || code == Opcode::atan2;
}

/// One instruction of a loop. Its value is a vector of the loop's lanes, and is named by the step's index.
struct VectorStep {
  enum class Code : std::uint8_t {
    slot,  // a vector that is in memory before the loop starts; `place` is its number
    // These read at `offset` bytes from the pointer of the number `place`.
    load,
    load_bytes,  // and widen each byte to a lane
    load_words,

    to_float,
    to_whole,  // truncates; NaN and whatever is too large give the least integer
    floor,
    sqrt,
    add,
    subtract,
    multiply,
    divide,
    // These round only once.
    product_less,  // a * b - c
    less_product,  // c - a * b
    lesser,        // a < b ? a : b
    greater,
    magnitude,  // of whole numbers
    bit_and,
    bit_xor,
    // The third operand where the first two pass the Test `place`, and else the fourth. The only test of
    // whole numbers is kEqual.
    choose,

    // These work within each 128 bits, and saturate.
    pack_to_signed_words,
    pack_to_words,
    pack_to_bytes,
    shuffle_bytes,
    // These work on words of 32 bits, whatever the lanes.
    permute,  // the words of the first operand, at the indices of the second
    splice,   // the first `place` words of the first operand, and the rest of the second

    store,  // at `offset` bytes from the output
  };
  /// The predicates of x86's comparisons of floats.
  enum Test : std::uint8_t { kEqual = 0, kLess = 1, kAtMost = 2, kUnordered = 3, kUnequal = 4 };
  static constexpr int kNone = -1;

  auto operator<=>(const VectorStep&) const = default;  // NOLINT(modernize-use-nullptr)

  Code code = Code::slot;
  std::array<int, 4> operands{kNone, kNone, kNone, kNone};
  int place = 0;
  int offset = 0;
};

/// All that the machine code of a loop depends on. The numbers of a formula are no part of it, so formulas
/// that differ only in those share their code.
struct VectorLoop {
  /// A turn of the loop computes so many bytes of lanes, which fill whole cache lines of any output.
  static constexpr int kTurnBytes = 256;
  static constexpr int kSlotBytes = 64;

  auto operator<=>(const VectorLoop&) const = default;  // NOLINT(modernize-use-nullptr)
  int items_per_vector() const { return 4 * words / size_of(lanes); }
  int items_per_turn() const { return kTurnBytes / size_of(lanes); }

  int words = 0;  // of 32 bits in a vector: 16 for AVX-512, or 8 for AVX2
  Lanes lanes = Lanes::f32;
  std::vector<VectorStep> steps;
  int slots = 0;
  // The bytes that a turn moves on by:
  std::vector<int> pointer_strides;
  int output_stride = 0;
  int prefetch_stride = 0;
};

/// An Expression as a VectorLoop, and what must be in the loop's slots and pointers. What depends on one axis
/// alone is left out of the loop: it is computed once for each row, or once for each column.
struct VectorProgram {
  /// Returns nothing for an expression that only the interpreter can compute.
  static std::optional<VectorProgram> of(const Node& node, int vector_bytes, Lanes lanes);

  /// Pixels that no shuffle can take apart or put together go through planes, this many at a time.
  static constexpr int kPlanePixels = 512;
  /// The bytes of a plane: its pixels, the farthest neighbours on both sides, and a vector's overhang.
  static constexpr int kPlanePitch = (kPlanePixels + 2 * 128 + 16) * sizeof(float);

  enum Dependence : std::uint8_t { kOnNothing = 0, kOnRow = 1, kOnColumn = 2, kOnPixel = 3 };
  struct Slot {
    std::array<std::uint32_t, 16> bits{};
    std::optional<int> of_row;  // if set, the slot holds this instruction's value instead
  };
  struct Pointer {
    bool operator==(const Pointer&) const = default;

    int input = 0;
    int dy = 0;
    bool is_split = false;         // it points at the planes of that row, from the start of the input's halo
    std::optional<int> of_column;  // if set, it points at this instruction's values instead
  };

  VectorLoop loop;
  std::vector<Dependence> dependences;  // of each instruction
  std::vector<Slot> slots;
  std::vector<Pointer> pointers;
  int items_per_pixel = 1;  // an item is a sample or a pixel, whichever a lane holds
  bool writes_planes = false;
};

}  // namespace imgfilt::cpu
