#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "core/graph/graph.h"
#include "core/meaning/effect.h"

namespace imgfilt {

class MemoryLease;

enum class AlphaMode : std::uint8_t { automatic, weight, keep, plain };
inline constexpr std::string_view kAlphaNames[] = {"auto", "weight", "keep", "plain"};

/// Whether integers become floats on the way. By default they do only for a result that needs it.
enum class Arithmetic : std::uint8_t { automatic, integers, floats };

/// A level, tone or strength. It is a fraction of white or, on integers and above 1, in the image's own
/// units.
struct Tone {
  double value = 0;  // as it was typed, or else the default for u8
  bool is_typed = false;
  bool is_auto = false;  // the user wants it taken from the image, even on u8
};

/// Something that a filter depends on, and that must be measured before the filter can be lowered.
struct Estimate {
  enum class Kind : std::uint8_t { noise, range, skew, margins };

  struct Request {
    Kind kind;
    /// The steepest slope of a skew, or by how much the samples of a margin may differ.
    std::optional<double> limit;
  };

  /// The noise's deviation is `high`, and so is the slope of the lines of a page. NaN stands for a number
  /// that does not exist.
  double low = 0;
  double high = 0;
  double greatest = 0;  // of a range, with its outliers
  Region content;       // what lies within the margins
};

/// What new area is filled with, unless the image has alpha or nodata.
struct Background {
  std::array<double, 3> color{1, 1, 1};  // in sRGB
  std::optional<double> number;          // a tone for every channel, instead of the colour
  bool is_given = false;
};

/// How a result of labels is wanted.
enum class LabelForm : std::uint8_t { numbers, floats, colors };

/// What filters need to know of an image, besides its shape.
struct FrameFacts {
  std::optional<float> nodata;  // must be a value that the sample type can hold
  Meaning meaning;
  /// The size of the whole picture, if the image has fewer samples, as a video's chroma plane does, or a JPEG
  /// that its decoder shrank.
  std::optional<Size> full_size;
  std::array<int, 2> subsampling{1, 1};    // of a chroma plane, in x and y; its results have the same
  std::array<double, 2> siting{0.5, 0.5};  // where in its block of pixels a sample of that plane lies
  std::array<int, 2> size_step{1, 1};      // a video's sides should be multiples of these
  double pixel_aspect = 1;                 // a pixel's width over its height
  /// What turns the rows upright, if their decoder has left that to the graph. All else here is of the
  /// upright picture.
  Orientation orientation;
  /// Finds the conversion to sRGB for pixels of a format. That is empty if they are sRGB already.
  std::function<Recoloring(PixelFormat)> to_srgb;
  std::vector<Estimate> estimates;  // those that are known, in the order in which the filters ask for them
  LabelForm label_form = LabelForm::numbers;
  bool is_for_viewing = false;    // the result must run from black at 0 to its type's white
  MemoryLease* memory = nullptr;  // counts the tables that grow with the image, if set; it outlives the graph
};

/// The settings of a chain. Each applies to every filter that does not override it.
struct FilterSettings {
  std::optional<Border> border;  // else each filter's own default
  RangeMode range = RangeMode::clip;
  AlphaMode alpha = AlphaMode::automatic;
  bool flip = false;
  FrameFacts frame;
  Arithmetic arithmetic = Arithmetic::automatic;
  /// If the image is a part of a larger one, its x and y there. Sums of floats then round as in the whole.
  std::array<std::int64_t, 2> origin{};
  Background background;
};

class GraphBuilder;

/// One filter as the user asked for it, before the image's format is known.
struct Filter {
  std::string text;
  std::function<void(GraphBuilder&)> lower;
  Effect effect{Fidelity::computed, kNoUnit};
  Border default_border = Border::replicate;
  std::optional<Border> own_border;
  std::optional<RangeMode> own_range;
  std::optional<AlphaMode> own_alpha;
  std::optional<PendingStatistic> of_batch;  // the statistic that it needs of all inputs together, if any
  /// If this is set, it is called after `lower` with the filter's input, and puts that back outside of a
  /// region.
  std::function<void(GraphBuilder&, Value)> confine;

  /// The chain's settings, with the filter's own in their place.
  FilterSettings settings_within(FilterSettings chain) const;
};

/// Lowers the filters into a graph, for an image of this shape. A filter whose Estimate is not known takes
/// its default for u8. But if `missing` is given, it receives the request for the first such Estimate, and
/// the graph then gives the image to measure for it.
Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input,
                  std::optional<Estimate::Request>* missing = nullptr);

/// A filter adds its nodes to this builder, which is called *lowering* the filter. The builder applies the
/// rules for alpha, range, nodata and meaning, and tracks the bounds of the samples.
class GraphBuilder {
 public:
  GraphBuilder(const FilterSettings& settings, const Shape& input)
      : chain_(settings),
        graph_{input, {}, 0, settings.frame.nodata, std::make_shared<Meaning>(settings.frame.meaning)} {}

