#include "core/formats/tiff/layout.h"

#include "core/formats/samples.h"

namespace imgfilt {
namespace {

[[noreturn]] void refuse(const std::string& kind) {
  throw RunError("a TIFF {} is not supported; convert it to grey, RGB or CMYK first", kind);
}

template <class Value>
Value load(const std::uint8_t* row, std::size_t index) {
  Value value;
  std::memcpy(&value, row + index * sizeof(Value), sizeof(Value));
  return value;
}

/// libtiff decodes LogLuv to XYZ. OpenCV stores float RGB as LogLuv by default, assuming sRGB's primaries.
void xyz_to_rgb(float* pixel, std::size_t width) {
  constexpr float kToRgb[3][3] = {{3.240479F, -1.537150F, -0.498535F},
                                  {-0.969256F, 1.875991F, 0.041556F},
                                  {0.055648F, -0.204043F, 1.057311F}};
  for (std::size_t i = 0; i < width; ++i, pixel += 3) {
    const std::array xyz{pixel[0], pixel[1], pixel[2]};
    for (int c = 0; c < 3; ++c)
      pixel[c] = kToRgb[c][0] * xyz[0] + kToRgb[c][1] * xyz[1] + kToRgb[c][2] * xyz[2];
  }
}

}  // namespace

void throw_camera_raw() { throw RunError("camera raw is not supported; develop it to TIFF or PNG first"); }

TiffLayout::TiffLayout(const TiffHandle& tiff, AsStored as_stored)
    : as_stored_(as_stored),
      bits_(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      samples_(tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)),
      planes_(tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples_ : 1) {
  using enum WideNumbers::Kind;
  int sample_format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  // Lab's a and b are signed, so libvips calls the samples signed. Its L is unsigned like any other's.
  const bool is_signed_lab = sample_format == SAMPLEFORMAT_INT &&
                             tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_CIELAB;
  if (sample_format == SAMPLEFORMAT_VOID || is_signed_lab) sample_format = SAMPLEFORMAT_UINT;
  const bool is_level = sample_format == SAMPLEFORMAT_UINT && bits_ >= 1 && bits_ <= 16;
  const bool is_number =
      sample_format <= SAMPLEFORMAT_IEEEFP &&
      (bits_ == 16 || bits_ == 32 || bits_ == 64 || (bits_ == 8 && sample_format == SAMPLEFORMAT_INT));
  if (!is_level && !is_number) refuse(fmt::format("with {}-bit samples of format {}", bits_, sample_format));
  kind_ = sample_format == SAMPLEFORMAT_IEEEFP ? real
          : sample_format == SAMPLEFORMAT_INT  ? signed_whole
                                               : whole;
  if (tiff.field<std::uint32_t>(TIFFTAG_IMAGEDEPTH, 1) > 1) refuse("that holds a volume");
  format_.type = stored().read_as();
  choose_color(tiff);
  // Signed, wide and float samples have no white level to invert them by.
  inverts_ = photometric_ == PHOTOMETRIC_MINISWHITE && stored().has_levels();
  if (as_stored.bits && stored().exceeds_f32()) format_.type = stored().carrier();
}

void TiffLayout::keep_numbers() {
  // One bit with 0 for white is the ink of a scan, even if that is the scan of a map.
  if (bits_ == 1 && inverts_) return;
  keeps_numbers_ = true;
  inverts_ = false;
}

void TiffLayout::keep_numbers_under_palette() {
  if (palette_.empty() || samples_ != 1) return;
  lookup_table_ = std::exchange(colors_, {});
  palette_.clear();
  format_ = {stored().read_as(), Color::gray};
}

void TiffLayout::choose_color(const TiffHandle& tiff) {
  photometric_ =
      tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, samples_ < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  int colors = 3;
  switch (photometric_) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MASK:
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
      if ((bits_ != 8 && bits_ != 16) || format_.type == SampleType::f32)
        refuse(fmt::format("in Lab colour with {} samples", name_of(stored())));
      break;
    case PHOTOMETRIC_ITULAB: refuse("in the Lab colour of faxes");
    case PHOTOMETRIC_LOGL: colors = 1; [[fallthrough]];
    case PHOTOMETRIC_LOGLUV:
      if (format_.type != SampleType::f32 || samples_ != colors)
        refuse("in LogLuv without its own compression");
      break;
    case PHOTOMETRIC_CFA: throw_camera_raw();
    default: refuse(fmt::format("with photometric interpretation {}", photometric_));
  }
  if (samples_ > limits::kChannels)
    throw RunError("it has {} channels; the limit is {}", samples_, limits::kChannels);
  const int most = photometric_ == PHOTOMETRIC_PALETTE ? 2
                   : colors == 4 || is_lab()           ? kMaxChannels
                                                       : samples_;
  if (samples_ < colors || samples_ > most)
    refuse(fmt::format("with {} samples a pixel, {} of them colour,", samples_, colors));
  choose_extra_samples(tiff, colors);
  if (photometric_ == PHOTOMETRIC_PALETTE) read_palette(tiff);
  if (raw_ycbcr_) planes_ = 1;
}

