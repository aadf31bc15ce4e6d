#pragma once

#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

/// A row for each channel, `pitch` bytes apart.
struct Planes {
  std::byte* first;
  std::ptrdiff_t pitch;
};

/// What the compiler needs of the instruction set that is in use.
struct InstructionSet {
  int vector_bytes;
  /// These take pixels of up to four channels apart, in whole vectors, and put exactly `count` together.
  void (*split)(PixelFormat format, const std::byte* pixels, int count, Planes planes);
  void (*join)(PixelFormat format, Planes planes, int count, std::byte* pixels);
};

/// Returns the stage that computes an Expression by machine code, or else the interpreter's stage. That one
/// also serves wherever the code cannot run.
Stage compiled_if_possible(const Node& node, const InstructionSet& set, Lanes lanes, Stage interpreted);

/// By default an expression is compiled if its image is large enough to repay that.
enum class Compiling : std::uint8_t { if_worthwhile, always, never };
/// Holds for the whole process, from now on.
void set_compiling(Compiling choice);

}  // namespace imgfilt::cpu
