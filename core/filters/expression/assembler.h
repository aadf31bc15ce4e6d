#pragma once

#include <map>

#include "core/graph/builder.h"

namespace imgfilt {

/// Writes the instructions of one Expression node. Equal ones are written once, and steps on numbers are
/// folded.
class Assembler {
 public:
  explicit Assembler(GraphBuilder& builder) : builder_(builder) {}

  // Each returns the index of the instruction that gives the value.
  int number(float value) { return add({.number = value}); }
  int load(Value image, int channel, int dx = 0, int dy = 0);
  int statistic(PendingStatistic::Kind kind, Value image);
  /// A statistic for each channel. Those of the others follow that of the first, and all must be used.
  int channel_statistics(PendingStatistic::Kind kind, Value image);
  int step(Opcode code, std::array<int, 3> operands = {});

  /// Adds the nodes that compute the results. They also depend on `anchor`, if they would not read any image
  /// or if `is_anchored` is set.
  Value finish(const std::vector<int>& results, PixelFormat output, Value anchor, bool is_anchored);

 private:
  int add(const Instruction& instruction);
  std::optional<float> number_at(int index) const;

  GraphBuilder& builder_;
  std::vector<Instruction> instructions_;  // the input of a load is a Value
  std::map<std::array<int, 9>, int> known_;
};

/// If the expression is a weighted sum of one integer image that f32 computes without any error, adds it as a
/// kernel, which gives the same samples sooner. The builder's result is that image.
bool add_as_kernel(GraphBuilder& builder, const Expression& expression, SampleType output);

}  // namespace imgfilt
