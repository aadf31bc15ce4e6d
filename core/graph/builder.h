#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "core/graph/graph.h"

namespace imgfilt {

class MemoryLease;

enum class RangeMode : std::uint8_t { clip, abs, shift, fit };
inline constexpr std::string_view kRangeNames[] = {"clip", "abs", "shift", "fit"};

enum class AlphaMode : std::uint8_t { automatic, weight, keep, plain };
inline constexpr std::string_view kAlphaNames[] = {"auto", "weight", "keep", "plain"};

enum class AlphaMeaning : std::uint8_t {
  straight,
  premultiplied,  // colour is weighted already, and is filtered as it is stored
};

/// What filters need to know of an image, besides its shape.
struct FrameFacts {
  AlphaMeaning alpha_is = AlphaMeaning::straight;
  std::optional<float> nodata;       // a value that the samples' type holds
  int depth = 1;                     // of the volume that it is a slice of
  std::array<double, 2> cell{1, 1};  // how far east the next column lies, and how far south the next row
  /// The size of the picture, if the image has fewer samples: it is a video's chroma, or its decoder shrank
  /// it.
  std::optional<Size> full_size;
  std::array<int, 2> subsampling{1, 1};  // of chroma, across and down, which results keep
  /// The way to sRGB for pixels of this format, or nothing if they are there.
  std::function<Recoloring(PixelFormat)> to_srgb;
  MemoryLease* memory = nullptr;  // counts the tables that grow with the image, if set; it outlives the graph
};

/// The choices that hold for every filter of a chain that has none of its own.
struct FilterSettings {
  std::optional<Border> border;  // else each filter's own default
  RangeMode range = RangeMode::clip;
  AlphaMode alpha = AlphaMode::automatic;
  bool flip = false;
  FrameFacts frame;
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
  std::optional<PendingStatistic> of_batch;
  bool is_of_stack = false;  // it takes a statistic of all slices
  bool lets_decoder_shrink = false;
  bool is_boolean = false;      // it is an expression whose result is 0 or 1
  bool lists_channels = false;  // it is one with a part for each

  FilterSettings settings_within(FilterSettings chain) const;

  /// Whether it is one of these filters of the catalogue.
  bool is_among(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, std::string_view(text).substr(0, text.find(':'))) > 0;
  }
};

/// The graph that the filters come to on an image of this shape.
Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input);

/// What a filter adds its nodes to. It holds the rules for alpha, range and nodata, and tracks the samples'
/// bounds.
class GraphBuilder {
 public:
  GraphBuilder(const FilterSettings& settings, const Shape& input)
      : chain_(settings), graph_{input, {}, 0, settings.frame.nodata} {}

  void add_filter(const Filter& filter);
  /// Runs a filter on the result, as a part of the current one.
  void add_inner_filter(const Filter& filter);
  Graph finish() const { return graph_.up_to(result_); }

  const FilterSettings& settings() const { return step_.settings; }
  /// The filter's input.
  Value source() const { return step_.source; }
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
  /// As in FrameFacts, but of the result.
  std::array<double, 2> cell() const;
  /// The size that the user's numbers refer to.
  Size full_size() const { return chain_.frame.full_size.value_or(Size{shape().width, shape().height}); }
  /// For a filter that changes that. Returns the size that its result must have.
  Size change_full_size(Size size);
  /// Applies the image's colour space, unless that was done.
  void add_conversion_to_srgb();
  /// Present when the result is known to hold whole numbers.
  std::optional<Bounds> bounds() const;
  /// For a result whose bounds the builder cannot work out.
  void declare_bounds(Bounds bounds) { declared_bounds_[result_] = bounds; }
  /// Makes the result the source of the rest of this filter.
  void begin_step();

  /// The last node needs this statistic before it can run.
  void await(const PendingStatistic& statistic) { graph_.nodes.back().pending.push_back(statistic); }
  /// The last node's output is computed whole before anything reads it.
  void keep_result() { graph_.nodes.back().is_kept = true; }

  /// Adds a node whose output is the new result.
  Value add_node(OperationOrDirective operation, PixelFormat output, std::vector<Value> inputs);
  /// For one that reads the result, and perhaps a second value.
  Value add(OperationOrDirective operation, PixelFormat output, std::optional<Value> second = {});
  Value add(OperationOrDirective operation, SampleType output, std::optional<Value> second = {}) {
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
  void add_stretch(SampleType output, const PendingStatistic& statistic = {});

  /// A further image. Each id has one node, since its rows come only once.
  Value add_source(std::size_t id, const Shape& shape, std::optional<float> nodata);

  /// The value in the slice `dz` further on. The result stays.
  Value slice_of(Value value, int dz);
  /// Joins these values, or gives the only one if that has the type.
  Value add_across(Across::Kind kind, const std::vector<Value>& values, SampleType output);
  void add_projection(Project::Kind kind);

  // Nodata (voids.cpp). A node's output has a void wherever it reads one, unless the filter declares fewer.
  // At the filter's end, the builder marks these voids, and those of the source, with the nodata value.

  std::optional<float> nodata() const { return graph_.nodata_of(result_); }
  /// The mask of a value, unless it has no voids that the filter must see to. The result stays.
  std::optional<Value> voids_of(Value value);
  std::optional<Value> voids() { return voids_of(result_); }
  void declare_voids(std::optional<Value> mask) { masks_[result_] = mask; }
  /// Gives the voids this value. They stay voids.
  Value fill_voids(float value);
  /// Marks the voids of a value within the filter, which a statistic or an inner filter will read.
  Value mark_voids(bool is_in_units_of_source);
  /// For a filter whose results are not its input's values, in another scale.
  void choose_nodata(float value) { step_.nodata = value; }
  /// A result that is the nodata value is meant as a void.
  void allow_new_voids() { step_.makes_voids = true; }
  /// What the filter adds where there are voids does not give the same bits where there are none.
  void forbid_shortcut() { has_shortcut_ = false; }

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
  /// The state of the filter that is being added.
  struct Step {
    FilterSettings settings;
    Value source = 0;
    SampleType source_type = SampleType::u8;
    bool restores_alpha = false;
    std::optional<float> nodata;  // of the result, if the filter chose it
    bool makes_voids = false;
  };

  Node next_node(OperationOrDirective operation, PixelFormat output) const;

  std::optional<Value> trace_voids(Value value);
  std::optional<Value> join_voids(const std::vector<std::optional<Value>>& masks);
  std::optional<Value> add_expression_of_voids(const Node& node);
  void keep_voids_of_source();
  float nodata_like(Value source) const;
  void finish_voids(const Filter& filter, Value source);
  void add_shortcut(const Filter& filter, Value source);

  FilterSettings chain_;
  Graph graph_;
  std::map<Value, Bounds> declared_bounds_;
  std::map<Value, Border> borders_;  // of the windows through which each value is read
  std::map<std::size_t, Value> sources_;
  std::map<std::tuple<Value, int, Border>, Value> slices_;
  std::map<Value, std::optional<Value>> masks_;
  std::optional<Size> next_full_size_;
  std::size_t filters_added_ = 0;
  Value result_ = 0;
  Step step_;
  bool is_in_shortcut_ = false;  // the nodes being added are for where there are no voids
  bool has_shortcut_ = true;     // the current filter may have such nodes
  bool has_made_voids_ = false;  // where the input has none
  bool stays_within_input_ =
      true;  // every sample so far lies between the least and the greatest of the input
};

}  // namespace imgfilt
