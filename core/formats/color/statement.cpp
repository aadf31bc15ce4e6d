#include "core/formats/color/statement.h"

#include <bit>
#include <cmath>
#include <sstream>

#include "core/formats/bytes.h"
#include "core/formats/color/color_space.h"
#include "core/formats/color/icc.h"
#include "core/formats/color/tiff_tags.h"
#include "core/formats/jxl/library.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/metadata/xmp.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;
using SpaceSource = ColorSpace::Source;

constexpr std::string_view kExrPrimaries = "chromaticities\0chromaticities"sv;
constexpr std::string_view kRadiancePrimaries = "PRIMARIES=";

std::optional<Chromaticities> colors_of(int primaries) {
  const auto [x, y] = std::pair(kSrgbColors[0], kSrgbColors[1]);
  switch (primaries) {
    case 1:
    case 2: return kSrgbColors;
    case 4: return Chromaticities{0.31, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08};
    case 5: return Chromaticities{x, y, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06};
    case 6:
    case 7: return Chromaticities{x, y, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07};
    case 8: return Chromaticities{0.31, 0.316, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049};
    case 9: return Chromaticities{x, y, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046};
    case 11: return Chromaticities{0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06};
    case 12: return Chromaticities{x, y, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06};
    case 22: return Chromaticities{x, y, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077};
    default: return std::nullopt;
  }
}

std::optional<ToneCurve> curve_of(int transfer) {
  switch (transfer) {
    case 1:
    case 6:
    case 11:  // this and the next differ from BT.709 only outside 0..1
    case 12:
    case 14:
    case 15: return ToneCurve{1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081};
    case 4: return power_curve(2.2);
    case 5: return power_curve(2.8);
    case 7: return ToneCurve{1 / 0.45, 1 / 1.1115, 0.1115 / 1.1115, 1 / 4.0, 0.0913};
    case 8: return kLinearCurve;
    case 2:
    case 13: return kSrgbCurve;
    case 17: return ToneCurve{2.6, std::pow(52.37 / 48, 1 / 2.6), 0, 0, 0};
    default: return std::nullopt;
  }
}

/// The code points of a space, if they are among those that every reader knows.
std::optional<Cicp> code_points_of(const ColorSpace& space) {
  if (!space.is_linear && !space.has_srgb_curve()) return std::nullopt;
  for (const int primaries : {1, 9, 12}) {
    if (are_alike(space.primaries, colors_of(primaries).value_or(kSrgbColors)))
      return Cicp{primaries, space.is_linear ? 8 : 13};
  }
  return std::nullopt;
}

const Record* record_of_type(const Metadata& metadata, std::string_view type) {
  const auto found = std::ranges::find(metadata.records, type, &Record::type);
  return found != metadata.records.end() ? &*found : nullptr;
}

/// OpenEXR and Radiance list white after the primaries.
Chromaticities with_white_first(Chromaticities colors) {
  std::rotate(colors.begin(), colors.end() - 2, colors.end());
  return colors;
}

std::optional<ColorSpace> space_of_png_chunks(const Metadata& metadata) {
  constexpr double kUnit = 100'000;
  Chromaticities colors = kSrgbColors;
  ToneCurve curve = kSrgbCurve;
  for (const Record& record : metadata.records) {
    if (record.type == "sRGB") return std::nullopt;
    if (record.severity != Severity::appearance) continue;
    if (record.type == "gAMA" && record.data.size() == 4 && load_big(record.data, 0, 4) > 0)
      curve = power_curve(kUnit / load_big(record.data, 0, 4));
    for (std::size_t i = 0; record.type == "cHRM" && record.data.size() == 32 && i < colors.size(); ++i)
      colors[i] = load_big(record.data, 4 * i, 4) / kUnit;
  }
  if (colors == kSrgbColors && curve == kSrgbCurve) return std::nullopt;
  return space_of(spans_colors(colors) ? colors : kSrgbColors, curve, SpaceSource::png);
}

/// The bytes are the XYZ of each primary, and then the gamma of each. Some writers give chromaticities for
/// XYZ, so the white is taken to be sRGB's. Others leave either part at 0.
ColorSpace space_of_bmp(std::string_view bytes) {
  const auto at = [&](std::size_t index) -> double {
    return static_cast<std::int32_t>(load_little(bytes, 4 * index, 4));
  };
  Chromaticities colors = kSrgbColors;
  for (std::size_t c = 0; c < 3; ++c) {
    for (std::size_t i = 0; i < 2; ++i)
      colors[2 + 2 * c + i] = at(3 * c + i) / (at(3 * c) + at(3 * c + 1) + at(3 * c + 2));
  }
  const double gamma = at(10) / 65536;
  if (at(9) != at(10) || at(11) != at(10))
    return {.transfer = ColorSpace::Transfer::other, .source = SpaceSource::bmp};
  // A gamma below 1 is that of the encoding, as in PNG.
  return space_of(spans_colors(colors) ? colors : kSrgbColors,
                  gamma > 0 ? power_curve(std::max(gamma, 1 / gamma)) : kSrgbCurve, SpaceSource::bmp);
}

