#include "core/formats/color/icc.h"

#include <cmath>

#include "core/formats/bytes.h"
#include "core/formats/color/statement.h"

namespace imgfilt {
namespace {

/// The tag's bytes, from its type on. They are empty if the profile lacks the tag.
std::string_view profile_tag(std::string_view profile, std::string_view name) {
  constexpr std::size_t kTable = 128;
  constexpr std::size_t kEntryBytes = 12;
  const std::size_t end = kTable + 4 + kEntryBytes * load_big(profile, kTable, 4);
  for (std::size_t entry = kTable + 4; entry < end; entry += kEntryBytes) {
    const std::size_t size = load_big(profile, entry + 8, 4);
    if (profile.substr(entry, 4) == name)
      return profile.substr(std::min<std::size_t>(load_big(profile, entry + 4, 4), profile.size()), size);
  }
  return {};
}

double fixed_number(std::string_view tag, std::size_t offset) {
  return static_cast<std::int32_t>(load_big(tag, offset, 4)) / 65536.0;
}

/// Tables and rounded parameters mostly stand for a well-known curve. `guess` is tried after those.
std::optional<ToneCurve> fitting_curve(const std::function<double(double)>& light, const ToneCurve& guess) {
  for (const ToneCurve& curve : {kSrgbCurve, kLinearCurve, guess}) {
    const auto fits = [&](double value) {
      return std::fabs(light(value) - light_of(value, curve)) < 0.0006 + 0.001 * value;
    };
    if (std::ranges::all_of(std::array{0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.95}, fits)) return curve;
  }
  return std::nullopt;
}

std::optional<ToneCurve> curve_in_tag(std::string_view tag) {
  std::optional<ToneCurve> exact;
  if (tag.starts_with("para")) {
    const auto at = [&](std::size_t index) { return fixed_number(tag, 12 + 4 * index); };
    const std::uint32_t kind = load_big(tag, 8, 2);
    if (kind == 0) exact = power_curve(at(0));
    if (kind == 3 || (kind == 4 && at(5) == 0 && at(6) == 0)) exact = {at(0), at(1), at(2), at(3), at(4)};
  } else if (tag.starts_with("curv")) {
    const std::size_t entries = load_big(tag, 8, 4);
    const auto entry = [&](std::size_t index) { return load_big(tag, 12 + 2 * index, 2); };
    if (entries > 1) return curve_of_table(entries, entry);
    exact = power_curve(entries == 0 ? 1 : entry(0) / 256.0);
  }
  if (!exact || (*exact)[0] <= 0 || (*exact)[1] <= 0) return std::nullopt;
  return fitting_curve([curve = *exact](double value) { return light_of(value, curve); }, *exact);
}

}  // namespace

std::optional<ToneCurve> curve_of_table(std::size_t entries,
                                        const std::function<double(std::size_t)>& entry) {
  const auto light = [&](double value) {
    const double place = value * static_cast<double>(entries - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(entry(below), entry(below + 1), place - std::floor(place)) / 65535;
  };
  return fitting_curve(light, power_curve(-std::log2(light(0.5))));
}

ColorSpace space_of_profile(std::string_view profile, bool is_gray) {
  const ColorSpace unknown{.transfer = ColorSpace::Transfer::other, .source = ColorSpace::Source::profile};
  const auto tag = [&](std::string_view name) { return profile_tag(profile, name); };
  try {
    // No curve of a profile holds HDR, so ICC 4.4 lets code points stand beside them.
    if (const std::string_view points = tag("cicp"); !points.empty()) {
      ColorSpace space =
          space_of(Cicp{static_cast<int>(load_big(points, 8, 1)), static_cast<int>(load_big(points, 9, 1))});
      space.source = unknown.source;
      if (space.is_hdr()) return space;
    }
    const std::optional<ToneCurve> curve = curve_in_tag(tag(is_gray ? "kTRC" : "rTRC"));
    if (!curve || !tag("A2B0").empty()) return unknown;
    if (is_gray) return space_of(kSrgbColors, *curve, unknown.source);
    if (curve != curve_in_tag(tag("gTRC")) || curve != curve_in_tag(tag("bTRC"))) return unknown;
    Chromaticities colors{0.3457, 0.3585};  // a profile's colours are adapted to D50
    for (std::size_t place = 2; const char* name : {"rXYZ", "gXYZ", "bXYZ"}) {
      const auto at = [&](std::size_t index) { return fixed_number(tag(name), 8 + 4 * index); };
      for (std::size_t i = 0; i < 2; ++i) colors[place++] = at(i) / (at(0) + at(1) + at(2));
    }
    return space_of(adapted_to_daylight(colors), *curve, unknown.source);
  } catch (const RunError&) {
    return unknown;  // a damaged profile only matters once it is applied
  }
}

}  // namespace imgfilt
