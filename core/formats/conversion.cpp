#include "core/formats/conversion.h"

#include <array>

#include "core/base/image.h"
#include "core/base/limits.h"
#include "core/ops/gray.h"

namespace imgfilt {
namespace {

// A row goes through floats, some pixels at a time and on the source's own scale. Each step is then a loop
// that the compiler can vectorise.
constexpr int kSamplesAtATime = 2 * limits::kChannels;
using Floats = std::array<float, kSamplesAtATime>;

/// Converts pixels to grey or RGB, with alpha if `kOut` is even. Colour is never reduced to grey here.
template <int kIn, int kOut>
void recolor(const float* in, int pixels, Color from, float white, Paper paper, float* out) {
  constexpr int kColors = kOut > 2 ? 3 : 1;
  const bool is_cmyk = kIn == 4 && from.model == Color::Model::cmyk;
  const bool has_alpha = kIn % 2 == 0 && from.has_alpha;
  for (int x = 0; x < pixels; ++x, in += kIn, out += kOut) {
    const float last = in[kIn - 1];
    for (int c = 0; c < kColors; ++c) {
      const float value = in[kIn > 2 ? c : 0];
      out[c] = is_cmyk                        ? (white - value) * ((white - last) / white)
               : has_alpha && kOut == kColors ? value * (last / white) + (white - last) * paper.begin()[c]
                                              : value;
    }
    if (kOut > kColors) out[kColors] = has_alpha ? last : white;
  }
}

template <int kIn>
constexpr std::array kRecolorsFrom = {recolor<kIn, 1>, recolor<kIn, 2>, recolor<kIn, 3>, recolor<kIn, 4>};
constexpr std::array kRecolors = {kRecolorsFrom<1>, kRecolorsFrom<2>, kRecolorsFrom<3>, kRecolorsFrom<4>};

void change_alpha(float* pixel, int pixels, int colors, float white, AlphaChange change) {
  for (int x = 0; x < pixels; ++x, pixel += colors + 1) {
    const float alpha = pixel[colors] / white;
    for (int c = 0; c < colors; ++c) {
      if (change == AlphaChange::premultiply) pixel[c] *= alpha;
      if (change == AlphaChange::straighten && alpha != 0) pixel[c] /= alpha;
    }
  }
}

template <class In, class Out>
void convert_row(const In* in, Out* out, int width, Color from, Color to, AlphaChange change, Paper paper) {
  constexpr auto kFull = static_cast<float>(kWhite<In>);
  const bool takes_luma = from.model != Color::Model::gray && to == Color::gray;
  const Color between = takes_luma ? Color::rgb : to;
  Floats loaded;
  Floats recolored;
  const int step = kSamplesAtATime / std::max(from.channels, kMaxChannels);
  for (int x = 0; x < width; x += step) {
    const int pixels = std::min(step, width - x);
    std::copy_n(in + x * from.channels, pixels * from.channels, loaded.data());
    float* values = loaded.data();
    if (change != AlphaChange::none) change_alpha(values, pixels, from.channels - 1, kFull, change);
    if (from != between) {
      values = recolored.data();
      kRecolors.at(from.channels - 1)
          .at(between.channels - 1)(loaded.data(), pixels, from, kFull, paper, values);
    }
    const auto store = [&](const auto& value_at) {
      for (int i = 0; i < pixels * to.channels; ++i)
        out[x * to.channels + i] = to_sample<Out>(value_at(i) * (kWhite<Out> / kWhite<In>));
    };
    takes_luma ? store([&](int i) { return Gray::weighted_sum(values + 3 * i) / Gray::kTotal; })
               : store([&](int i) { return values[i]; });
  }
}

/// Copies the rows with only the colour model's own channels and alpha.
Image without_bands(ConstBand source) {
  const PixelFormat from = source.shape.format;
  const int colors = from.color.model_channels();
  const PixelFormat to{from.type, {colors + (from.has_alpha() ? 1 : 0), from.color.model, from.has_alpha()}};
  const std::size_t size = size_of(from.type);
  Image image(source.shape.with(to), source.rows.size());
  for (int y = source.rows.begin; y < source.rows.end; ++y) {
    const std::byte* in = source.row(y);
    std::byte* out = image.as_rows(source.rows).row(y);
    for (int x = 0; x < source.shape.width; ++x, in += from.pixel_bytes()) {
      out = std::copy_n(in, size * colors, out);
      if (from.has_alpha()) out = std::copy_n(in + from.pixel_bytes() - size, size, out);
    }
  }
  return image;
}

}  // namespace

void convert_rows(ConstBand source, Band target, AlphaChange change, Paper paper) {
  const PixelFormat from = source.shape.format;
  const PixelFormat to = target.shape.format;
  if (from.has_extra_band() && from.color != to.color)
    return convert_rows(without_bands(source).as_rows(source.rows), target, change, paper);
  if (from.color.model == Color::Model::gray && to.color == Color::gray)
    paper[0] = paper[1] + 0.299F * (paper[0] - paper[1]) + 0.114F * (paper[2] - paper[1]);
  with_file_sample_type(from.type, [&]<class In>(In) {
    with_file_sample_type(to.type, [&]<class Out>(Out) {
      for (int y = target.rows.begin; y < target.rows.end; ++y)
        convert_row(source.row<In>(y), target.row<Out>(y), target.shape.width, from.color, to.color, change,
                    paper);
    });
  });
}

}  // namespace imgfilt