ColorSpace space_of_light(const Metadata& metadata, SpaceSource source) {
  Chromaticities colors = kSrgbColors;
  for (const Record& record : metadata.records) {
    Chromaticities listed{};
    if (record.type == kExrPrimaries) {
      for (std::size_t i = 0; i < listed.size(); ++i)
        listed[i] = std::bit_cast<float>(load_little(record.data, 4 * i, 4));
    } else if (record.container == Container::radiance && record.data.starts_with(kRadiancePrimaries)) {
      std::istringstream numbers(record.data.substr(kRadiancePrimaries.size()));
      for (double& number : listed) numbers >> number;
    } else {
      continue;
    }
    // Some programs write zeros when they know no primaries.
    if (spans_colors(with_white_first(listed))) colors = with_white_first(listed);
  }
  return space_of(colors, kLinearCurve, source);
}

/// What the file states that has no formula here.
std::string describe_unknown(const Header& header) {
  const Record* points = record_of_type(header.metadata, "cICP");
  if (points == nullptr) {
    return is_stated_by_tiff_tags(header) ? "a transfer function that is not one plain curve"
                                          : "a different gamma for each channel";
  }
  if (points->container != Container::cicp) {
    return points->data.size() == 4 && points->data.ends_with("\0\0"sv) ? "a narrow range (CICP)"
                                                                        : "a damaged cICP chunk";
  }
  const Cicp cicp = cicp_in(header.metadata);
  return colors_of(cicp.primaries) ? fmt::format("the transfer code {} (CICP)", cicp.transfer)
                                   : fmt::format("the primaries code {} (CICP)", cicp.primaries);
}

bool states_color(const Record& record) {
  const bool is_of_look = record.severity == Severity::appearance || record.severity == Severity::implied;
  return record.container == Container::cicp || record.container == Container::bmp ||
         (record.container == Container::png && is_of_look) || record.type == kExrPrimaries ||
         (record.container == Container::radiance && record.data.starts_with(kRadiancePrimaries));
}

Record primaries_of_light(Chromaticities colors, bool is_exr) {
  std::rotate(colors.begin(), colors.begin() + 2, colors.end());
  Record record{is_exr ? Container::exr : Container::radiance,
                std::string(is_exr ? kExrPrimaries : ""),
                std::string(is_exr ? "" : kRadiancePrimaries),
                "primaries",
                Severity::appearance,
                Depends::nothing,
                Content::technical};
  for (const double number : colors)
    record.data += is_exr ? little_bytes(std::bit_cast<std::uint32_t>(static_cast<float>(number)), 4)
                          : fmt::format(" {:.5f}", number);
  return record;
}

}  // namespace

ColorSpace space_of(const Chromaticities& colors, const ToneCurve& curve, ColorSpace::Source source) {
  if (!spans_colors(colors)) return {.transfer = ColorSpace::Transfer::other, .source = source};
  const bool is_linear = curve == kLinearCurve || curve == power_curve(1);
  return {.curve = is_linear ? kSrgbCurve : curve,
          .primaries = are_alike(colors, kSrgbColors) ? kSrgbColors : colors,
          .is_linear = is_linear,
          .source = source};
}

ColorSpace space_of(Cicp cicp) {
  using enum ColorSpace::Transfer;
  const auto colors = colors_of(cicp.primaries);
  const auto tones = curve_of(cicp.transfer);
  if (colors && tones) return space_of(*colors, *tones, SpaceSource::code_points);
  return {.transfer = colors && cicp.transfer == 16   ? pq
                      : colors && cicp.transfer == 18 ? hlg
                                                      : other,
          .primaries = colors.value_or(kSrgbColors),
          .source = SpaceSource::code_points};
}