void TiffLayout::choose_extra_samples(const TiffHandle& tiff, int colors) {
  const std::vector<std::uint64_t> kinds = tiff.stored_numbers(TIFFTAG_EXTRASAMPLES);
  const auto is_alpha = [](std::uint64_t kind) { return kind != EXTRASAMPLE_UNSPECIFIED; };
  // OpenCV writes RGBA without ExtraSamples, and libtiff also takes the fourth sample for alpha then.
  const bool has_alpha =
      samples_ > colors && (kinds.empty() ? samples_ == 4 && colors == 3 : is_alpha(kinds.back()));
  if (samples_ > colors && std::ranges::count_if(kinds, is_alpha) > (has_alpha ? 1 : 0))
    refuse("with alpha that is not its last channel");
  premultiplied_ = has_alpha && !kinds.empty() && kinds.back() == EXTRASAMPLE_ASSOCALPHA;
  // Three or four bands of no stated colour are taken for RGB, as viewers show them.
  const bool is_rgb = colors == 3 || (samples_ - (has_alpha ? 1 : 0) >= 3 && samples_ <= kMaxChannels);
  format_.color =
      colors == 4 ? Color::cmyk : Color{samples_, is_rgb ? Color::Model::rgb : Color::Model::gray, has_alpha};
}

void TiffLayout::read_palette(const TiffHandle& tiff) {
  const std::uint16_t* maps[3] = {};
  if (format_.type == SampleType::f32 ||
      TIFFGetField(tiff.get(), TIFFTAG_COLORMAP, maps, maps + 1, maps + 2) == 0) {
    throw_damaged("it lacks its palette");
  }
  const std::size_t entries = std::size_t{1} << bits_;
  // Some old writers put 8-bit values in the 16-bit entries.
  std::uint16_t greatest = 0;
  for (const std::uint16_t* map : maps) greatest = std::max(greatest, *std::max_element(map, map + entries));
  for (std::size_t index = 0; index < entries; ++index) {
    const auto level = [&](int c) {
      return static_cast<std::uint16_t>(maps[c][index] * (greatest < 256 ? 257 : 1));
    };
    colors_.push_back({level(0), level(1), level(2), 65535});
  }
  if (as_stored_.indices && samples_ == 1) return;
  for (const auto& color : colors_) {
    for (int c = 0; c < 3; ++c) palette_.push_back(static_cast<std::uint8_t>(rescale(color[c], 65535, 255)));
  }
  format_ = {SampleType::u8, samples_ == 1         ? Color::rgb
                             : format_.has_alpha() ? Color::rgba
                                                   : Color::rgb_band};
}

void TiffLayout::describe(Header& header) {
  const bool is_bands = samples_ >= 3 && photometric_ <= PHOTOMETRIC_MINISBLACK;
  header.storage.tiff_photometric = is_bands                     ? PHOTOMETRIC_MINISBLACK
                                    : is_lab() && as_stored_.lab ? photometric_
                                                                 : 0;
  header.storage.tiff_planar = planes_ > 1;
  header.storage.tiff_zero_is_white = inverts_;
  header.meaning.zero_is_white = photometric_ == PHOTOMETRIC_MINISWHITE && !inverts_;
  header.storage.lookup_table = lookup_table_;
  if (colors_.empty() && stored() != StoredType::of(stored().read_as())) header.stored = stored();
  header.meaning.is_premultiplied = premultiplied_ && !stored().has_levels();
  if (is_lab() && !as_stored_.lab)
    header.losses.push_back({"its Lab colour becomes sRGB, which holds fewer colours", Severity::data});
  if (palette_.empty()) {
    header.palette = colors_;
  } else {
    header.storage.had_palette = true;
    header.storage.change_of_numbers = kPaletteBecomesColors;
    if (std::exchange(header.nodata, {}))
      header.losses.push_back({kPaletteBecomesColors, Severity::data, Hint::keep_indices});
  }
  const bool is_scaled = stored().is_packed() && colors_.empty() && !keeps_depth();
  if (keeps_depth()) header.state_white(stored().greatest());
  if (is_scaled && bits_ > 1)
    header.storage.change_of_numbers = fmt::format("its {}-bit values are scaled to full range", bits_);
  if (header.nodata && is_scaled)
    header.nodata = std::round(*header.nodata / stored().greatest() * white_of(format_.type));
  if (header.nodata && inverts_) header.nodata = white_of(format_.type) - *header.nodata;
  nodata_ = header.nodata;
}

bool TiffLayout::may_alter_values() const {
  return stored().has_levels() ? premultiplied_ : format_.type == SampleType::f32 && stored().exceeds_f32();
}

std::optional<Loss> TiffLayout::altered_values() const {
  if (altered_ == 0) return std::nullopt;
  if (stored().has_levels())
    return Loss{"colour that is brighter than its premultiplied alpha is clipped", Severity::data};
  return rounding_to_floats(stored(), altered_);
}

