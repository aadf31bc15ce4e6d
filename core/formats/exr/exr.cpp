#include "core/formats/codecs.h"

#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/formats/exr/library.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

/// The `type` of an attribute's record is the attribute's name, a NUL, and the attribute's type.
Content content_of_attribute(const Record& record) {
  const std::string_view name = record.type.c_str();
  const std::string_view type = std::string_view(record.type).substr(name.size() + 1);
  if (is_location_field(name)) return Content::place;
  if (type == "string" || type == "stringvector")
    return is_among(name, {"owner", "capDate"}) ? Content::technical : Content::prose;
  const bool is_numbers =
      is_among(type, {"box2i", "box2f", "chromaticities", "double", "envmap", "float", "int", "keycode",
                      "m33f", "m33d", "m44f", "m44d", "rational", "timecode", "v2i", "v2f", "v3i", "v3f"});
  return is_numbers ? Content::technical : Content::unknown;
}

/// OpenEXR allocates whatever size an attribute claims, so each attribute is checked and metered first.
/// Returns the file's header without the attributes that a rehearsal has no memory for.
std::string admit_attributes(std::string_view file, MetadataMeter& meter) {
  constexpr std::size_t kStartBytes = 8;
  constexpr std::size_t kLayoutBytes = 1024;  // bounds every layout attribute except "channels"
  std::string header(file.substr(0, kStartBytes));
  for (std::string_view rest = file.substr(header.size()); !rest.starts_with('\0');) {
    const std::size_t name_end = rest.find('\0');
    const std::size_t type_end =
        name_end == std::string_view::npos ? name_end : rest.find('\0', name_end + 1);
    if (type_end == std::string_view::npos) throw_truncated();
    const std::uint64_t size = type_end + 5 + load_little(rest, type_end + 1, 4);
    if (size > rest.size()) throw_truncated();
    if (meter.admit(size) || size <= kLayoutBytes || rest.substr(0, name_end) == "channels") {
      module_library<ExrLibrary>("exr").check_attribute(
          std::string(rest.substr(name_end + 1, type_end - name_end - 1)),
          rest.substr(type_end + 5, size - type_end - 5));
      header += rest.substr(0, size);
    }
    rest.remove_prefix(size);
  }
  return header + '\0';
}

}  // namespace

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request) {
  const auto admit = [&](std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel) {
    request.memory.admit(width, height);
    request.memory.take(width * height * bytes_a_pixel, "OpenEXR cannot be read in strips, and");
    return !request.memory.is_rehearsal();
  };
  Header header;
  const FileBytes file = admit_whole(request, 1, 1, 0);
  std::uint64_t end = file.view.size();
  const std::string attributes = admit_attributes(file.view, request.metadata);
  const bool is_rehearsal = request.memory.is_rehearsal();
  Raster raster =
      module_library<ExrLibrary>("exr").decode(is_rehearsal ? attributes : file.view, admit, header, end);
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
