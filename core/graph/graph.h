#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <vector>

#include "core/base/border.h"
#include "core/graph/directives.h"
#include "core/meaning/meaning.h"

namespace imgfilt {

/// Names an image in a graph: 0 is the source, and `index + 1` is the output of node `index`.
using Value = std::size_t;

/// Bounds on whole numbers. Both ends include 0, which a zero border feeds in.
struct Bounds {
  double least = 0;
  double greatest = 0;

  double magnitude() const { return std::max(-least, greatest); }
};

/// A statistic of a whole image, which a node needs before it can run.
struct PendingStatistic {
  enum class Kind : std::uint8_t {
    // Over all colour channels:
    maximum,
    minimum,
    mean,
    percentiles,
    // For each channel:
    channel_means,
    otsu_levels,
    tile_histograms
  };

  /// A stack is all slices of one volume, and a batch all inputs of the run.
  enum class Scope : std::uint8_t { batch, stack, image };

  Kind kind = Kind::maximum;
  Scope scope = Scope::image;
  std::array<double, 2> percents{};
  std::size_t input = 0;           // which of the node's inputs is measured
  int instruction = 0;             // in an Expression, the first instruction that takes one of its numbers
  bool skips_transparent = false;  // the colour of a pixel whose alpha is 0 does not count
  std::size_t step = 0;            // of the plan, which measures it
};

/// The value of a PendingStatistic. NaN stands for a number that does not exist.
struct Measured {
  std::vector<double> numbers;
  std::shared_ptr<const std::vector<std::uint16_t>> tables;  // for an Equalize
};

struct Node {
  OperationOrDirective operation;
  /// Earlier values. The first is read through the operation's window, and a second at the same pixel. An
  /// Expression, a RankAcross and a Majority have a window for each.
  std::vector<Value> inputs;
  Border border = Border::replicate;
  PixelFormat input;  // of the first input
  PixelFormat output;
  /// Present when every sample of the first input is known to be a whole number.
  std::optional<Bounds> input_bounds;
  /// Which of the user's filters the node belongs to.
  std::size_t filter = 0;
  /// The statistics that the operation still lacks numbers from. A plan takes them from the last to the
  /// first, and moves each to `planned` when it has a step to measure it.
  std::vector<PendingStatistic> pending;
  std::vector<PendingStatistic> planned;
  /// The output is computed whole before anything reads it.
  bool is_kept = false;
  /// The value that marks the output's voids. Every filter's result has one if the graph's input does.
  std::optional<float> nodata;
  std::shared_ptr<const Meaning> meaning;  // of the output

  Halo halo(std::size_t place = 0) const;
  /// True if the node needs a graph whose windows wrap, false if it needs one whose windows do not, and empty
  /// if either will do.
  std::optional<bool> wraps() const;
  template <class Op>
  bool is() const {
    return std::holds_alternative<Op>(operation);
  }
  bool is_source() const { return inputs.empty(); }
  /// Null unless the node is a global directive.
  const Global* global() const;
  bool spans_slices() const { return global() != nullptr && global()->spans_slices; }
  /// Whether the node stands between two steps, and makes its rows as the later one reads them.
  bool is_view() const { return is<Recolor>() || is<Pad>() || is<Turn>() || is<Warp>(); }
  bool keeps_voids() const;
  Description describe() const;
  /// The output's size, if the node can change it.
  std::optional<Size> size() const;
  /// The region that is read of an input, as offsets from the edges of the region that is computed. For a
  /// Resample it is only an upper bound on the size.
  Region window(std::size_t place = 0) const;
  /// For a Convolve of whole numbers: bounds on its sum and every partial sum, before the offset.
  std::optional<Bounds> sum_bounds() const;
  /// Removes the last pending statistic. Once none is left, the inputs that were only there to be measured go
  /// too.
  PendingStatistic take_pending();
  /// Gives the operation the numbers of one of its statistics.
  void fill_in(const PendingStatistic& statistic, const Measured& measured);
  /// Fills in typical numbers for all its statistics, for a caller that only asks how the node would run.
  void fill_in_provisionally();
};

/// What is to be computed from an image of one shape, and perhaps from further ones. Every node leads to the
/// last one, whose output is the result. No nodes at all is a copy.
struct Graph {
  Shape input;
  std::vector<Node> nodes;
  std::size_t input_id = 0;  // as in Source
  std::optional<float> input_nodata;
  std::shared_ptr<const Meaning> input_meaning;

  Shape shape_of(Value value) const;
  Shape output() const { return shape_of(nodes.size()); }
  std::optional<float> nodata_of(Value value) const {
    return value == 0 ? input_nodata : nodes[value - 1].nodata;
  }
  std::optional<float> nodata() const { return nodata_of(nodes.size()); }
  /// A value whose meaning was never stated is a plain picture.
  const Meaning& meaning_of(Value value) const;
  const Meaning& meaning() const { return meaning_of(nodes.size()); }
  template <class Op>
  bool has() const {
    return std::ranges::any_of(nodes, &Node::is<Op>);
  }
  /// The input's id, followed by the id of each Source.
  std::vector<std::size_t> source_ids() const;

  /// The graph that makes this value, and nothing else. If the value does not depend on the input, the first
  /// Source that it does depend on becomes the input.
  Graph up_to(Value last) const;
  /// Replaces the node of a value by a Source with this id. `up_to` then removes the nodes that computed it.
  void read_instead(Value value, std::size_t id, std::string what);
  /// A copy in which each Shortcut is replaced by its first input, or by its second if `takes_them`.
  Graph without_shortcuts(bool takes_them) const;
  /// The same for the Shortcuts that have regions.
  Graph without_regions(bool takes_shortcuts) const;
  /// Null unless the graph is a Warp, which then is its only node.
  const Warp* warp() const { return nodes.empty() ? nullptr : std::get_if<Warp>(&nodes[0].operation); }
};

/// Calls `visit` with the node's operation, and returns its result. The node must not be a directive.
template <class Visitor>
auto visit_operation(const Node& node, const Visitor& visit) {
  return std::visit(
      [&]<class Op>(const Op& op) -> std::invoke_result_t<Visitor, Convolve> {
        if constexpr (IsOperation<Op>)
          return visit(op);
        else
          throw std::logic_error("a backend was given a directive");
      },
      node.operation);
}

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
