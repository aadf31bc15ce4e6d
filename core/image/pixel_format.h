#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace imgfilt {

/// Files hold the first three. i32 and f64 carry exact sums between the steps of one filter.
enum class SampleType : std::uint8_t { u8, u16, f32, i32, f64 };

/// Samples are interleaved. Alpha is last and straight (not premultiplied); in CMYK 0 is no ink. The last
/// two have one more band that is not alpha, such as near infrared, and it is filtered like a colour.
enum class Color : std::uint8_t { gray, gray_alpha, rgb, rgba, cmyk, gray_band, rgb_band };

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

/// The same, where `type` is known to be one that files hold.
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

constexpr std::string_view name_of(Color color) {
  constexpr std::string_view kNames[] = {"grey", "grey+alpha", "RGB",     "RGBA",
                                         "CMYK", "grey+band",  "RGB+band"};
  return kNames[static_cast<int>(color)];
}

/// Four channels are taken for RGBA.
constexpr Color color_with_channels(int channels) { return static_cast<Color>(channels - 1); }

constexpr Color color_without_alpha(int channels) {
  return channels == 2 ? Color::gray_band : channels == 4 ? Color::rgb_band : color_with_channels(channels);
}

struct PixelFormat {
  SampleType type = SampleType::u8;
  Color color = Color::gray;

  constexpr int channels() const {
    return color <= Color::rgba ? static_cast<int>(color) + 1 : color == Color::gray_band ? 2 : 4;
  }
  constexpr bool has_extra_band() const { return color == Color::gray_band || color == Color::rgb_band; }
  constexpr bool has_alpha() const { return color == Color::gray_alpha || color == Color::rgba; }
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
  constexpr Shape with(PixelFormat other) const { return {width, height, other}; }
  bool operator==(const Shape&) const = default;
};

}  // namespace imgfilt