  void add_filter(const Filter& filter);
  /// Applies a filter to the result, as a part of the filter that is being lowered.
  /// If the caller has divided the result by the level of white, it passes that level.
  void add_inner_filter(const Filter& filter, double divided_by = 1);
  Graph finish(std::optional<Estimate::Request>* missing = nullptr);
  /// Whether a size is only assumed so far, since it depends on an Estimate.
  bool lacks_size() const { return progress_.lacks_size; }

  // Levels and their defaults (levels.cpp).

  /// The tone as a fraction of the sample type's white.
  double fraction_of(Tone tone) const;
  bool takes_from_image(Tone tone) const;
  /// The level of white, if the filter's input has been divided by it, and else 1.
  double divided_by() const { return divided_by_; }
  /// The deviation of the result's noise, or its least and greatest sample but for a few outliers. It is
  /// empty if the tone is not to be taken from the image, or the estimate is not known.
  std::optional<Estimate> estimate(Estimate::Kind kind, Tone tone);
  /// The next of the estimates, if it is known. If it is not, `add_measured` may be called to add the image
  /// to measure.
  std::optional<Estimate> estimate(Estimate::Request request, const std::function<Value()>& add_measured);
  /// Multiplies the result by `to / from`, and keeps its meaning true. Its nodata value stays too, if the new
  /// type holds it. `full_scale` replaces that of the meaning.
  void add_rescaling(double from, double to, SampleType output, std::optional<double> full_scale = {});

  const Filter& filter() const { return *step_.filter; }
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
  const Node& node_of(Value value) const { return graph_.nodes[value - 1]; }
  const Meaning& meaning_of(Value value) const { return graph_.meaning_of(value); }
  Shape shape_of(Value value) const { return graph_.shape_of(value); }
  PixelFormat format() const { return format_of(result_); }
  SampleType type() const { return format().type; }
  Shape shape() const { return graph_.shape_of(result_); }
  /// The meaning that the filter's result will have. The filter's Effect has been applied to it already.
  Meaning& meaning() { return step_.meaning; }
  const Meaning& input_meaning() const { return *step_.input_meaning; }
  /// After an inner filter: if that has changed the colour space of `operand`, the rest of this filter has
  /// the new one.
  void follow_color_space(Value operand);
  /// The size that the user's numbers refer to.
  Size full_size() const { return chain_.frame.full_size.value_or(Size{shape().width, shape().height}); }
  /// Records the picture's new full size, and returns the size that this plane of it must have.
  Size change_full_size(Size size);
  Size next_full_size() const { return next_full_size_.value_or(full_size()); }
  /// Present when the result is known to hold whole numbers.
  std::optional<Bounds> bounds() const;
  /// States the bounds of a result for which the builder cannot work them out.
  void declare_bounds(Bounds bounds) { declared_bounds_[result_] = bounds; }
  /// Makes the result the source of the rest of this filter.
  void begin_step();

  /// The last node needs this statistic before it can run.
  void await(PendingStatistic statistic, bool has_true_alpha = true) {
    statistic.skips_transparent = has_true_alpha && settings().alpha != AlphaMode::plain;
    graph_.nodes.back().pending.push_back(statistic);
  }
  /// The last node's output is computed whole before anything reads it.
  void keep_result() { graph_.nodes.back().is_kept = true; }

  /// Adds a node whose output is the new result.
  Value add_node(OperationOrDirective operation, PixelFormat output, std::vector<Value> inputs);
  /// Adds a node that reads the result, and perhaps a second value.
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

  /// Says that the result has the samples of `elsewhere` outside of these regions, and marks its voids with
  /// `nodata`.
  void add_regional_shortcut(std::vector<Region> regions, Value elsewhere, std::optional<float> nodata);

  /// Adds a further image. Each id gets one node, since its rows are read only once.
  Value add_source(std::size_t id, const Shape& shape, const FrameFacts& facts);

  /// Returns the value as it is in the slice `dz` further on. The builder's result is unchanged.
  Value slice_of(Value value, int dz);
  /// Combines these values sample by sample. A single value of the right type needs no node.
  Value add_across(Across::Kind kind, const std::vector<Value>& values, SampleType output);

  // Nodata (voids.cpp). A node's output has a void wherever it reads one, unless the filter declares fewer.
  // At the filter's end, the builder marks these voids, and those of the source, with the nodata value.

