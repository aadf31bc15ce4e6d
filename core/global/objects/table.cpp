#include "core/global/objects/table.h"

#include <fmt/format.h>
#include <utility>

namespace imgfilt {

void ObjectTable::Outline::merge(const Outline& other) {
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    place_sums[axis] += other.place_sums[axis];
    box[axis] = area == 0 ? other.box[axis] : box[axis].hull(other.box[axis]);
  }
  area += other.area;
}

void ObjectTable::Intensity::merge(const Intensity& other) {
  count += other.count;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
  // Knuth's two-sum gives the error of an addition exactly.
  const double total = sum + other.sum;
  const double added = total - sum;
  if (std::isfinite(total)) sum_error += other.sum_error + ((sum - (total - added)) + (other.sum - added));
  sum = total;
}

void ObjectTable::merge(const ObjectTable& other) {
  std::vector<Outline> own = std::exchange(objects, {});
  const auto own_intensities = std::exchange(intensities, std::vector<std::vector<Intensity>>(std::max(
                                                              intensities.size(), other.intensities.size())));
  const auto add = [&](const Outline& object, const std::vector<std::vector<Intensity>>& channels,
                       std::size_t place) {
    if (objects.empty() || objects.back().label != object.label) {
      objects.push_back({object.label});
      for (std::vector<Intensity>& each : intensities) each.emplace_back();
    }
    objects.back().merge(object);
    for (std::size_t c = 0; c < channels.size(); ++c) intensities[c].back().merge(channels[c][place]);
  };
  for (std::size_t one = 0, two = 0; one < own.size() || two < other.objects.size();) {
    if (two == other.objects.size() || (one < own.size() && own[one].label <= other.objects[two].label))
      add(own[one], own_intensities, one), ++one;
    else
      add(other.objects[two], other.intensities, two), ++two;
  }
}

void ObjectColumns::include(const ObjectTable& table) {
  channels = std::max(channels, static_cast<int>(table.intensities.size()));
  has_size = has_size || table.sample_size;
  has_depth = has_depth || table.is_volume;
  has_time = has_time || table.time;
  has_channel = has_channel || table.channel;
  has_page = has_page || table.page;
}

std::vector<std::string> ObjectColumns::names() const {
  std::vector<std::string> all{"label", "area", "x", "y", "z", "left", "top", "width", "height"};
  for (int c = 0; c < channels; ++c) {
    for (const char* name : {"mean", "min", "max", "sum"})
      all.push_back(channels > 1 ? fmt::format("{}_c{}", name, c) : name);
  }
  if (has_size) all.insert(all.end(), {"size", "unit"});
  if (has_depth) all.insert(all.end(), {"front", "depth"});
  if (has_time) all.emplace_back("time");
  if (has_channel) all.emplace_back("channel");
  if (has_page) all.emplace_back("page");
  return all;
}

std::vector<ObjectColumns::Value> ObjectColumns::row(const ObjectTable& table, std::size_t object) const {
  constexpr double kNone = NAN;
  const auto& [label, area, place_sums, box] = table.objects[object];
  std::vector<Value> all{label, static_cast<std::int64_t>(area)};
  const auto add_whole = [&](std::optional<std::int64_t> number) {
    number ? all.emplace_back(*number) : all.emplace_back(kNone);
  };
  for (const __int128 sum : place_sums)
    all.emplace_back(static_cast<double>(sum) / static_cast<double>(area));
  for (const int number : {box[0].begin, box[1].begin, box[0].size(), box[1].size()}) add_whole(number);
  for (std::size_t c = 0; c < static_cast<std::size_t>(channels); ++c) {
    const ObjectTable::Intensity own =
        c < table.intensities.size() ? table.intensities[c][object] : ObjectTable::Intensity();
    const double sum = own.sum + own.sum_error;
    for (const double number : {sum / static_cast<double>(own.count), own.least, own.greatest, sum})
      all.emplace_back(own.count > 0 ? number : kNone);
  }
  if (has_size)
    all.emplace_back(static_cast<double>(area) * table.sample_size.value_or(kNone)),
        all.emplace_back(table.unit);
  if (has_depth) add_whole(box[2].begin), add_whole(box[2].size());
  if (has_time) add_whole(table.time);
  if (has_channel) add_whole(table.channel);
  if (has_page) add_whole(table.page);
  return all;
}

}  // namespace imgfilt
