#pragma once

#include <map>

#include "core/graph/builder.h"

namespace imgfilt {

/// Writes the instructions of one Expression node. Equal instructions are written once, and operations on
/// constants are folded.
class Assembler {
 public:
  /// `scope` is that of all its statistics.
  explicit Assembler(GraphBuilder& builder, PendingStatistic::Scope scope = PendingStatistic::Scope::image)
      : builder_(builder), scope_(scope) {}

  // Each of these methods returns the index of the instruction that gives the value.
  int number(float value) { return add({.number = value}); }
  int load(Value image, int channel, int dx = 0, int dy = 0);
  int statistic(PendingStatistic::Kind kind, Value image);
  /// Adds a statistic for each channel at consecutive indices, and returns the first. All must be used.
  int channel_statistics(PendingStatistic::Kind kind, Value image);
  int step(Opcode code, std::array<int, 3> operands = {});

  /// Adds the nodes that compute `results`. The image `anchor` also becomes an input if the results read no
  /// image, or if `is_anchored` is set.
  Value finish(const std::vector<int>& results, PixelFormat output, Value anchor, bool is_anchored);

 private:
  int add(const Instruction& instruction);
  std::optional<float> number_at(int index) const;

  GraphBuilder& builder_;
  PendingStatistic::Scope scope_;
  std::vector<Instruction> instructions_;  // here a load's `input` is a Value of the graph
  std::map<std::array<int, 9>, int> known_;
};

/// If the expression is a weighted sum of one integer image that f32 computes exactly, this adds it as a
/// kernel, which gives the same samples faster. The builder's current result must be that image.
bool add_as_kernel(GraphBuilder& builder, const Expression& expression, SampleType output);

}  // namespace imgfilt