std::size_t TiffLayout::row_bytes(std::size_t width) const {
  return raw_ycbcr_ ? 4 * width : divide_up<std::size_t>(width * (samples_ / planes_) * bits_, 8);
}

bool TiffLayout::is_verbatim() const {
  const bool is_same_type =
      stored() == StoredType::of(format_.type) || StoredType::of(format_.type).exceeds_f32();
  return is_same_type && planes_ == 1 && palette_.empty() && !raw_ycbcr_;
}

void TiffLayout::unpack_numbers(const std::uint8_t* stored, int plane, std::size_t width,
                                std::byte* pixels) const {
  const StoredType type = this->stored();
  const std::size_t count = width * (samples_ / planes_);
  if (format_.type == SampleType::f32) {
    const std::uint64_t rounded =
        load_numbers({type, stored, count}, nodata_, reinterpret_cast<float*>(pixels) + plane, planes_);
    if (rounded > 0) altered_ += rounded;
    return;
  }
  for (std::size_t x = 0; x < count; ++x)
    std::memcpy(pixels + (x * planes_ + plane) * type.bytes(), stored + x * type.bytes(), type.bytes());
}

void TiffLayout::unpack(const std::uint8_t* stored, int plane, std::size_t width, std::byte* pixels) const {
  if (is_verbatim()) {
    std::memcpy(pixels, stored, row_bytes(width));
    return;
  }
  if (!this->stored().has_levels()) return unpack_numbers(stored, plane, width, pixels);
  const auto channels = static_cast<std::size_t>(format_.channels());
  if (channels == 1 && (bits_ == 1 || bits_ == 2 || bits_ == 4)) {
    return spread_samples(stored, bits_, width,
                          colors_.empty() && !keeps_depth() ? 255 / ((1 << bits_) - 1) : 1,
                          reinterpret_cast<std::uint8_t*>(pixels));
  }
  const auto here = static_cast<std::size_t>(samples_ / planes_);
  const std::size_t stored_step = raw_ycbcr_ ? 4 : here;
  const auto level = [&](std::size_t index) -> std::uint32_t {
    if (bits_ == 8) return stored[index];
    return bits_ == 16 ? load<std::uint16_t>(stored, index) : packed_sample(stored, index, bits_);
  };
  const auto unpack_levels = [&]<class Sample>(Sample) {
    for (std::size_t i = 0; i < here; ++i) {
      const std::size_t channel = static_cast<std::size_t>(plane) + i;
      Sample* out = reinterpret_cast<Sample*>(pixels) + (palette_.empty() ? channel : 3 * channel);
      const auto each = [&](auto put) {
        for (std::size_t x = 0; x < width; ++x, out += channels) put(x * stored_step + i);
      };
      if (!palette_.empty() && channel == 0) {
        each([&](std::size_t index) { std::copy_n(&palette_[3 * level(index)], 3, out); });
      } else if (keeps_depth() || (!colors_.empty() && channel == 0)) {
        each([&](std::size_t index) { *out = static_cast<Sample>(level(index)); });
      } else if (bits_ == 8 * sizeof(Sample)) {
        each([&](std::size_t index) { *out = load<Sample>(stored, index); });
      } else {
        constexpr auto kFull = static_cast<std::uint32_t>(kWhite<Sample>);
        each([&](std::size_t index) {
          *out = static_cast<Sample>(rescale(level(index), (1U << bits_) - 1, kFull));
        });
      }
    }
  };
  format_.type == SampleType::u8 ? unpack_levels(std::uint8_t{}) : unpack_levels(std::uint16_t{});
}

void TiffLayout::finish(std::byte* pixels, std::size_t width) const {
  if (photometric_ == PHOTOMETRIC_LOGLUV) xyz_to_rgb(reinterpret_cast<float*>(pixels), width);
  if (photometric_ == PHOTOMETRIC_CIELAB) flip_lab_signs(pixels, width, format_);
  if (is_lab() && !as_stored_.lab)
    lab_to_srgb(pixels, width, format_,
                photometric_ == PHOTOMETRIC_ICCLAB && bits_ == 16 ? 65280.0 / 65535 : 1);
  if (inverts_ && format_.channels() == 1) {
    auto* const bytes = reinterpret_cast<std::uint8_t*>(pixels);
    return invert_bytes(bytes, bytes, width * format_.pixel_bytes());
  }
  with_file_sample_type(format_.type, [&]<class Sample>(Sample) {
    auto* pixel = reinterpret_cast<Sample*>(pixels);
    if constexpr (std::is_integral_v<Sample>) {
      if (premultiplied_ && !unpremultiply(pixel, static_cast<int>(width), format_.color_channels()))
        ++altered_;
    }
    for (std::size_t x = 0; inverts_ && x < width; ++x, pixel += format_.channels())
      *pixel = static_cast<Sample>(static_cast<Sample>(kWhite<Sample>) - *pixel);
  });
}

}  // namespace imgfilt
