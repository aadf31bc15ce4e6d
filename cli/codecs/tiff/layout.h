#pragma once

#include <cstdint>
#include <vector>

#include "cli/codecs/tiff/handle.h"
#include "core/image/pixel_format.h"

namespace imgfilt {

[[noreturn]] void throw_camera_raw();

/// How a page's samples are stored, and how they become pixels.
class TiffLayout {
 public:
  /// Throws if the page is of a kind that cannot be read rightly.
  explicit TiffLayout(const TiffHandle& tiff);

  PixelFormat format() const { return format_; }
  int bits() const { return bits_; }
  int planes() const { return planes_; }
  /// Subsampled colour that libtiff alone can decode, into 8-bit RGBA.
  bool is_raw_ycbcr() const { return raw_ycbcr_; }
  /// Of one plane.
  std::size_t row_bytes(std::size_t width) const;
  /// True if a stored row is a row of pixels as it is.
  bool is_verbatim() const;

  /// Puts one plane's samples, in this machine's byte order, in their places among `width` pixels.
  void unpack(const std::uint8_t* stored, int plane, std::size_t width, std::byte* pixels) const;
  /// Once all planes are in place: makes 0 black and alpha straight.
  void finish(std::byte* pixels, std::size_t width) const;

 private:
  void choose_color(const TiffHandle& tiff);
  void read_palette(const TiffHandle& tiff);
  float stored_value(const std::uint8_t* stored, std::size_t index) const;

  int bits_;
  int samples_;
  int planes_;
  int sample_format_;
  PixelFormat format_;
  bool raw_ycbcr_ = false;
  bool zero_is_white_ = false;
  bool premultiplied_ = false;
  std::vector<std::uint8_t> palette_;
};

}  // namespace imgfilt
