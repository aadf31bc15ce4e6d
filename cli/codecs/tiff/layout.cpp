#include "cli/codecs/tiff/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cli/codecs/samples.h"
#include "core/error.h"

namespace imgfilt {
namespace {

[[noreturn]] void refuse(const std::string& kind) {
  throw RunError(fmt::format("a TIFF {} is not supported; convert it to grey, RGB or CMYK first", kind));
}

template <class Value>
Value load(const std::uint8_t* row, std::size_t index) {
  Value value;
  std::memcpy(&value, row + index * sizeof(Value), sizeof(Value));
  return value;
}

float from_half(std::uint16_t half) {
  const int exponent = half >> 10 & 31;
  const auto fraction = static_cast<float>(half & 1023);
  const float magnitude = exponent == 0    ? std::ldexp(fraction, -24)
                          : exponent != 31 ? std::ldexp(fraction + 1024, exponent - 25)
                          : fraction == 0  ? INFINITY
                                           : NAN;
  return half >> 15 != 0 ? -magnitude : magnitude;
}

}  // namespace

void throw_camera_raw() { throw RunError("camera raw is not supported; develop it to TIFF or PNG first"); }

TiffLayout::TiffLayout(const TiffHandle& tiff)
    : bits_(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      samples_(tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      planes_(tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples_ : 1),
      sample_format_(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT)) {
  if (sample_format_ == SAMPLEFORMAT_VOID) sample_format_ = SAMPLEFORMAT_UINT;
  const bool is_level = sample_format_ == SAMPLEFORMAT_UINT && bits_ >= 1 && bits_ <= 16;
  const bool is_number =
      sample_format_ <= SAMPLEFORMAT_IEEEFP &&
      (bits_ == 16 || bits_ == 32 || bits_ == 64 || (bits_ == 8 && sample_format_ == SAMPLEFORMAT_INT));
  if (!is_level && !is_number) refuse(fmt::format("with {}-bit samples of format {}", bits_, sample_format_));
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) refuse("that holds a volume");
  format_.type = !is_level ? SampleType::f32 : bits_ > 8 ? SampleType::u16 : SampleType::u8;
  choose_color(tiff);
}

void TiffLayout::choose_color(const TiffHandle& tiff) {
  const int photometric =
      tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, samples_ < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  int colors = 3;
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE: zero_is_white_ = true; [[fallthrough]];
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_PALETTE: colors = 1; break;
    case PHOTOMETRIC_RGB: break;
    case PHOTOMETRIC_SEPARATED:
      if (tiff.field<std::uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK)
        refuse("with inks other than CMYK");
      colors = 4;
      break;
    case PHOTOMETRIC_YCBCR:
      if (bits_ != 8 || samples_ != 3 || format_.type != SampleType::u8) refuse("in YCbCr other than 8-bit");
      raw_ycbcr_ = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG || planes_ > 1;
      break;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB: refuse("in Lab colour");
    case PHOTOMETRIC_CFA: throw_camera_raw();
    default: refuse(fmt::format("with photometric interpretation {}", photometric));
  }
  if (samples_ < colors || samples_ > std::min(colors + 1, kMaxChannels)) {
    refuse(fmt::format("with {} samples a pixel, {} of them colour,", samples_, colors));
  }
  const bool has_alpha = samples_ > colors;
  std::uint16_t extra_count = 0;
  const std::uint16_t* extras = nullptr;
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
  premultiplied_ = has_alpha && extra_count > 0 && extras[0] == EXTRASAMPLE_ASSOCALPHA;
  if (photometric == PHOTOMETRIC_PALETTE) {
    read_palette(tiff);
    colors = 3;
  }
  format_.color = colors == 4 ? Color::cmyk : color_with_channels(colors + (has_alpha ? 1 : 0));
  if (raw_ycbcr_) planes_ = 1;
}

void TiffLayout::read_palette(const TiffHandle& tiff) {
  const std::uint16_t* maps[3] = {};
  if (format_.type == SampleType::f32 ||
      TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, maps, maps + 1, maps + 2) == 0) {
    throw_damaged("it lacks its palette");
  }
  format_.type = SampleType::u8;
  const std::size_t entries = std::size_t{1} << bits_;
  // Some old writers put 8-bit values in the 16-bit entries.
  std::uint16_t greatest = 0;
  for (const std::uint16_t* map : maps) greatest = std::max(greatest, *std::max_element(map, map + entries));
  for (std::size_t index = 0; index < entries; ++index) {
    for (const std::uint16_t* map : maps) {
      palette_.push_back(
          static_cast<std::uint8_t>(greatest < 256 ? map[index] : rescale(map[index], 65535, 255)));
    }
  }
}

