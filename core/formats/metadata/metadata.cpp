#include "core/formats/metadata/metadata.h"

#include <cmath>
#include <set>

#include "core/formats/metadata/xmp.h"

namespace imgfilt {
namespace {

constexpr double kMetresPerInch = 0.0254;

}  // namespace

Header upright(Header stored) {
  Metadata& metadata = stored.metadata;
  const bool transposed = Orientation::of_exif(stored.orientation).transposes;
  if (!metadata.exif.empty()) turn_exif_upright(metadata.exif, stored.orientation, stored.shape);
  turn_xmp_upright(metadata.xmp, transposed, stored.losses);
  drop_records(
      stored, [](const Record& record) { return record.depends == Depends::orientation; },
      "turning it upright leaves out");
  if (transposed) {
    std::swap(stored.shape.width, stored.shape.height);
    if (stored.full_size) std::swap(stored.full_size->width, stored.full_size->height);
    if (metadata.resolution) std::swap(metadata.resolution->x, metadata.resolution->y);
  }
  stored.orientation = 1;
  return stored;
}

void drop_records(Header& header, const std::function<bool(const Record&)>& is_dropped,
                  std::string_view cause, Hint hint) {
  std::set<std::string> named;
  std::erase_if(header.metadata.records, [&](const Record& record) {
    if (!is_dropped(record)) return false;
    const bool matters = record.severity != Severity::harmless && record.severity != Severity::implied;
    if (matters && named.insert(record.name).second)
      header.losses.push_back({std::string(cause) + " its " + record.name, record.severity, hint});
    return true;
  });
}

std::array<double, 2> exact_pixels_per_metre(const Resolution& resolution) {
  using enum Resolution::Unit;
  const double scale = resolution.unit == inch ? 1 / kMetresPerInch : resolution.unit == centimetre ? 100 : 1;
  return {resolution.x * scale, resolution.y * scale};
}

bool suits_whole_numbers(std::array<double, 2> densities, double largest) {
  constexpr double kTolerance = 0.001;
  return std::ranges::all_of(densities, [&](double density) {
    return density <= largest && std::fabs(std::round(density) - density) <= kTolerance * density;
  });
}

std::array<std::uint32_t, 2> pixels_per_metre(const Resolution& resolution) {
  const auto whole = [](double value) {
    return static_cast<std::uint32_t>(std::clamp<double>(std::round(value), 1, INT32_MAX));
  };
  const auto [x, y] = exact_pixels_per_metre(resolution);
  return {whole(x), whole(y)};
}

std::optional<Resolution> from_pixels_per_metre(double x, double y) {
  if (x == 0 || y == 0) return std::nullopt;
  // The values are most often a whole number of pixels per inch, rounded to pixels per metre.
  const Resolution by_inch{std::round(x * kMetresPerInch), std::round(y * kMetresPerInch),
                           Resolution::Unit::inch};
  const auto [rounded_x, rounded_y] = pixels_per_metre(by_inch);
  const bool is_whole = rounded_x == x && rounded_y == y && by_inch.x > 0 && by_inch.y > 0;
  return is_whole ? by_inch : Resolution{x / 100, y / 100, Resolution::Unit::centimetre};
}

}  // namespace imgfilt
