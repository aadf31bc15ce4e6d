#include "cli/codecs/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/codecs/metadata/metadata.h"
#include "core/error.h"

namespace imgfilt {
namespace {

SampleType nearest_type(SampleType type, const std::vector<SampleType>& types) {
  const auto wide_enough = std::ranges::lower_bound(types, type);
  return wide_enough != types.end() ? *wide_enough : types.back();
}

Color nearest_color(Color color, const std::vector<Color>& colors) {
  using enum Color;
  // For each colour, the others from the least loss to the most.
  constexpr Color kPreferences[][4] = {{gray, rgb, rgba, rgba},
                                       {gray_alpha, rgba, gray, rgb},
                                       {rgb, rgba, gray, gray},
                                       {rgba, rgb, gray, gray},
                                       {cmyk, rgb, gray, gray}};
  return *std::ranges::find_first_of(kPreferences[static_cast<int>(color)], colors);
}

void warn_of_pixels(PixelFormat from, PixelFormat to, std::string_view name,
                    std::vector<std::string>& warnings) {
  if (to.type < from.type) {
    warnings.push_back(fmt::format("{} holds no {} samples: they are {}scaled to {} bits", name,
                                   from.type == SampleType::f32 ? "float" : "16-bit",
                                   from.type == SampleType::f32 ? "clipped to 0..1 and " : "",
                                   8 * size_of(to.type)));
  }
  if (from.has_alpha() && !to.has_alpha()) {
    warnings.push_back(fmt::format("{} is written without alpha: the image is laid on white", name));
  }
  if (to.color_channels() == 1 && from.color_channels() > 1) {
    warnings.push_back(fmt::format("{} holds no colour: the image becomes grey", name));
  } else if (from.color == Color::cmyk && to.color != Color::cmyk) {
    warnings.push_back(fmt::format("{} holds no CMYK: it becomes RGB, without colour management", name));
  }
}

void warn_of_metadata(const Metadata& metadata, std::string_view name, std::vector<std::string>& warnings) {
  std::string lost;
  for (const auto& [bytes, label] :
       {std::pair{&metadata.icc, "ICC profile"}, {&metadata.exif, "EXIF"}, {&metadata.xmp, "XMP"}}) {
    if (!bytes->empty()) lost += fmt::format("{}{}", lost.empty() ? "" : ", ", label);
  }
  if (!lost.empty()) warnings.push_back(fmt::format("{} is written without its metadata ({})", name, lost));
}

/// Red, green, blue and alpha, or the four inks, on the source's own scale.
using Pixel = std::array<double, 4>;

template <class In>
Pixel recolor(const In* in, PixelFormat from, PixelFormat to) {
  constexpr double kFull = kWhite<In>;
  const auto at = [&](int channel) { return static_cast<double>(in[channel]); };
  const double alpha = from.has_alpha() ? at(from.color_channels()) : kFull;
  Pixel pixel =
      from.color_channels() == 1 ? Pixel{at(0), at(0), at(0), alpha} : Pixel{at(0), at(1), at(2), alpha};
  for (std::size_t channel = 0; channel < 3; ++channel) {
    double& value = pixel[channel];
    if (from.color == Color::cmyk) value = (kFull - value) * (kFull - at(3)) / kFull;
    if (from.has_alpha() && !to.has_alpha()) value = value * alpha / kFull + (kFull - alpha);
  }
  if (to.color_channels() > 1) return pixel;
  if (from.color_channels() > 1) pixel[0] = (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2]) / 1000;
  return {pixel[0], alpha};
}

template <class In, class Out>
Out rescaled(double value) {
  const double scaled = value * (kWhite<Out> / kWhite<In>);
  if constexpr (std::is_floating_point_v<Out>) return static_cast<Out>(scaled);
  // NaN fails the comparison, and becomes 0.
  return static_cast<Out>(scaled > 0 ? std::min(scaled, kWhite<Out>) + 0.5 : 0);
}

template <class In, class Out>
void convert_row(const In* in, Out* out, int width, PixelFormat from, PixelFormat to) {
  if (from.color == to.color) {
    std::transform(in, in + width * from.channels(), out, rescaled<In, Out>);
    return;
  }
  for (int x = 0; x < width; ++x, in += from.channels()) {
    const Pixel pixel = recolor(in, from, to);
    out = std::transform(pixel.begin(), pixel.begin() + to.channels(), out, rescaled<In, Out>);
  }
}

}  // namespace

Header fit_to_format(Header header, const Format& format, std::vector<std::string>& warnings) {
  const Capacity& capacity = format.capacity;
  if (std::max(header.shape.width, header.shape.height) > capacity.side) {
    throw RunError(
        fmt::format("the image is {}x{}, and the limit of {} is {} pixels a side; write TIFF or PNG",
                    header.shape.width, header.shape.height, format.name, capacity.side));
  }
  const PixelFormat from = header.shape.format;
  const PixelFormat to{nearest_type(from.type, capacity.types), nearest_color(from.color, capacity.colors)};
  header.shape.format = to;
  warn_of_pixels(from, to, format.name, warnings);
  if (!capacity.metadata) {
    warn_of_metadata(header.metadata, format.name, warnings);
  } else if (drop_unfitting_color(header.metadata, to.color)) {
    warnings.push_back(
        fmt::format("its ICC profile does not describe {}, and is left out", name_of(to.color)));
  }
  return header;
}

void convert_rows(ConstBand source, Band target) {
  const PixelFormat from = source.shape.format;
  const PixelFormat to = target.shape.format;
  with_file_sample_type(from.type, [&]<class In>(In) {
    with_file_sample_type(to.type, [&]<class Out>(Out) {
      for (int y = target.rows.begin; y < target.rows.end; ++y) {
        convert_row(source.row<In>(y), target.row<Out>(y), target.shape.width, from, to);
      }
    });
  });
}

}  // namespace imgfilt
