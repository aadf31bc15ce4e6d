#include "cli/codecs/exr/exr.h"

#include "cli/codecs/exr/library.h"
#include "cli/codecs/whole_image.h"
#include "cli/system/module.h"

namespace imgfilt {
namespace {

const ExrLibrary& exr_library() {
  static const ExrLibrary& library =
      **static_cast<const ExrLibrary**>(load_module("exr", "imgfilt_exr_library"));
  return library;
}

}  // namespace

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request) {
  const auto admit = [&](std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel) {
    request.allowance.admit(width, height);
    request.allowance.take(width * height * bytes_a_pixel, "OpenEXR cannot be read in strips, and");
  };
  Header header;
  std::uint64_t end = 0;
  Raster raster = exr_library().decode(admit_whole(request, 1, 1, 0), admit, header, end);
  note_trailer(request.file, end, header.losses);
  return std::make_unique<RasterDecoder>(std::move(raster), std::move(header));
}

std::unique_ptr<Encoder> encode_exr(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, [](const EncodeRequest&, Header& header, Band image) {
    return exr_library().encode(image, header);
  });
}

}  // namespace imgfilt