std::size_t TiffLayout::row_bytes(std::size_t width) const {
  return raw_ycbcr_ ? 4 * width : divide_up<std::size_t>(width * (samples_ / planes_) * bits_, 8);
}

bool TiffLayout::is_verbatim() const {
  const bool is_same_type = static_cast<std::size_t>(bits_) == 8 * size_of(format_.type) &&
                            (format_.type != SampleType::f32 || sample_format_ == SAMPLEFORMAT_IEEEFP);
  return is_same_type && planes_ == 1 && palette_.empty() && !raw_ycbcr_;
}

float TiffLayout::stored_value(const std::uint8_t* stored, std::size_t index) const {
  const auto as = [&]<class Value>(Value) { return static_cast<float>(load<Value>(stored, index)); };
  if (sample_format_ == SAMPLEFORMAT_IEEEFP) {
    return bits_ == 16 ? from_half(load<std::uint16_t>(stored, index)) : bits_ == 32 ? as(0.0F) : as(0.0);
  }
  if (sample_format_ == SAMPLEFORMAT_UINT) return bits_ == 32 ? as(std::uint32_t{}) : as(std::uint64_t{});
  if (bits_ <= 16) return bits_ == 8 ? as(std::int8_t{}) : as(std::int16_t{});
  return bits_ == 32 ? as(std::int32_t{}) : as(std::int64_t{});
}

void TiffLayout::unpack(const std::uint8_t* stored, int plane, std::size_t width, std::byte* pixels) const {
  if (is_verbatim()) {
    std::memcpy(pixels, stored, row_bytes(width));
    return;
  }
  const auto channels = static_cast<std::size_t>(format_.channels());
  if (channels == 1 && (bits_ == 1 || bits_ == 2 || bits_ == 4)) {
    return spread_samples(stored, bits_, width, 255 / ((1 << bits_) - 1),
                          reinterpret_cast<std::uint8_t*>(pixels));
  }
  const auto here = static_cast<std::size_t>(samples_ / planes_);
  const std::size_t stored_step = raw_ycbcr_ ? 4 : here;
  const auto level = [&](std::size_t index) -> std::uint32_t {
    if (bits_ == 8) return stored[index];
    return bits_ == 16 ? load<std::uint16_t>(stored, index) : packed_sample(stored, index, bits_);
  };
  with_file_sample_type(format_.type, [&]<class Sample>(Sample) {
    for (std::size_t i = 0; i < here; ++i) {
      const std::size_t channel = static_cast<std::size_t>(plane) + i;
      Sample* out = reinterpret_cast<Sample*>(pixels) + (palette_.empty() ? channel : 3 * channel);
      const auto each = [&](auto put) {
        for (std::size_t x = 0; x < width; ++x, out += channels) put(x * stored_step + i);
      };
      if constexpr (std::is_floating_point_v<Sample>) {
        each([&](std::size_t index) { *out = stored_value(stored, index); });
      } else if (!palette_.empty() && channel == 0) {
        each([&](std::size_t index) { std::copy_n(&palette_[3 * level(index)], 3, out); });
      } else if (bits_ == 8 * sizeof(Sample)) {
        each([&](std::size_t index) { *out = load<Sample>(stored, index); });
      } else {
        constexpr auto kFull = static_cast<std::uint32_t>(kWhite<Sample>);
        each([&](std::size_t index) {
          *out = static_cast<Sample>(rescale(level(index), (1U << bits_) - 1, kFull));
        });
      }
    }
  });
}

void TiffLayout::finish(std::byte* pixels, std::size_t width) const {
  if (zero_is_white_ && format_.channels() == 1 && is_integer(format_.type)) {
    auto* const bytes = reinterpret_cast<std::uint8_t*>(pixels);
    return invert_bytes(bytes, bytes, width * format_.pixel_bytes());
  }
  with_file_sample_type(format_.type, [&]<class Sample>(Sample) {
    auto* pixel = reinterpret_cast<Sample*>(pixels);
    if (premultiplied_) unpremultiply(pixel, static_cast<int>(width), format_.color_channels());
    for (std::size_t x = 0; zero_is_white_ && x < width; ++x, pixel += format_.channels()) {
      *pixel = static_cast<Sample>(static_cast<Sample>(kWhite<Sample>) - *pixel);
    }
  });
}

}  // namespace imgfilt
