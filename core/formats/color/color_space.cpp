#include "core/formats/color/color_space.h"

#include <deque>
#include <mutex>

#include "core/formats/bytes.h"
#include "core/formats/conversion.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/metadata/xmp.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

constexpr ToneCurve power_curve(double exponent) { return {exponent, 1, 0, 0, 0}; }

std::optional<Chromaticities> colors_of(int primaries) {
  const auto [x, y] = std::pair(kSrgbColors[0], kSrgbColors[1]);
  switch (primaries) {
    case 1:
    case 2: return kSrgbColors;
    case 5: return Chromaticities{x, y, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06};
    case 6:
    case 7: return Chromaticities{x, y, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07};
    case 9: return Chromaticities{x, y, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046};
    case 11: return Chromaticities{0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06};
    case 12: return Chromaticities{x, y, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06};
    default: return std::nullopt;
  }
}

std::optional<ToneCurve> curve_of(int transfer) {
  switch (transfer) {
    case 1:
    case 6:
    case 14:
    case 15: return ToneCurve{1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081};
    case 4: return power_curve(2.2);
    case 5: return power_curve(2.8);
    case 8: return power_curve(1);
    case 2:
    case 13: return kSrgbCurve;
    default: return std::nullopt;
  }
}

/// Makes an ICC profile for the code points. It is empty if no profile can describe them.
std::string profile_for(Cicp cicp, bool is_gray) {
  const auto colors = colors_of(cicp.primaries);
  const auto curve = curve_of(cicp.transfer);
  return colors && curve ? color_library().make_profile(*colors, *curve, is_gray) : "";
}

/// Makes an ICC profile from PNG's gAMA and cHRM chunks. It is empty if they describe sRGB, or are absent.
std::string profile_for_png_chunks(const Metadata& metadata, bool is_gray) {
  constexpr double kUnit = 100'000;
  Chromaticities colors = kSrgbColors;
  ToneCurve curve = kSrgbCurve;
  for (const Record& record : metadata.records) {
    if (record.type == "sRGB") return "";
    if (record.severity != Severity::appearance) continue;
    if (record.type == "gAMA") curve = power_curve(kUnit / std::max(load_big(record.data, 0, 4), 1U));
    for (std::size_t i = 0; record.type == "cHRM" && i < colors.size(); ++i)
      colors[i] = load_big(record.data, 4 * i, 4) / kUnit;
  }
  return colors == kSrgbColors && curve == kSrgbCurve ? ""
                                                      : color_library().make_profile(colors, curve, is_gray);
}

Color::Model model_of(const Header& header) {
  return header.palette.empty() ? header.shape.format.color.model : Color::Model::rgb;
}

/// The page's ICC profile, or one made from what else it states. It is empty for sRGB, and for CMYK of no
/// stated kind.
std::string profile_of(const Header& header) {
  const Metadata& metadata = header.metadata;
  const bool is_gray = model_of(header) == Color::Model::gray;
  if (profile_describes_pixels(header)) return metadata.icc;
  if (model_of(header) == Color::Model::cmyk) return "";
  if (const Cicp cicp = cicp_in(metadata); !cicp.is_srgb()) {
    std::string profile = profile_for(cicp, is_gray);
    if (!profile.empty()) return profile;
    throw RunError("its colour space (CICP {}/{}) is HDR or unknown, and to-srgb maps no tones",
                   cicp.primaries, cicp.transfer);
  }
  if (std::ranges::count(metadata.records, Container::bmp, &Record::container) > 0)
    throw RunError("to-srgb cannot apply the primaries and gamma of a BMP");
  if (!names_adobe_rgb(metadata.exif)) return profile_for_png_chunks(metadata, is_gray);
  return color_library().make_profile({kSrgbColors[0], kSrgbColors[1], 0.64, 0.33, 0.21, 0.71, 0.15, 0.06},
                                      power_curve(563.0 / 256), is_gray);
}

/// The files of a batch mostly share a profile, and making its tables can take longer than filtering a file.
Recoloring shared_transform(const std::string& profile, PixelFormat format) {
  constexpr std::size_t kMostKept = 4;
  static std::mutex mutex;
  static std::deque<std::tuple<std::string, PixelFormat, Recoloring>> kept;
  const std::scoped_lock lock(mutex);
  for (const auto& [own_profile, own_format, recoloring] : kept) {
    if (own_format == format && own_profile == profile) return recoloring;
  }
  if (kept.size() == kMostKept) kept.pop_front();
  const PixelFormat result{format.type, format.color == Color::cmyk ? Color::rgb : format.color};
  return std::get<Recoloring>(
      kept.emplace_back(profile, format, color_library().transform(profile, format, "", result)));
}

}  // namespace

const ColorLibrary& color_library() { return module_library<ColorLibrary>("color"); }

bool profile_describes_pixels(const Header& header) {
  constexpr std::size_t kColorSpaceOffset = 16;
  constexpr int kFirstLabPhotometric = 8;
  const std::string_view space = header.storage.tiff_photometric >= kFirstLabPhotometric ? "Lab "
                                 : model_of(header) == Color::Model::gray                ? "GRAY"
                                 : model_of(header) == Color::Model::cmyk                ? "CMYK"
                                                                                         : "RGB ";
  const std::string& icc = header.metadata.icc;
  return icc.size() > kColorSpaceOffset && icc.compare(kColorSpaceOffset, 4, space) == 0;
}

Recoloring recoloring_to_srgb(const Header& header, PixelFormat format) {
  const std::string profile = profile_of(header);
  if (profile.empty() && format.color == Color::cmyk)
    return [](ConstBand source, Band target) { convert_rows(source, target); };
  if (profile.empty()) return nullptr;
  if (!header.palette.empty())
    throw RunError("cannot apply a colour profile to indices", Hint::caused_by_keeping_indices);
  if (format.color.model != header.shape.format.color.model)
    throw RunError("its colour profile does not describe {}; put to-srgb before the filter that makes that",
                   name_of(format.color));
  return shared_transform(profile, format);
}

void state_srgb(Metadata& metadata) {
  metadata.icc.clear();
  std::erase_if(metadata.records, [](const Record& record) {
    return record.container == Container::cicp ||
           (record.container == Container::png &&
            (record.severity == Severity::appearance || record.severity == Severity::implied));
  });
  state_srgb_in_exif(metadata.exif);
  erase_xmp_pixel_format(metadata.xmp);
}

void replace_cicp_by_profile(Header& header) {
  Metadata& metadata = header.metadata;
  const Cicp cicp = cicp_in(metadata);
  if (cicp.is_srgb() || !metadata.icc.empty()) return;
  metadata.icc = profile_for(cicp, model_of(header) == Color::Model::gray);
  if (!metadata.icc.empty())
    std::erase_if(metadata.records, [](const Record& record) { return record.container == Container::cicp; });
}

}  // namespace imgfilt
