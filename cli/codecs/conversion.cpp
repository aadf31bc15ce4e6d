#include "cli/codecs/conversion.h"

#include <algorithm>
#include <array>

#include "core/chain/arithmetic.h"

namespace imgfilt {
namespace {

// A row goes through floats, some pixels at a time and on the source's own scale. Each of the three steps is
// then a loop that the compiler can vectorise.
constexpr int kPixelsAtATime = 512;
using Floats = std::array<float, kPixelsAtATime * kMaxChannels>;

template <Color kFrom, Color kTo>
void recolor(const float* in, int pixels, float white, float* out) {
  constexpr PixelFormat kSource{SampleType::f32, kFrom};
  constexpr PixelFormat kTarget{SampleType::f32, kTo};
  constexpr bool kIsGray = kSource.channels() <= 2;
  for (int x = 0; x < pixels; ++x, in += kSource.channels(), out += kTarget.channels()) {
    const float alpha = kSource.has_alpha() ? in[kSource.color_channels()] : white;
    const auto color = [&](int channel) {
      const float value = in[kIsGray ? 0 : channel];
      if (kFrom == Color::cmyk) return (white - value) * ((white - in[3]) / white);
      return kSource.has_alpha() && !kTarget.has_alpha() ? value * (alpha / white) + (white - alpha) : value;
    };
    if (kTarget.color_channels() == 1 && !kIsGray) {
      out[0] = (kLumaRed * color(0) + kLumaGreen * color(1) + kLumaBlue * color(2)) / kLumaTotal;
    } else {
      for (int channel = 0; channel < kTarget.color_channels(); ++channel) out[channel] = color(channel);
    }
    if (kTarget.has_alpha()) out[kTarget.color_channels()] = alpha;
  }
}

/// Nothing becomes CMYK, or gains a band.
template <Color kFrom>
constexpr std::array kRecolorsFrom = {recolor<kFrom, Color::gray>, recolor<kFrom, Color::gray_alpha>,
                                      recolor<kFrom, Color::rgb>, recolor<kFrom, Color::rgba>};
constexpr std::array kRecolors = {kRecolorsFrom<Color::gray>,    kRecolorsFrom<Color::gray_alpha>,
                                  kRecolorsFrom<Color::rgb>,     kRecolorsFrom<Color::rgba>,
                                  kRecolorsFrom<Color::cmyk>,    kRecolorsFrom<Color::gray_band>,
                                  kRecolorsFrom<Color::rgb_band>};

void change_alpha(float* pixel, int pixels, int colors, float white, AlphaChange change) {
  for (int x = 0; x < pixels; ++x, pixel += colors + 1) {
    const float alpha = pixel[colors] / white;
    for (int c = 0; c < colors; ++c) {
      if (change == AlphaChange::premultiply) pixel[c] *= alpha;
      if (change == AlphaChange::straighten && alpha != 0) pixel[c] /= alpha;
    }
  }
}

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
void convert_row(const In* in, Out* out, int width, PixelFormat from, PixelFormat to, AlphaChange change) {
  constexpr auto kFull = static_cast<float>(kWhite<In>);
  Floats loaded;
  Floats recolored;
  for (int x = 0; x < width; x += kPixelsAtATime) {
    const int pixels = std::min(kPixelsAtATime, width - x);
    std::copy_n(in + x * from.channels(), pixels * from.channels(), loaded.data());
    float* values = loaded.data();
    if (change != AlphaChange::none) change_alpha(values, pixels, from.color_channels(), kFull, change);
    if (from.color != to.color) {
      values = recolored.data();
      kRecolors[static_cast<int>(from.color)].at(static_cast<int>(to.color))(loaded.data(), pixels, kFull,
                                                                             values);
    }
    store_scaled(values, pixels * to.channels(), kFull, out + x * to.channels());
  }
}

}  // namespace

void convert_rows(ConstBand source, Band target, AlphaChange change) {
  const PixelFormat from = source.shape.format;
  const PixelFormat to = target.shape.format;
  with_file_sample_type(from.type, [&]<class In>(In) {
    with_file_sample_type(to.type, [&]<class Out>(Out) {
      for (int y = target.rows.begin; y < target.rows.end; ++y) {
        convert_row(source.row<In>(y), target.row<Out>(y), target.shape.width, from, to, change);
      }
    });
  });
}

}  // namespace imgfilt
