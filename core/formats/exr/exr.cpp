#include "core/formats/codecs.h"

#include "core/files/module.h"
#include "core/formats/exr/library.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/whole_image.h"
#include "core/spelling.h"

namespace imgfilt {
namespace {

/// An attribute's record has its name and its type, with a 0 between them.
Content content_of_attribute(const Record& record) {
  const std::string_view name = record.type.c_str();
  const std::string_view type = std::string_view(record.type).substr(name.size() + 1);
  if (names_place(name)) return Content::place;
  if (type == "string" || type == "stringvector")
    return is_among(name, {"owner", "capDate"}) ? Content::technical : Content::prose;
  const bool is_numbers =
      is_among(type, {"box2i", "box2f", "chromaticities", "double", "envmap", "float", "int", "keycode",
                      "m33f", "m33d", "m44f", "m44d", "rational", "timecode", "v2i", "v2f", "v3i", "v3f"});
  return is_numbers ? Content::technical : Content::unknown;
}

}  // namespace

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request) {
  const auto admit = [&](std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel) {
    request.memory.admit(width, height);
    request.memory.take(width * height * bytes_a_pixel, "OpenEXR cannot be read in strips, and");
  };
  Header header;
  std::uint64_t end = 0;
  Raster raster = module_library<ExrLibrary>("exr").decode(admit_whole(request, 1, 1, 0), admit, header, end);
  for (Record& record : header.metadata.records) record.content = content_of_attribute(record);
  note_trailer(request.file, end, header.losses);
  return std::make_unique<RasterDecoder>(std::move(raster), std::move(header));
}

std::unique_ptr<Encoder> encode_exr(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, [](const EncodeRequest&, Header& header, Band image) {
    return module_library<ExrLibrary>("exr").encode(image, header);
  });
}

}  // namespace imgfilt
