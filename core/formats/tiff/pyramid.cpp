#include "core/formats/tiff/pyramid.h"

#include <tiff.h>

#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace imgfilt {

std::vector<Size> pyramid_levels(const DirectoryReader& reader, std::uint64_t page) try {
  constexpr std::uint64_t kMostLevels = 32;
  const auto numbers = [&](const Directory& entries, std::uint16_t tag) {
    const Field* field = find_field(entries, tag);
    return field == nullptr ? std::vector<std::uint64_t>() : reader.part_of(*field, 0, kMostLevels).numbers();
  };
  const auto number = [&](const Directory& entries, std::uint16_t tag) {
    const std::vector<std::uint64_t> all = numbers(entries, tag);
    return all.empty() || all[0] > limits::kImageSide ? 0 : static_cast<int>(all[0]);
  };
  const auto size_in = [&](const Directory& entries) {
    return Size{number(entries, TIFFTAG_IMAGEWIDTH), number(entries, TIFFTAG_IMAGELENGTH)};
  };
  const Directory entries = reader.entries(page);
  const std::vector<std::uint64_t> offsets = numbers(entries, TIFFTAG_SUBIFD);
  if (offsets.empty()) return {};
  std::vector<Size> levels;
  levels.reserve(offsets.size());
  const bool is_tiled = find_field(entries, TIFFTAG_TILEWIDTH) != nullptr;
  for (Size larger = size_in(entries); const std::uint64_t offset : offsets) {
    const Directory level = reader.entries(offset);
    const Size size = size_in(level);
    if (number(level, TIFFTAG_SUBFILETYPE) != FILETYPE_REDUCEDIMAGE ||
        std::min(size.width, size.height) == 0 || size.width > larger.width || size.height > larger.height)
      return {};
    // A label has another shape than its slide, and a thumbnail is much smaller and has no tiles.
    const double expected_height = 1.0 * larger.height * size.width / larger.width;
    if (std::fabs(size.height - expected_height) > 1 + 0.15 * expected_height ||
        (!is_tiled && size.width * 4 + 3 < larger.width))
      return {};
    levels.push_back(larger = size);
  }
  return levels;
} catch (const RunError&) {
  return {};  // the survey of the file reports the damage
}

}  // namespace imgfilt
