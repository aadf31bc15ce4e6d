#include "core/formats/world_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace imgfilt {

std::optional<MapTransform> parse_world_file(std::string text) {
  std::ranges::replace(text, ',', '.');  // some programs write the numbers in the user's locale
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::istringstream words(text);
  std::array<double, 6> numbers{};
  for (double& number : numbers) {
    if (!(words >> number)) return std::nullopt;
  }
  MapTransform transform{{numbers[4], numbers[5]}, {numbers[0], numbers[1]}, {numbers[2], numbers[3]}};
  transform.corner = transform.at(-0.5, -0.5);
  return transform.is_usable() ? std::optional(transform) : std::nullopt;
}

std::string world_file_for(const MapTransform& transform) {
  const auto [east, north] = transform.at(0.5, 0.5);
  std::string text;
  for (const double number :
       {transform.column[0], transform.column[1], transform.row[0], transform.row[1], east, north})
    text += fmt::format("{}\n", number + 0.0);
  return text;
}

}  // namespace imgfilt