ColorSpace stated_color_space(const Header& header, const Capacity& capacity) {
  using enum ColorSpace::Transfer;
  const Metadata& metadata = header.metadata;
  const Color::Model model = model_of(header);
  // PNG ranks code points above a profile, which is then only for readers that know none.
  if (const Record* points = record_of_type(metadata, "cICP")) {
    if (points->container == Container::cicp) return space_of(cicp_in(metadata));
    return {.transfer = other, .source = SpaceSource::png};  // its range is narrow
  }
  if (profile_describes_pixels(header)) return space_of_profile(metadata.icc, model == Color::Model::gray);
  if (model == Color::Model::cmyk) return {.transfer = other};
  if (holds_only_light(capacity, header.shape.format.color) && header.meaning.kind == Meaning::Kind::picture)
    return space_of_light(metadata,
                          capacity.holds(Container::exr) ? SpaceSource::exr : SpaceSource::radiance);
  if (const auto own = std::ranges::find(metadata.records, Container::bmp, &Record::container);
      own != metadata.records.end())
    return space_of_bmp(own->data);
  if (names_adobe_rgb(metadata.exif))
    return space_of({kSrgbColors[0], kSrgbColors[1], 0.64, 0.33, 0.21, 0.71, 0.15, 0.06},
                    power_curve(563.0 / 256), SpaceSource::exif);
  if (const auto space =
          capacity.holds(Container::tiff) ? space_of_tiff_tags(header) : space_of_png_chunks(metadata))
    return *space;
  // A format with code points always states its space, although sRGB leaves no record.
  return {.transfer =
              is_integer(header.shape.format.type) || capacity.holds(Container::cicp) ? curve : unstated};
}

bool holds_only_light(const Capacity& capacity, Color color) {
  // A PFM states nothing. Those in colour come from renderers and HDR tools, and those in grey mostly hold
  // depths or disparities.
  const bool is_pfm = capacity.light == Capacity::Light::either && !capacity.bands;
  return capacity.light == Capacity::Light::linear || (is_pfm && color == Color::rgb);
}

bool is_stated_by_tiff_tags(const Header& header) {
  return header.meaning.color_space.source == SpaceSource::exif && !names_adobe_rgb(header.metadata.exif);
}

void check_has_formula(const Header& header, const ColorSpace& space) {
  if (space.transfer != ColorSpace::Transfer::other || space.source <= SpaceSource::profile)
    return check_has_formula(space);
  throw RunError("its colour space has {}, so it cannot be converted; keep its format, or write NPY",
                 describe_unknown(header));
}

std::string profile_for(const ColorSpace& space, bool is_gray) {
  return color_library().make_profile(space.primaries, space.is_linear ? kLinearCurve : space.curve, is_gray);
}

bool holds_statement(const Capacity& capacity, const Header& header, ColorSpace::Source source) {
  switch (source) {
    case SpaceSource::none: return capacity.light != Capacity::Light::linear;
    case SpaceSource::profile: return capacity.metadata.icc;
    case SpaceSource::code_points:
      return capacity.holds(Container::cicp) &&
             (!capacity.holds(Container::jxl) || jxl_can_express(cicp_in(header.metadata)));
    // Other formats hold these fields in their EXIF too, but no viewer looks for them there.
    case SpaceSource::exif:
      return capacity.holds(is_stated_by_tiff_tags(header) ? Container::tiff : Container::jpeg);
    case SpaceSource::png: return capacity.holds(Container::png);
    case SpaceSource::bmp: return capacity.holds(Container::bmp);
    case SpaceSource::exr: return capacity.holds(Container::exr);
    case SpaceSource::radiance: break;
  }
  return capacity.holds(Container::radiance);
}

bool can_state(const Capacity& capacity, const ColorSpace& space) {
  if (space.transfer == ColorSpace::Transfer::other) return false;
  if (capacity.metadata.icc) return space.is_linear || !space.is_hdr();
  if (capacity.light == Capacity::Light::linear) return space.is_linear;
  return space.is_srgb() ||
         (capacity.light != Capacity::Light::srgb && space.is_linear && space.primaries == kSrgbColors);
}

void restate_color_space(Header& header, const Capacity& capacity) {
  const ColorSpace& space = header.meaning.color_space;
  Metadata& metadata = header.metadata;
  metadata.icc.clear();
  std::erase_if(metadata.records, states_color);
  // A camera's mark for Adobe RGB stays true beside a profile of that space.
  if (space.source != SpaceSource::exif || space.is_linear) state_srgb_in_exif(metadata.exif);
  erase_tiff_color_tags(metadata);
  erase_xmp_pixel_format(metadata.xmp);
  if (space.is_srgb()) return;
  // Few readers of PNG know code points yet.
  const auto points = capacity.holds(Container::cicp) && !capacity.holds(Container::png)
                          ? code_points_of(space)
                          : std::nullopt;
  if (points) {
    state_cicp(*points, metadata);
  } else if (capacity.metadata.icc) {
    metadata.icc = profile_for(space, model_of(header) == Color::Model::gray);
  } else if (space.primaries != kSrgbColors) {
    metadata.records.push_back(primaries_of_light(space.primaries, capacity.holds(Container::exr)));
  }
}

}  // namespace imgfilt
