// What new area is filled with, and what transparent pictures are laid on.

#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/filters/expression/expression.h"
#include "core/filters/geometry.h"

namespace imgfilt {
namespace {

double shown_white(const Meaning& meaning, SampleType type) {
  return meaning.white.value_or(meaning.white_level(type));
}

/// The background's level in each colour channel of an image.
std::vector<double> background_levels(const Background& background, const Meaning& meaning,
                                      PixelFormat format) {
  const double white = shown_white(meaning, format.type);
  std::vector<double> levels(static_cast<std::size_t>(format.color_channels()));
  if (meaning.kind >= Meaning::Kind::classes) {
    // White is no class, and a level that is typed for an image is no flag.
    if (meaning.kind == Meaning::Kind::flags || !background.is_given) return levels;
    if (!background.number || *background.number != std::floor(*background.number))
      throw RunError("its samples are classes, so the background must be the number of one");
  }
  // Heights and the like have no white, and a 1 would pass for one of them.
  if (meaning.kind == Meaning::Kind::measurement && !is_integer(format.type) && !meaning.white &&
      !meaning.full_scale && !meaning.converted_from && !background.is_given)
    return levels;
  if (const std::optional<double> number = background.number) {
    const double level =
        std::fabs(*number) > 1 || meaning.kind == Meaning::Kind::classes ? *number : *number * white;
    if (is_integer(format.type) && (level < 0 || level > white_of(format.type)))
      throw RunError("the background is {}, and its samples go from 0 to {}; a colour starts with #", *number,
                     white_of(format.type));
    std::ranges::fill(levels, level);
    return levels;
  }
  const std::array<double, 4> own = levels_of_srgb(meaning, format)(background.color);
  std::ranges::fill(levels, levels_of_srgb(meaning, {format.type})(background.color)[0]);
  std::copy_n(own.begin(), format.color.model_channels(), levels.begin());
  return levels;
}

template <class Sample>
void append(std::vector<std::byte>& bytes, Sample sample) {
  const auto own = std::bit_cast<std::array<std::byte, sizeof(Sample)>>(sample);
  bytes.insert(bytes.end(), own.begin(), own.end());
}

void append_wide(std::vector<std::byte>& bytes, const WideNumbers& wide, std::optional<double> level) {
  wide.with_type([&]<class Number>(Number) {
    using Limits = std::numeric_limits<Number>;
    if (!level) return append(bytes, WideVoids<Number>(wide).mark.value_or(Limits::quiet_NaN()));
    if (*level < static_cast<double>(Limits::lowest()) || *level >= static_cast<double>(Limits::max()))
      throw RunError("the background is {}, which its samples cannot hold", *level);
    append(bytes, static_cast<Number>(std::is_integral_v<Number> ? std::round(*level) : *level));
  });
}

}  // namespace

std::function<std::array<double, 4>(std::array<double, 3>)> levels_of_srgb(const Meaning& meaning,
                                                                           PixelFormat format) {
  return [convert = conversion_from_srgb(meaning.kind == Meaning::Kind::picture ? meaning.color_space
                                                                                : ColorSpace()),
          white = shown_white(meaning, format.type), model = format.color.model,
          is_inverse = meaning.zero_is_white](std::array<double, 3> color) {
    if (model == Color::Model::cmyk) {
      const double brightest = std::ranges::max(color);
      const auto ink = [&](double part) { return brightest > 0 ? white * (1 - part / brightest) : 0; };
      return std::array{ink(color[0]), ink(color[1]), ink(color[2]), white * (1 - brightest)};
    }
    if (model == Color::Model::gray)
      color.fill(color[1] + 0.299 * (color[0] - color[1]) + 0.114 * (color[2] - color[1]));
    color = convert(color);
    for (double& part : color) part = white * (is_inverse ? 1 - part : part);
    return std::array{color[0], color[1], color[2], 0.0};
  };
}

std::vector<std::byte> new_area_pixel(GraphBuilder& builder) {
  Meaning& meaning = builder.meaning();
  const PixelFormat format = builder.format();
  const std::optional<float> nodata = builder.nodata();
  std::vector<double> levels = background_levels(builder.settings().background, meaning, format);
  if (nodata || (format.has_alpha() && meaning.is_premultiplied))
    std::ranges::fill(levels, nodata.value_or(0));
  const auto are_all = [&](double one, double other) {
    return nodata ||
           std::ranges::all_of(levels, [&](double level) { return level == one || level == other; });
  };
  meaning.is_bilevel = meaning.is_bilevel && are_all(0, meaning.white_level(format.type));
  // The white of a mask is 1.
  if (meaning.is_mask && !nodata)
    std::ranges::transform(levels, levels.begin(), [](double level) { return level > 0 ? 1 : 0; });
  meaning.has_own_transparency = false;
  std::vector<std::byte> pixel;
  for (int c = 0; c < format.channels(); ++c) {
    const bool is_alpha = c == format.color_channels();
    const double level = is_alpha ? 0 : levels.begin()[c];
    if (meaning.wide) {
      append_wide(pixel, *meaning.wide, nodata && !is_alpha ? std::nullopt : std::optional(level));
    } else {
      with_file_sample_type(format.type,
                            [&]<class Sample>(Sample) { append(pixel, to_sample<Sample>(level)); });
    }
  }
  return pixel;
}

void lower_rgb(GraphBuilder& builder) {
  if (builder.meaning().kind >= Meaning::Kind::classes)
    throw RunError("keeps its samples as classes, which have no colours", Hint::caused_by_keeping_indices);
  if (builder.format().color.model == Color::Model::gray && builder.format().has_extra_band())
    throw RunError("it has {}, and no colours; choose three with an expression, such as 'c2, c1, c0'",
                   name_of(builder.format().color));
  lower_to_srgb(builder);
  Meaning& meaning = builder.meaning();
  const PixelFormat format = builder.format();
  const bool is_inverse = std::exchange(meaning.zero_is_white, false);
  if (format.color == Color::rgb && !is_inverse) return;
  const PixelFormat made{format.type, Color::rgb};
  const std::vector<double> paper = background_levels(builder.settings().background, meaning, made);
  std::vector<std::string> parts;
  for (int c = 0; c < 3; ++c) {
    std::string color = fmt::format("c{}", format.color.model == Color::Model::gray ? 0 : c);
    if (is_inverse) color = fmt::format("({} - {})", shown_white(meaning, format.type), color);
    const std::string_view formula = !format.has_alpha() ? "{0}"
                                     : meaning.is_premultiplied
                                         ? "{0} + {1} * (1 - a / white)"
                                         : "a > 0 ? {0} * (a / white) + {1} * (1 - a / white) : {1}";
    parts.push_back(fmt::format(fmt::runtime(formula), color, paper.begin()[c]));
  }
  add_expression(builder, fmt::to_string(fmt::join(parts, ", ")), format.type);
  meaning.is_premultiplied = false;
}

}  // namespace imgfilt
