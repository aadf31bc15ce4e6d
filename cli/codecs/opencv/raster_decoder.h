#pragma once

#include "cli/codecs/codec.h"
#include "cli/codecs/opencv/library.h"

namespace imgfilt {

/// Gives out the rows of an image that was decoded whole.
class RasterDecoder final : public Decoder {
 public:
  RasterDecoder(Raster raster, Header header) : raster_(std::move(raster)) {
    header_ = std::move(header);
    header_.shape = raster_.band.shape;
  }

  void read(Band band) override { copy_rows(raster_.band, band); }

 private:
  Raster raster_;
};

/// The file's bytes, once the limits allow them and an image of this size.
inline std::string admit_whole(const DecodeRequest& request, std::uint64_t width, std::uint64_t height,
                               std::uint64_t bytes_a_pixel) {
  request.allowance.admit(width, height);
  request.allowance.take(request.file.size() + width * height * bytes_a_pixel,
                         "this format cannot be read in strips, and");
  return request.file.read(0, request.file.size());
}

}  // namespace imgfilt
