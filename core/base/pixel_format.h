#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/base/span.h"

namespace imgfilt {

/// Files hold u8, u16 and f32. The types i32 and f64 carry exact sums between the steps of one filter.
enum class SampleType : std::uint8_t { u8, u16, f32, i32, f64 };

/// How many channels a pixel has, and what they mean. Samples are interleaved: first the model's own
/// channels, then any further bands (such as near infrared), which are filtered like colours, then alpha.
struct Color {
  enum class Model : std::uint8_t { gray, rgb, cmyk };  // in CMYK, 0 is no ink

  int channels = 1;  // including bands and alpha
  Model model = Model::gray;
  bool has_alpha = false;

  constexpr int model_channels() const { return model == Model::gray ? 1 : model == Model::rgb ? 3 : 4; }
  bool operator==(const Color&) const = default;

  static const Color gray, gray_alpha, rgb, rgba, cmyk, gray_band, rgb_band;
};

inline constexpr Color Color::gray{1}, Color::gray_alpha{2, Model::gray, true}, Color::gray_band{2};
inline constexpr Color Color::rgb{3, Model::rgb}, Color::rgba{4, Model::rgb, true},
    Color::rgb_band{4, Model::rgb};
inline constexpr Color Color::cmyk{4, Model::cmyk};

/// The most channels in an ordinary picture. Some kernels keep a pixel in registers, and are slower for more.
inline constexpr int kMaxChannels = 4;

/// Calls `action` with a zero of the C++ type that `type` names.
template <class Action>
constexpr decltype(auto) with_sample_type(SampleType type, Action&& action) {
  switch (type) {
    case SampleType::u8: return action(std::uint8_t{});
    case SampleType::u16: return action(std::uint16_t{});
    case SampleType::f32: return action(float{});
    case SampleType::i32: return action(std::int32_t{});
    case SampleType::f64: break;
  }
  return action(double{});
}

/// Like `with_sample_type`, for a `type` that is known to be u8, u16 or f32.
template <class Action>
constexpr decltype(auto) with_file_sample_type(SampleType type, Action&& action) {
  if (type == SampleType::u8) return action(std::uint8_t{});
  if (type == SampleType::u16) return action(std::uint16_t{});
  return action(float{});
}

constexpr std::size_t size_of(SampleType type) {
  return with_sample_type(type, [](auto sample) { return sizeof(sample); });
}

constexpr bool is_integer(SampleType type) { return type != SampleType::f32 && type != SampleType::f64; }

template <class Sample>
inline constexpr double kWhite = std::is_same_v<Sample, std::uint8_t>    ? 255
                                 : std::is_same_v<Sample, std::uint16_t> ? 65535
                                                                         : 1;

constexpr double white_of(SampleType type) {
  return with_sample_type(type, [](auto sample) { return kWhite<decltype(sample)>; });
}

constexpr std::string_view name_of(SampleType type) {
  constexpr std::string_view kNames[] = {"u8", "u16", "f32", "i32", "f64"};
  return kNames[static_cast<int>(type)];
}

inline std::string name_of(Color color) {
  const bool is_gray = color.model == Color::Model::gray;
  std::string name = is_gray ? "grey" : color.model == Color::Model::rgb ? "RGB" : "CMYK";
  const int bands = color.channels - color.model_channels() - (color.has_alpha ? 1 : 0);
  if (bands > 1) {
    return (is_gray ? std::to_string(bands + 1) : name + "+" + std::to_string(bands)) + " bands" +
           (color.has_alpha ? "+alpha" : "");
  }
  if (bands > 0) return name + (color.has_alpha ? "+band+alpha" : "+band");
  return !color.has_alpha ? name : name + (is_gray ? "+alpha" : "A");
}

constexpr Color color_without_alpha(int channels) {
  return {channels, channels < 3 || channels > kMaxChannels ? Color::Model::gray : Color::Model::rgb};
}

/// The last of two or four channels is taken to be alpha.
constexpr Color color_with_channels(int channels) {
  return {channels, color_without_alpha(channels).model, channels == 2 || channels == 4};
}

struct PixelFormat {
  SampleType type = SampleType::u8;
  Color color = Color::gray;

  constexpr int channels() const { return color.channels; }
  constexpr bool has_extra_band() const { return color_channels() > color.model_channels(); }
  /// Two bands with alpha also count as many, because the picture kernels expect alpha in 2 or 4 channels.
  constexpr bool has_many_channels() const {
    return channels() > kMaxChannels || (has_alpha() && channels() == 3);
  }
  constexpr bool has_alpha() const { return color.has_alpha; }
  constexpr int color_channels() const { return channels() - (has_alpha() ? 1 : 0); }
  constexpr std::size_t pixel_bytes() const { return size_of(type) * static_cast<std::size_t>(channels()); }
  bool operator==(const PixelFormat&) const = default;
};

struct Shape {
  int width = 0;
  int height = 0;
  PixelFormat format;

  constexpr int row_samples() const { return width * format.channels(); }
  constexpr std::size_t row_bytes() const { return static_cast<std::size_t>(width) * format.pixel_bytes(); }
  constexpr std::size_t bytes() const { return row_bytes() * static_cast<std::size_t>(height); }
  constexpr std::int64_t pixels() const { return std::int64_t{width} * height; }
  constexpr Size size() const { return {width, height}; }
  constexpr Shape with(Size other) const { return {other.width, other.height, format}; }
  constexpr Shape with(PixelFormat other) const { return {width, height, other}; }
  bool operator==(const Shape&) const = default;
};

}  // namespace imgfilt
