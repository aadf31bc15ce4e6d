#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "core/formats/codec.h"
#include "core/formats/tiff/handle.h"

namespace imgfilt {

[[noreturn]] void throw_camera_raw();

/// How a page's samples are stored, and how they become pixels.
class TiffLayout {
 public:
  /// Throws if the page's sample format or colour model is not supported.
  TiffLayout(const TiffHandle& tiff, AsStored as_stored);

  PixelFormat format() const { return format_; }
  StoredType stored() const { return {kind_, bits_}; }
  /// Leaves the numbers of measured data as they are stored, whatever their depth and whichever is white.
  void keep_numbers();
  /// Leaves a microscope's numbers as they are stored, although a palette shows them in colour.
  void keep_numbers_under_palette();
  /// Numbers of 9 to 15 bits may be counts, so they are not scaled to the full range, unless alpha or
  /// inversion shows them to be a picture.
  bool keeps_depth() const {
    return stored().is_packed() && (bits_ > 8 || keeps_numbers_) && !format_.has_alpha() && !inverts_ &&
           palette_.empty() && colors_.empty();
  }
  int planes() const { return planes_; }
  /// Whether the page is YCbCr that only libtiff's RGBA interface can decode, into 8-bit RGBA.
  bool is_raw_ycbcr() const { return raw_ycbcr_; }
  /// The size of a stored row of one plane.
  std::size_t row_bytes(std::size_t width) const;
  /// Whether a stored row is already a row of pixels, and needs no unpacking.
  bool is_verbatim() const;

  /// Completes a header that already has the page's fields, and converts its nodata to the pixels' scale.
  void describe(Header& header);
  /// Whether `unpack` and `finish` can round or clip this page's samples, and the loss if they have done so.
  bool may_alter_values() const;
  std::optional<Loss> altered_values() const;

  /// Copies one plane's samples, which are in native byte order, into their channels of `width` pixels.
  void unpack(const std::uint8_t* stored, int plane, std::size_t width, std::byte* pixels) const;
  /// After all planes are unpacked, this makes 0 black, unpremultiplies integers, and converts Lab if asked.
  void finish(std::byte* pixels, std::size_t width) const;

 private:
  bool is_lab() const { return photometric_ == PHOTOMETRIC_CIELAB || photometric_ == PHOTOMETRIC_ICCLAB; }
  void choose_color(const TiffHandle& tiff);
  void choose_extra_samples(const TiffHandle& tiff, int colors);
  void read_palette(const TiffHandle& tiff);
  void unpack_numbers(const std::uint8_t* stored, int plane, std::size_t width, std::byte* pixels) const;

  AsStored as_stored_;
  int photometric_ = 0;
  int bits_;
  int samples_;
  int planes_;
  StoredType::Kind kind_;
  PixelFormat format_;
  bool raw_ycbcr_ = false;
  bool inverts_ = false;  // so that 0 is black
  bool keeps_numbers_ = false;
  bool premultiplied_ = false;
  Palette lookup_table_;
  Palette colors_;
  std::vector<std::uint8_t> palette_;  // `colors_` as 8-bit RGB, if indices are converted to colours
  std::optional<double> nodata_;
  mutable std::atomic<std::uint64_t> altered_ = 0;
};

/// Converts Lab's a and b between signed values, which most files store, and values offset by half their
/// range. The offset form is used in memory, so that filters can average it.
void flip_lab_signs(std::byte* pixels, std::size_t width, PixelFormat format);

/// `lightest` is the fraction of white at which L is 100. Colours outside sRGB are clipped.
void lab_to_srgb(std::byte* pixels, std::size_t width, PixelFormat format, double lightest);

}  // namespace imgfilt
