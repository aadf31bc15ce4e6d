// The part of a FileJob that finds how the pages make up volumes and channels, and which of them are wanted.

#include "core/formats/tiff/ome.h"
#include "core/jobs/file_job.h"

namespace imgfilt {
namespace {

std::size_t count_results(const std::vector<Layout>& layouts) {
  std::size_t results = 0;
  for (const Layout& layout : layouts) results += layout.results();
  return results;
}

bool is_broken_along(const Series& series, std::string_view letters) {
  return series.broken_axes.find_first_of(letters) != std::string::npos;
}

}  // namespace

const Stack& FileJob::stack() {
  if (stack_) return *stack_;
  if (document_.format().capacity.holds(Container::y4m))
    throw RunError("it is a video, which can only be filtered into YUV4MPEG2, a frame at a time");
  const Stack& made = stack_.emplace(document_, settings_.arrangement, context_.memory);
  shares_ = settings_.page ? 1 : made.size();
  return made;
}

std::unique_ptr<Page> FileJob::open_page(const Layout& layout, std::size_t index) {
  const std::vector<std::size_t> inputs = layout.inputs_of(index);
  std::vector<Plane> planes;
  planes.reserve(inputs.size());
  for (const std::size_t input : inputs) planes.push_back(stack().plane(*layout.series, input));
  std::unique_ptr<Page> page = open_page_at(planes);
  Meaning& meaning = page->facts.meaning;
  std::tie(meaning.axes, meaning.slice_axis, meaning.depth) =
      std::tie(layout.axes, layout.volumes.axis, layout.volumes.depth);
  if (!settings_.arrangement.axes.empty()) page->header.storage.named_axes = layout.series->axes;
  return page;
}

std::optional<RunError> FileJob::lack_of_slices(const Layout& layout) {
  const Series& series = *layout.series;
  const auto because = [](std::string_view cause, Hint hint) {
    return RunError(fmt::format("a filter reaches across slices, and {}", cause), hint);
  };
  if (is_broken_along(series, "Z")) return because("some of its slices are not in this file", Hint::none);
  if (is_broken_along(series, "I"))
    return because("its description does not fit its pages", Hint::name_slice_axis);
  if (Volumes(series.axes).depth > 1 || is_animation()) return std::nullopt;
  if (series.size() > 1) return because("its pages are channels or time points", Hint::name_slice_axis);
  // A single image is a volume of one slice, unless the user is likely to have meant something else.
  if (stack().size() > 1 || !settings_.arrangement.slices.empty()) return std::nullopt;
  if (const auto array = document_.array(); array && !stack().is_rearranged() && array->shape.size() == 3)
    return because("its three axes are taken as rows, columns and channels", Hint::name_slice_axis);
  if (settings_.is_in_batch && series.axes.empty())
    return because("it is a single image", Hint::stack_inputs);
  return std::nullopt;
}

void FileJob::check_alike(const Header& header, std::size_t number, const Header& other,
                          std::size_t other_number) {
  const auto refuse = [&](std::string_view what, std::string_view advice = "") {
    throw RunError("{} differs from {} in {}, so they make no volume{}", stack().name_of(number),
                   stack().name_of(other_number), what, advice);
  };
  if (header.shape != other.shape) refuse("size, channels or sample type");
  // Within one file, only the first page may state the rest.
  if (settings_.arrangement.slices.empty()) return;
  const bool keeps_storage = output_format_ != nullptr && !settings_.type.named;
  if ((keeps_storage && header.stored_type() != other.stored_type()) ||
      (settings_.type.is_same && header.stored_scale != other.stored_scale))
    refuse("how its numbers are stored", "; give --type f32");
  if (!is_same_nodata(nodata_of(header, settings_), nodata_of(other, settings_)))
    refuse("its nodata value", "; first give all of them the same one, or name it with --nodata");
  if (header.meaning.calibrations != other.meaning.calibrations ||
      header.meaning.full_scale != other.meaning.full_scale)
    refuse("its scale, offset or unit", "; first filter each of them with unscale");
  if ((header.meaning.grid.row_order == RowOrder::bottom_up) !=
      (other.meaning.grid.row_order == RowOrder::bottom_up))
    refuse("the order of its rows");
  check_same_grid(header.meaning.grid, stack().name_of(number), other.meaning.grid,
                  stack().name_of(other_number), {header.shape.width, header.shape.height});
}

/// Filters never reach across time points. But if a file has no slices, a statistic "of the stack" can only
/// mean one of all time points, so those are its volumes.
std::vector<Layout> FileJob::layouts_for(const Recipe& recipe) {
  std::vector<Layout> layouts;
  layouts.reserve(stack().series().size());
  for (const Series& series : stack().series()) {
    Layout& layout = layouts.emplace_back(Layout{&series, series.axes, Volumes(series.axes, 'T')});
    layout.projects = recipe.effect().has(kJoinsSlices) && layout.volumes.depth > 1;
    layout.lack_of_slices = lack_of_slices(layout);
    if (layout.lack_of_slices && recipe.effect().has(kJoinsSlices)) throw RunError(*layout.lack_of_slices);
    if (!recipe.effect().has(kNamesChannels)) continue;
    if (is_broken_along(series, "C"))
      throw RunError(
          "the expression names channels, and the file does not hold all of them, or does not say where");
    if (const std::optional<std::size_t> axis = find_axis(series.axes, 'C')) {
      layout.join_channels(*axis, 1);
      layout.join_channels(
          *axis, open_page(layout, 0)->graph_of(with_channels_apart(recipe)).output().format.channels());
    }
  }
  return layouts;
}

FileJob::Choice FileJob::chosen_pages(const std::vector<Layout>& layouts) const {
  if (!settings_.page) return [](std::size_t /*number*/, int /*channel*/) { return true; };
  const auto page = static_cast<std::size_t>(*settings_.page);
  if (const std::size_t results = count_results(layouts); page > results)
    throw RunError("there is no page {} in the result; the last is {}", page, results);
  return [page](std::size_t number, int /*channel*/) { return number + 1 == page; };
}

int FileJob::channels_apart(const std::vector<Layout>& layouts) const {
  if (settings_.page) return 1;
  if (std::ranges::count(layouts, layouts[0].channels(), &Layout::channels) < std::ssize(layouts))
    throw RunError("its images differ in their number of channels", Hint::pick_page);
  return layouts[0].channels();
}

bool FileJob::keeps_places(const std::vector<Layout>& layouts) const {
  const auto changes = [](const Layout& layout) { return layout.projects || layout.joined_axis; };
  return !stack_.value().is_rearranged() && std::ranges::none_of(layouts, changes) &&
         (settings_.page || output_format_ == nullptr || writes_any_order());
}

/// Only a TIFF with the input's description says where each page is.
bool FileJob::writes_any_order() const {
  return output_format_->capacity.holds(Container::tiff) && !settings_.strip_metadata;
}

bool FileJob::takes_one_page() const { return settings_.page && count_results(layouts_) > 1; }

void FileJob::check_page_count(const Format& format) const {
  const std::size_t pages = settings_.page ? 1 : count_results(layouts_);
  if (pages == 1) return;
  if (is_animation() && !format.capacity.frames)
    throw RunError(fmt::format("it is an animation of {} frames, which only GIF, PNG and WebP keep", pages),
                   Hint::pick_page);
  if (!is_animation() && !format.capacity.pages)
    throw RunError(fmt::format("it has {} pages, and {} holds one", pages, format.name),
                   Hint::pick_page_or_write_tiff);
}

/// If the pages lie otherwise than the input's did, the first of them says how.
void FileJob::describe_axes(Header& header) {
  if (keeps_places(layouts_) || takes_one_page() || settings_.slice_outputs != nullptr) return;
  NewAxes change{.is_rearranged = stack().is_rearranged()};
  change.results.reserve(layouts_.size());
  for (const Layout& layout : layouts_) {
    change.results.push_back(layout.result_axes());
    change.is_remixed = change.is_remixed || layout.joined_axis;
  }
  const std::string own = description_in(header.metadata);
  const bool is_tiff = output_format_->capacity.holds(Container::tiff);
  if (!is_tiff && !is_restated_description(own)) return;
  if (header.number > 0) {
    if (is_ome(own) || ((change.is_rearranged || change.is_remixed) && is_restated_description(own)))
      set_description(header, {});
    return;
  }
  if (layouts_[0].series->number_of(0) == 0) return state_axes(header, own, change);
  MemoryLease memory(&context_.memory);
  state_axes(header, description_in(Picture(document_, document_.all_pages()[0], memory).header().metadata),
             change);
}

}  // namespace imgfilt
