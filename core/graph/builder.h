#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

/// The choices that hold for every filter of a chain.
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

  /// Whether it is one of these filters of the catalogue.
  bool is_among(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, std::string_view(text).substr(0, text.find(':'))) > 0;
  }
};

/// The steps that the filters come to on an image of this shape.
Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input);

/// What a filter appends its steps to. It tracks the format and the bounds of the samples on the way.
class GraphBuilder {
 public:
  GraphBuilder(const FilterSettings& settings, const Shape& input) : settings_(settings), chain_{input, {}} {}

  void add_filter(const Filter& filter);
  const Graph& chain() const { return chain_; }

  const FilterSettings& settings() const { return settings_; }
  PixelFormat format() const { return chain_.output().format; }
  SampleType type() const { return format().type; }

  /// The alpha mode in force, where `automatic` means `usual`. Without an alpha channel it is `plain`.
  AlphaMode alpha_mode(AlphaMode usual) const;
  /// Whether a sharpening filter must keep out the colour of pixels whose alpha is 0.
  bool hides_transparent_color() const;

  void add(Operation operation, PixelFormat output);
  void add(Operation operation, SampleType output) { add(std::move(operation), {output, format().color}); }
  /// Adds a Convolve that neither scales nor clamps, into the narrowest type that holds its sums.
  void add_sums(Convolve convolve);
  /// Makes the result so far the original that later steps read. At first that is the filter's input.
  void take_as_original() { original_ = chain_.steps.size(); }

 private:
  Node next_step(Operation operation, PixelFormat output) const;

  FilterSettings settings_;
  Graph chain_;
  std::optional<Bounds> bounds_;
  Border border_ = Border::replicate;
  std::size_t original_ = 0;
  std::size_t filters_added_ = 0;
};

}  // namespace imgfilt
