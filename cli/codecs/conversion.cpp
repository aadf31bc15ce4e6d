#include "cli/codecs/conversion.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/codecs/metadata/metadata.h"
#include "cli/codecs/png/chunks.h"
#include "cli/codecs/tiff/fields.h"
#include "core/chain/arithmetic.h"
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

/// Programs sign and date nearly every PNG, and nobody misses that.
bool is_authored(const Chunk& text) {
  return !text.data.starts_with("Software") && !text.data.starts_with("date:");
}

void warn_of_metadata(const Metadata& metadata, const Format& format, std::vector<std::string>& warnings) {
  const Capacity& capacity = format.capacity;
  const std::pair<bool, std::string_view> losses[] = {
      {!capacity.metadata && !metadata.icc.empty(), "ICC profile"},
      {!capacity.metadata && !metadata.exif.empty(), "EXIF"},
      {!capacity.metadata && !metadata.xmp.empty(), "XMP"},
      {!capacity.png_chunks && std::ranges::any_of(metadata.png_text, is_authored), "PNG text"},
      {!capacity.jpeg_segments && !metadata.jpeg_segments.empty(), "IPTC captions or comments"},
      {!capacity.tiff_fields && has_captions_or_map(metadata), "IPTC captions or georeferencing"}};
  std::string lost;
  for (const auto& [is_lost, label] : losses) {
    if (is_lost) lost += fmt::format("{}{}", lost.empty() ? "" : ", ", label);
  }
  if (!lost.empty())
    warnings.push_back(fmt::format("{} is written without its metadata ({})", format.name, lost));
}

// A row goes through floats, some pixels at a time and on the source's own scale. Each of the three steps is
// then a loop that the compiler can vectorise.
constexpr int kPixelsAtATime = 512;
using Floats = std::array<float, kPixelsAtATime * kMaxChannels>;

template <Color kFrom, Color kTo>
void recolor(const float* in, int pixels, float white, float* out) {
  constexpr PixelFormat kSource{SampleType::f32, kFrom};
  constexpr PixelFormat kTarget{SampleType::f32, kTo};
  for (int x = 0; x < pixels; ++x, in += kSource.channels(), out += kTarget.channels()) {
    const float alpha = kSource.has_alpha() ? in[kSource.color_channels()] : white;
    const auto color = [&](int channel) {
      const float value = in[kSource.color_channels() == 1 ? 0 : channel];
      if (kFrom == Color::cmyk) return (white - value) * ((white - in[3]) / white);
      return kSource.has_alpha() && !kTarget.has_alpha() ? value * (alpha / white) + (white - alpha) : value;
    };
    if (kTarget.color_channels() == 1 && kSource.color_channels() > 1) {
      out[0] = (kLumaRed * color(0) + kLumaGreen * color(1) + kLumaBlue * color(2)) / kLumaTotal;
    } else {
      for (int channel = 0; channel < kTarget.color_channels(); ++channel) out[channel] = color(channel);
    }
    if (kTarget.has_alpha()) out[kTarget.color_channels()] = alpha;
  }
}

/// Nothing becomes CMYK.
template <Color kFrom>
constexpr std::array kRecolorsFrom = {recolor<kFrom, Color::gray>, recolor<kFrom, Color::gray_alpha>,
                                      recolor<kFrom, Color::rgb>, recolor<kFrom, Color::rgba>};
constexpr std::array kRecolors = {kRecolorsFrom<Color::gray>, kRecolorsFrom<Color::gray_alpha>,
                                  kRecolorsFrom<Color::rgb>, kRecolorsFrom<Color::rgba>,
                                  kRecolorsFrom<Color::cmyk>};

template <class Out>
void store_scaled(float* values, int count, float white, Out* out) {
  if constexpr (std::is_floating_point_v<Out>) {
    for (int i = 0; i < count; ++i) out[i] = values[i] / white;
  } else {
    // In this order of arguments NaN becomes 0.
    for (int i = 0; i < count; ++i) values[i] = std::max(0.0F, values[i]);
    for (int i = 0; i < count; ++i) values[i] = std::min(white, values[i]);
    const double scale = kWhite<Out> / white;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): nothing is negative
    for (int i = 0; i < count; ++i) out[i] = static_cast<Out>(values[i] * scale + 0.5);
  }
}

template <class In, class Out>
void convert_row(const In* in, Out* out, int width, PixelFormat from, PixelFormat to) {
  constexpr auto kFull = static_cast<float>(kWhite<In>);
  Floats loaded;
  Floats recolored;
  for (int x = 0; x < width; x += kPixelsAtATime) {
    const int pixels = std::min(kPixelsAtATime, width - x);
    std::copy_n(in + x * from.channels(), pixels * from.channels(), loaded.data());
    float* values = loaded.data();
    if (from.color != to.color) {
      values = recolored.data();
      kRecolors[static_cast<int>(from.color)].at(static_cast<int>(to.color))(loaded.data(), pixels, kFull,
                                                                             values);
    }
    store_scaled(values, pixels * to.channels(), kFull, out + x * to.channels());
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
  if (!capacity.png_chunks && depends_on_color_chunks(header.metadata)) {
    warnings.push_back(
        fmt::format("{} holds no PNG colour chunks, so its colours may be shown otherwise", format.name));
  }
  warn_of_metadata(header.metadata, format, warnings);
  if (capacity.metadata && drop_unfitting_color(header.metadata, to.color)) {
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
