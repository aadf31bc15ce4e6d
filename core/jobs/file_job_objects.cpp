// The part of a FileJob that measures objects.

#include <map>
#include <set>
#include "core/filters/objects.h"
#include "core/global/objects/survey.h"
#include "core/jobs/file_job.h"
#include "core/meaning/voxel.h"

namespace imgfilt {
namespace {

/// Where a page lies, apart from its channel. Pages of labels and of intensities that have one place go
/// together.
struct PagePlace {
  PagePlace(const Layout* layout, std::size_t index) {
    if (layout == nullptr) throw RunError("it is a run of images; pick one", Hint::pick_page);
    series = static_cast<std::int64_t>(layout->series->first);
    for (std::size_t axis = 0; axis < layout->axes.size(); ++axis) {
      const auto [letter, length] = layout->axes[axis];
      const auto place = static_cast<std::int64_t>(index / stride_of(layout->axes, axis)) % length;
      if (length == 1 || letter == 'C') continue;
      if (letter == 'T')
        time = layout->projects && axis == layout->volumes.axis ? std::nullopt : std::optional(place);
      else if (letter == 'Z')
        z = static_cast<int>(place);
      else
        other = other.value_or(0) * length + place;
    }
  }

  std::int64_t series = 0;
  std::optional<std::int64_t> time;
  std::optional<std::int64_t> other;
  int z = 0;
};

/// Levels of few bits are read as those of a whole type. This is the level that a stored 1 has become.
double level_of_one(const Header& header) {
  const StoredType type = header.stored_type();
  return type.is_packed() ? header.meaning.white_level(header.shape.format.type) / type.greatest() : 1;
}

void state_sample_size(const Meaning& meaning, ObjectTable& table) {
  const std::optional<Voxel> voxel = voxel_of(meaning, table.is_volume);
  if (!voxel || !table.unit.empty()) return;
  table.sample_size = voxel->size;
  table.unit = voxel->unit.empty() ? "" : fmt::format("{}^{}", voxel->unit, table.is_volume ? 3 : 2);
}

}  // namespace

std::vector<ObjectTable> FileJob::measure_objects(FileJob* unfiltered) {
  document_.file().size();  // it takes two passes, so all of a pipe is spooled
  for (const Filter& filter : recipe_.filters) {
    if (filter.effect.has(kFindsLayout))
      throw RunError(
          "{} would move the objects off the input that is measured; filter the image with it first",
          filter.text);
  }
  const auto last = std::ranges::find(recipe_.filters.rbegin(), recipe_.filters.rend(), Fidelity::computed,
                                      [](const Filter& filter) { return filter.effect.fidelity; });
  if (last != recipe_.filters.rend() && last->effect.has(kSelectsSideImage) &&
      std::ranges::any_of(recipe_.side_images, &SideImage::may_hold_labels))
    throw RunError("the labels of a second image would be taken for one mask", Hint::measure_intensity);
  complete_batch();
  wanted_ = Wanted::numbers;
  recipe_.filters.push_back(labelling_for_measurement());
  const std::vector<Layout> layouts = layouts_for(recipe_);
  Spill spill(context_.memory);
  // By series, time, other axes, slice if each has labels of its own, and channel.
  using Key = std::array<std::int64_t, 5>;
  std::map<Key, ObjectSurvey> surveys;
  std::set<std::pair<Key, int>> labelled_slices;
  const auto key_of = [](const PagePlace& place, int z, int channel) {
    return Key{place.series, place.time.value_or(0), place.other.value_or(0), z, channel};
  };
  bool is_by_slice = false;
  MapGrid grid;
  for_each_result(recipe_, chosen_pages(layouts), [&](const Result& result) {
    if (!counts_in_statistics(result)) return;
    const Meaning& meaning = result.graph.meaning();
    const PagePlace place(result.layout, result.index);
    is_by_slice = meaning.is_labelled_by_slice;
    const Key key = key_of(place, is_by_slice ? place.z : 0, result.channel);
    const auto [found, is_new] = surveys.try_emplace(key, spill, context_.memory);
    ObjectTable& table = found->second.table;
    if (is_new) {
      table.is_volume = meaning.is_volume() && !is_by_slice;
      table.time = place.time;
      if (result.layout->channels() > 1) table.channel = result.channel;
      if (place.other || layouts.size() > 1) table.page = result.number + 1;
      state_sample_size(meaning, table);
      grid = result.page.facts.meaning.grid;
    }
    found->second.take_labels(place.z, result.feed, meaning.wide);
    labelled_slices.emplace(key, place.z);
  });

  if (unfiltered != nullptr) {
    const bool is_other_image = &unfiltered->document_ != &document_;
    const RunError mismatch("its slices or time points are not those of the image that gives the intensities",
                            Hint::name_slice_axis);
    std::set<std::pair<Key, int>> unmatched = labelled_slices;
    unfiltered->wanted_ = Wanted::numbers;
    unfiltered->for_each_result(
        unfiltered->recipe_, [](std::size_t /*number*/, int /*channel*/) { return true; },
        [&](const Result& result) {
          const PagePlace place(result.layout, result.index);
          const int z = is_by_slice ? place.z : 0;
          bool has_labels = false;
          for (auto one = surveys.lower_bound(key_of(place, z, 0));
               one != surveys.upper_bound(key_of(place, z, INT_MAX)); ++one) {
            if (!labelled_slices.contains({one->first, place.z})) continue;
            has_labels = true;
            unmatched.erase({one->first, place.z});
            if (is_other_image)
              check_same_grid(grid, "the input", result.page.facts.meaning.grid,
                              "the image that gives the intensities", result.page.shape().size());
            state_sample_size(result.graph.meaning(), one->second.table);
            one->second.take_intensities(
                place.z, result.channel * result.graph.output().format.color_channels(),
                level_of_one(result.page.header), result.feed, result.graph.meaning().wide);
          }
          if (!has_labels && is_other_image && !settings_.page && counts_in_statistics(result))
            throw RunError(mismatch);
        });
    if (!unmatched.empty()) throw RunError(mismatch);
    times += unfiltered->times;
  }

  struct Keyed {
    auto members() { return std::tie(key, table); }
    Key key;
    ObjectTable table;
  };
  std::vector<Keyed> all;
  all.reserve(surveys.size());
  for (auto& [key, survey] : surveys) all.push_back({key, survey.finish()});
  pool(all, [](std::vector<Keyed>& own, std::vector<Keyed>& more) {
    for (Keyed& one : more) {
      const auto same = std::ranges::lower_bound(own, one.key, {}, &Keyed::key);
      same != own.end() && same->key == one.key ? same->table.merge(one.table)
                                                : void(own.insert(same, std::move(one)));
    }
  });
  std::vector<ObjectTable> tables(all.size());
  std::ranges::transform(all, tables.begin(), [](Keyed& one) { return std::move(one.table); });
  return tables;
}

}  // namespace imgfilt
