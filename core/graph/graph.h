#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include "core/image/border.h"
#include "core/ops/operations.h"

namespace imgfilt {

/// Names an image in a graph: 0 is the source, and `index + 1` is the output of node `index`.
using Value = std::size_t;

/// Bounds on whole numbers. Both ends include 0, which a zero border feeds in.
struct Bounds {
  double least = 0;
  double greatest = 0;

  double magnitude() const { return std::max(-least, greatest); }
};

/// Over which pixels a node needs the maximum of its input before it can run.
enum class Scope : std::uint8_t { none, image, batch };

struct Node {
  Operation operation;
  /// Earlier values. The first is read through the operation's window; a second is read at the same pixel.
  std::vector<Value> inputs;
  Border border = Border::replicate;
  PixelFormat input;  // of the first
  PixelFormat output;
  /// Present when every sample of the first input is known to be a whole number.
  std::optional<Bounds> input_bounds;
  /// Which of the user's filters the node belongs to.
  std::size_t filter = 0;
  /// Unless this is `none`, the node is a 1x1 Convolve whose weight is provisional until `stretch_from`.
  Scope awaited_maximum = Scope::none;
  /// The output holds EdgeCandidates, which the runner traces before anything reads them.
  bool is_traced = false;

  Halo halo() const;
  bool has_halo() const { return halo().x + halo().y > 0; }
  /// Whether it needs a statistic of a whole image before it can run.
  bool awaits() const;
  /// For a node that changes the image's size: the part of the input that its output covers.
  std::optional<Region> view() const;
  /// The pixels of the first input that some of the output is made from. They may lie outside the image.
  Region reads(Region made) const;
  /// For a Convolve of whole numbers: bounds on its sum and every partial sum, before the offset.
  std::optional<Bounds> sum_bounds() const;
  /// Makes the node scale this maximum to white. One that is not positive and finite changes nothing.
  void stretch_from(std::optional<double> maximum);
};

/// What is to be computed from an image of one shape. Every node leads to the last one, whose output is the
/// result. No nodes at all is a copy.
struct Graph {
  Shape input;
  std::vector<Node> nodes;

  Shape shape_of(Value value) const;
  Shape output() const { return shape_of(nodes.size()); }
  /// The graph that makes `last` from `first`. Every path from the source to `last` must go through `first`.
  Graph between(Value first, Value last) const;
};

/// Calls `action(In{}, Out{})` with the node's sample types. It is compiled only for those that `Op` accepts.
template <class Op, class Action>
void with_sample_types(const Node& node, Action&& action) {
  with_sample_type(node.input.type, [&]<class In>(In) {
    with_sample_type(node.output.type, [&]<class Out>(Out) {
      if constexpr (Op::template kAccepts<In, Out>) {
        action(In{}, Out{});
      } else {
        throw std::logic_error("a node has sample types that its operation does not accept");
      }
    });
  });
}

}  // namespace imgfilt
