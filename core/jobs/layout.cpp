#include "core/jobs/layout.h"

#include "core/filters/channels.h"

namespace imgfilt {
namespace {

void lower_for_each_channel(GraphBuilder& builder, Filter filter) {
  if (builder.format().channels() == 1) return filter.lower(builder);
  const Value source = builder.result();
  const Color color = builder.format().color;
  std::vector<Calibration> calibrations;
  Meaning made;
  filter.lower = [&made, lower = filter.lower](GraphBuilder& inner) { lower(inner), made = inner.meaning(); };
  std::vector<Channel> channels;
  for (int channel = 0; channel < color.channels; ++channel) {
    builder.resume_from(source);
    builder.add_inner_filter(taking_channel(channel));
    builder.add_inner_filter(filter);
    channels.push_back({builder.result()});
    calibrations.push_back(made.calibrations[0]);
  }
  if (const std::optional<float> nodata = builder.nodata()) builder.choose_nodata(*nodata);
  add_channels(builder, channels, color);
  made.calibrations = std::move(calibrations);
  builder.meaning() = std::move(made);
}

/// The index without its place along one axis, as if that axis had another length.
std::size_t at_start_of(const StackAxes& axes, std::size_t axis, std::size_t length, std::size_t index) {
  const std::size_t stride = stride_of(axes, axis);
  return index / (stride * static_cast<std::size_t>(axes[axis].length)) * stride * length + index % stride;
}

}  // namespace

void Layout::join_channels(std::size_t axis, int made) {
  joined_axis = axis;
  axes[axis].length = made;
  volumes = Volumes(axes, 'T');
}

std::vector<std::size_t> Layout::inputs_of(std::size_t index) const {
  if (!joined_axis) return {index};
  std::vector<std::size_t> inputs(static_cast<std::size_t>(series->axes[*joined_axis].length));
  const std::size_t first = at_start_of(axes, *joined_axis, inputs.size(), index);
  for (std::size_t channel = 0; channel < inputs.size(); ++channel)
    inputs[channel] = first + channel * stride_of(axes, *joined_axis);
  return inputs;
}

std::size_t Layout::result_of(std::size_t index) const {
  return projects ? at_start_of(axes, volumes.axis, 1, index) : index;
}

StackAxes Layout::result_axes() const {
  StackAxes result = axes;
  if (projects) result[volumes.axis].length = 1;
  return result;
}

int Layout::channels() const {
  const std::optional<std::size_t> axis = find_axis(axes, 'C');
  return axis ? static_cast<int>(axes[*axis].length) : 1;
}

int Layout::channel_of(std::size_t index) const {
  const std::optional<std::size_t> axis = find_axis(axes, 'C');
  return axis ? static_cast<int>(index / stride_of(axes, *axis) % channels()) : 0;
}

Recipe Layout::recipe_for(Recipe recipe, std::size_t index) const {
  Meaning seen{.axes = axes, .slice_axis = volumes.axis, .depth = volumes.depth};
  std::size_t first = volumes.first_of(index);
  if (joined_axis) {
    recipe = with_channels_apart(std::move(recipe));
    recipe.filters.push_back(taking_channel(channel_of(index)));
    first = at_start_of(axes, *joined_axis, 1, first);
    seen.axes[*joined_axis].length = 1;
  }
  const auto has = [](Trait trait) {
    return [trait](const Filter& filter) { return filter.effect.has(trait); };
  };
  if (std::ranges::none_of(recipe.filters, has(kReadsSideImage))) return recipe;
  // After a projection, a side image goes with the projected pages.
  const auto projection = std::ranges::find_if(recipe.filters, has(kJoinsSlices));
  if (projects && std::any_of(projection, recipe.filters.end(), has(kReadsSideImage))) {
    first = at_start_of(seen.axes, seen.slice_axis, 1, first);
    seen.axes[seen.slice_axis].length = seen.depth = 1;
  }
  for (std::shared_ptr<SideImage>& side : recipe.side_images) {
    if (std::shared_ptr<SideImage> volume = side->volume_for(seen, first)) side = std::move(volume);
  }
  return recipe;
}

Recipe with_channels_apart(Recipe recipe) {
  for (Filter& filter : recipe.filters) {
    // A filter that only picks samples, or converts them, never looks at another channel.
    if (filter.effect.has(kNamesChannels | kMixesChannels | kReshapes | kJoinsSlices | kSetsWhite) ||
        filter.of_batch || filter.effect.fidelity <= Fidelity::picked)
      continue;
    filter.lower = [whole = filter](GraphBuilder& builder) { lower_for_each_channel(builder, whole); };
  }
  return recipe;
}

Graph standing_alone(Graph graph) {
  const auto detach = [](std::shared_ptr<const Meaning>& shared) {
    Meaning meaning = *shared;
    meaning.axes.clear();
    meaning.depth = 1;
    shared = std::make_shared<const Meaning>(std::move(meaning));
  };
  detach(graph.input_meaning);
  if (!graph.nodes.empty()) detach(graph.nodes.back().meaning);
  return graph;
}

}  // namespace imgfilt