  std::optional<float> nodata_of(Value value) const { return graph_.nodata_of(value); }
  std::optional<float> nodata() const { return nodata_of(result_); }
  /// The mask of a value's voids, or nothing if the filter can ignore voids. The builder's result is
  /// unchanged.
  std::optional<Value> voids_of(Value value);
  std::optional<Value> voids() { return voids_of(result_); }
  void declare_voids(std::optional<Value> mask) { masks_[result_] = mask; }
  /// Sets the samples of the voids to this value. The mask still marks them as voids.
  Value fill_voids(float value);
  /// Marks the voids of a value within the filter, which a statistic or an inner filter will read.
  Value mark_voids(bool is_in_units_of_source);
  /// Sets the result's nodata value, for a filter whose result could collide with the input's.
  void choose_nodata(float value) { step_.nodata = value; }
  /// Makes a computed sample that equals the nodata value a void. Otherwise it is moved off that value.
  void allow_new_voids() { step_.makes_voids = true; }
  /// Says that the result has no voids, so that later filters need not look for any.
  void drop_voids() { step_.drops_voids = true, chain_.frame.nodata.reset(); }
  /// Rules out a Shortcut, for a filter whose handling of voids also changes the bits far from any void.
  void forbid_shortcut() { progress_.allows_shortcut = false; }

  // Alpha (alpha.cpp).

  /// Settles how this filter treats alpha, where `automatic` means `usual`. Under `keep`, the builder puts
  /// the source's alpha back after the filter's last node. Under `weight`, the filter must do the weighting.
  AlphaMode choose_alpha(AlphaMode usual);
  /// Settles alpha for a filter that maps each pixel alone. Weighting a pixel by its own alpha is the same as
  /// `keep`.
  void choose_pointwise_alpha();
  /// Whether a filter that sharpens or denoises must keep out the colour of pixels whose alpha is 0.
  bool hides_transparent_color();
  /// The mask of the source's transparent pixels, or nothing if the filter can ignore them. The builder's
  /// result is unchanged.
  std::optional<Value> transparent_pixels();
  /// Has the rest of this filter treat the transparent pixels of its source as voids. Returns whether it
  /// does.
  bool skip_transparent();

  /// The scaling, with the offset or the magnitude that the range asks for.
  Scaling with_range(Scaling scaling) const;
  /// The type that a filter with a range computes. Under `fit` it neither rounds nor clips.
  SampleType ranged_type() const;
  /// Ends such a filter: under `fit`, stretches the result into the source's type.
  void finish_range();

  /// The input and the output of the last `linear`, unless an `srgb` has undone it. The output is 0 once
  /// `to-srgb` has encoded the light.
  std::optional<std::pair<Value, Value>>& linearized() { return progress_.linearized; }

 private:
  /// The state of the filter that is being added.
  struct Step {
    const Filter* filter = nullptr;
    FilterSettings settings;
    std::shared_ptr<const Meaning> input_meaning;
    Meaning meaning;
    std::shared_ptr<const Meaning> intermediate;  // the meaning of the nodes before the filter's last
    Value source = 0;
    SampleType source_type = SampleType::u8;
    bool restores_alpha = false;
    std::optional<float> nodata;  // of the result, if the filter chose it
    bool makes_voids = false;
    bool drops_voids = false;
    bool skips_transparent = false;
    bool needs_straight_color = false;
    std::optional<Value> transparent;  // the mask of the source's transparent pixels, once it is made
  };

  /// What lowering has used up or found out. It is put back before a filter is lowered a second time.
  struct Progress {
    std::size_t estimates_asked = 0;
    std::optional<std::pair<Estimate::Request, Value>> missing_estimate;
    bool lacks_size = false;
    std::optional<std::pair<Value, Value>> linearized;
    bool allows_shortcut = true;     // the current filter may have a Shortcut
    bool skips_transparent = false;  // the current filter has nodes for that
  };

  /// Returns the state in which the filter ended.
  Step lower(const Filter& filter);
  void lower_on_suitable_color(const Filter& filter);
  void note_need_of_straight_color();
  void restore_alpha();
  void add_viewing_levels();
  // Labels (labels.cpp).
  bool computes_with_labels(const Filter& filter) const;
  void convert_labels(LabelForm form, Meaning::Kind kind);
  bool wants_floats(const Filter& filter) const;
  Value add_noise_residual();
  Node next_node(OperationOrDirective operation, PixelFormat output) const;

  std::optional<Value> trace_voids(Value value);
  std::optional<Value> join_voids(const std::vector<std::optional<Value>>& masks);
  std::optional<Value> add_expression_of_voids(const Node& node);
  void keep_voids_of_source();
  float nodata_like(Value source) const;
  void finish_voids(Value source);
  void add_shortcut(const Filter& filter, Value source);

  FilterSettings chain_;
  Graph graph_;
  std::map<Value, Bounds> declared_bounds_;
  std::map<Value, Border> borders_;  // of the windows through which each value is read
  std::map<std::size_t, Value> sources_;
  std::map<std::tuple<Value, int, Border>, Value> slices_;
  std::map<Value, std::optional<Value>> masks_;
  std::optional<Size> next_full_size_;
  Progress progress_;
  double divided_by_ = 1;
  std::size_t filters_added_ = 0;
  Value result_ = 0;
  Step step_;
  bool is_in_shortcut_ = false;  // the nodes being added are used only far from voids
  bool has_made_voids_ = false;  // a filter may have made voids where the input has none
};

}  // namespace imgfilt
