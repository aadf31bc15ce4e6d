#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "core/graph/graph.h"

namespace imgfilt {

enum class RangeMode : std::uint8_t { clip, abs, shift, fit };
inline constexpr std::string_view kRangeNames[] = {"clip", "abs", "shift", "fit"};

enum class AlphaMode : std::uint8_t { automatic, weight, keep, plain };
inline constexpr std::string_view kAlphaNames[] = {"auto", "weight", "keep", "plain"};

enum class AlphaMeaning : std::uint8_t {
  straight,
  premultiplied,  // colour is weighted already, and is filtered as it is stored
  validity,       // 0 marks nodata, so no filter may change it
};

/// The choices that hold for every filter of a chain that has none of its own.
struct FilterSettings {
  std::optional<Border> border;  // else each filter's own default
  RangeMode range = RangeMode::clip;
  AlphaMode alpha = AlphaMode::automatic;
  bool flip = false;
  AlphaMeaning alpha_is = AlphaMeaning::straight;
};

class GraphBuilder;

/// One filter as the user asked for it, before the image's format is known.
struct Filter {
  std::string text;
  std::function<void(GraphBuilder&)> lower;
  Border default_border = Border::replicate;
  std::optional<Border> own_border;
  std::optional<RangeMode> own_range;
  std::optional<AlphaMode> own_alpha;
  /// What it needs to know of all inputs together, if anything.
  std::optional<Awaited> of_batch;

  FilterSettings settings_within(FilterSettings chain) const;

  /// Whether it is one of these filters of the catalogue.
  bool is_among(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, std::string_view(text).substr(0, text.find(':'))) > 0;
  }
};

/// The graph that the filters come to on an image of this shape.
Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input);

/// What a filter adds its nodes to. It holds the rules for alpha and range, and tracks the samples' bounds.
class GraphBuilder {
 public:
  GraphBuilder(const FilterSettings& settings, const Shape& input) : chain_(settings), graph_{input} {}

  void add_filter(const Filter& filter);
  /// Runs a filter on the result, as a part of the current one.
  void add_inner_filter(const Filter& filter);
  Graph finish() const { return graph_.up_to(result_); }

  const FilterSettings& settings() const { return settings_; }
  /// The filter's input.
  Value source() const { return source_; }
  /// What the next node reads, and the filter's output if none follows.
  Value result() const { return result_; }
  /// Starts a branch: makes an earlier value the result.
  void resume_from(Value value) { result_ = value; }
  PixelFormat format_of(Value value) const {
    return value == 0 ? graph_.input.format : graph_.nodes[value - 1].output;
  }
  PixelFormat format() const { return format_of(result_); }
  SampleType type() const { return format().type; }
  Shape shape() const { return graph_.shape_of(result_); }
  /// Present when the result is known to hold whole numbers.
  std::optional<Bounds> bounds() const;
  /// For a result whose bounds the builder cannot work out.
  void declare_bounds(Bounds bounds) { declared_bounds_[result_] = bounds; }
  /// Makes the result the source of the rest of this filter.
  void begin_step();
  /// The filter's output will be EdgeCandidates.
  void trace_edges() { traces_edges_ = true; }

  /// The last node needs this statistic before it can run.
  void await(const Awaited& statistic) { graph_.nodes.back().awaited.push_back(statistic); }
  /// The last node's output is computed whole before anything reads it.
  void keep_result() { graph_.nodes.back().is_kept = true; }

  /// Adds a node whose output is the new result.
  Value add_node(Operation operation, PixelFormat output, std::vector<Value> inputs);
  /// For one that reads the result, and perhaps a second value.
  Value add(Operation operation, PixelFormat output, std::optional<Value> second = {});
  Value add(Operation operation, SampleType output, std::optional<Value> second = {}) {
    return add(std::move(operation), {output, format().color}, second);
  }
  Value add_scaling(const Scaling& scaling, SampleType output) {
    return add(Convolve{.weights = {1}, .scaling = scaling}, output);
  }
  /// Changes the type, but not the values.
  Value hold_as(SampleType other) { return other == type() ? result_ : add_scaling({}, other); }
  /// Adds a Convolve that neither scales nor clamps, into the narrowest type that holds its sums.
  void add_sums(Convolve convolve);
  /// Scales the largest colour sample to white, or what lies between two percentiles to 0..white.
  void add_stretch(SampleType output, const Awaited& statistic = {});

  /// Settles how this filter treats alpha, where `automatic` means `usual`. Under `keep`, the builder puts
  /// the source's alpha back after the filter's last node. Under `weight`, the filter must do the weighting.
  AlphaMode choose_alpha(AlphaMode usual);
  /// For a filter that maps each pixel alone. Weighting a pixel by its own alpha is the same as `keep`.
  void choose_pointwise_alpha();
  /// Whether a filter that sharpens or denoises must keep out the colour of pixels whose alpha is 0.
  bool hides_transparent_color() const;

  /// The scaling, with the offset or the magnitude that the range asks for.
  Scaling with_range(Scaling scaling) const;
  /// The type that a filter with a range computes. Under `fit` it neither rounds nor clips.
  SampleType ranged_type() const;
  /// Ends such a filter: under `fit`, stretches the result into the source's type.
  void finish_range();

  /// The input and the output of the last `linear`, unless an `srgb` has undone it.
  std::optional<std::pair<Value, Value>> linearized;

 private:
  Node next_node(Operation operation, PixelFormat output) const;

  FilterSettings chain_;
  Graph graph_;
  std::map<Value, Bounds> declared_bounds_;
  std::map<Value, Border> borders_;  // of the windows through which each value is read
  std::size_t filters_added_ = 0;
  Value result_ = 0;
  // For the current filter:
  FilterSettings settings_;
  Value source_ = 0;
  SampleType source_type_ = SampleType::u8;
  bool traces_edges_ = false;
  bool restores_alpha_ = false;
};

}  // namespace imgfilt
