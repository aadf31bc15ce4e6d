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
  /// Throws if the page is of a kind that cannot be read rightly.
  TiffLayout(const TiffHandle& tiff, AsStored as_stored, bool is_for_viewing);

  PixelFormat format() const { return format_; }
  StoredType stored() const;
  int planes() const { return planes_; }
  /// Subsampled colour that libtiff alone can decode, into 8-bit RGBA.
  bool is_raw_ycbcr() const { return raw_ycbcr_; }
  /// Of one plane.
  std::size_t row_bytes(std::size_t width) const;
  /// True if a stored row is a row of pixels as it is.
  bool is_verbatim() const;

  /// Adds what it knows to a header that has the page's fields already, and brings its nodata to the pixels'
  /// scale.
  void describe(Header& header);
  /// Whether `unpack` and `finish` can lose values of this kind, and whether they have lost any.
  bool may_alter_values() const;
  std::optional<Loss> altered_values() const;

  /// Puts one plane's samples, in this machine's byte order, in their places among `width` pixels.
  void unpack(const std::uint8_t* stored, int plane, std::size_t width, std::byte* pixels) const;
  /// Once all planes are in place: makes 0 black, the alpha of integers straight, and Lab what was asked for.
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
  int sample_format_;
  PixelFormat format_;
  bool raw_ycbcr_ = false;
  bool inverts_ = false;  // so that 0 is black
  bool premultiplied_ = false;
  Palette colors_;
  std::vector<std::uint8_t> palette_;  // the same as RGB, if indices are to become that
  std::optional<double> nodata_;
  mutable std::atomic<std::uint64_t> altered_ = 0;
};

// In memory, a and b count up from the middle of their range, so that filters can average them.
/// From signed a and b, as most files have them, or back.
void flip_lab_signs(std::byte* pixels, std::size_t width, PixelFormat format);

/// `lightest` is the fraction of white at which L is 100. Colours outside sRGB are clipped.
void lab_to_srgb(std::byte* pixels, std::size_t width, PixelFormat format, double lightest);

}  // namespace imgfilt
