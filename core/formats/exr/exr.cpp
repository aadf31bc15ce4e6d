#include "core/formats/codecs.h"

#include "core/files/module.h"
#include "core/formats/exr/library.h"
#include "core/formats/whole_image.h"

namespace imgfilt {

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request) {
  const auto admit = [&](std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel) {
    request.memory.admit(width, height);
    request.memory.take(width * height * bytes_a_pixel, "OpenEXR cannot be read in strips, and");
  };
  Header header;
  std::uint64_t end = 0;
  Raster raster = module_library<ExrLibrary>("exr").decode(admit_whole(request, 1, 1, 0), admit, header, end);
  note_trailer(request.file, end, header.losses);
  return std::make_unique<RasterDecoder>(std::move(raster), std::move(header));
}

std::unique_ptr<Encoder> encode_exr(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, [](const EncodeRequest&, Header& header, Band image) {
    return module_library<ExrLibrary>("exr").encode(image, header);
  });
}

}  // namespace imgfilt
