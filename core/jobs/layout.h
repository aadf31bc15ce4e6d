#pragma once

#include "core/formats/series.h"
#include "core/plan/recipe.h"

namespace imgfilt {

/// How the pages of one series become pages of the result. An *index* counts along `axes`.
struct Layout {
  /// Joins the series' channels into one image, of which the filters make so many.
  void join_channels(std::size_t axis, int made);

  /// The indices, in the series, of the pages that the filters read as one image.
  std::vector<std::size_t> inputs_of(std::size_t index) const;
  /// The place of a result among the series' results, along their axes.
  std::size_t result_of(std::size_t index) const;
  StackAxes result_axes() const;
  std::size_t results() const { return static_cast<std::size_t>(count_pages(result_axes())); }
  /// The number of channels that have pages of their own in the result, and the one that this index belongs
  /// to.
  int channels() const;
  int channel_of(std::size_t index) const;

  /// The recipe for the page of this index. It gives one channel, and has the volume's own part of each side
  /// image.
  Recipe recipe_for(Recipe recipe, std::size_t index) const;

  const Series* series = nullptr;
  StackAxes axes;  // the series', with as many channels as the result has
  Volumes volumes{{}};
  bool projects = false;
  std::optional<std::size_t> joined_axis;
  /// Why no filter may reach across slices, if there are none and the user may think that there are.
  std::optional<RunError> lack_of_slices;
};

/// Makes each filter treat the channels of a joined image as it would treat their pages, unless it names
/// channels.
Recipe with_channels_apart(Recipe recipe);

/// Returns the graph of an image that is written alone, and not with the rest of its series.
Graph standing_alone(Graph graph);

}  // namespace imgfilt
