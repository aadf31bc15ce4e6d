#include "core/formats/color/color_space.h"

#include <deque>
#include <mutex>

#include "core/formats/color/statement.h"
#include "core/formats/conversion.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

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

Color::Model model_of(const Header& header) {
  return header.palette.empty() ? header.shape.format.color.model : Color::Model::rgb;
}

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
  const ColorSpace& space = header.meaning.color_space;
  const bool has_profile = space.source == ColorSpace::Source::profile;
  if (space.source == ColorSpace::Source::none && format.color == Color::cmyk)
    return [](ConstBand source, Band target) { convert_rows(source, target); };
  if (space.source == ColorSpace::Source::none || (space.is_srgb() && header.metadata.icc.empty()))
    return nullptr;
  if (!header.palette.empty())
    throw RunError("cannot apply a colour profile to indices", Hint::caused_by_keeping_indices);
  const bool fits_profile = format.color.model == model_of(header);
  const bool has_formula = space.transfer != ColorSpace::Transfer::other;
  // Little CMS is the faster, but it maps no tones, and knows only straight alpha and the white of the sample
  // type.
  if (has_formula ? space.is_linear || space.is_hdr() || header.meaning.is_premultiplied ||
                        header.meaning.white || !fits_profile
                  : !has_profile) {
    check_has_formula(header, space);
    return recoloring_by_formula(header.meaning, false);
  }
  if (!fits_profile)
    throw RunError("its colour profile does not describe {}; put to-srgb before the filter that makes that",
                   name_of(format.color));
  return shared_transform(
      has_profile ? header.metadata.icc : profile_for(space, format.color.model == Color::Model::gray),
      format);
}

}  // namespace imgfilt
