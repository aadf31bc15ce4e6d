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

constexpr std::size_t kExrStartBytes = 8;

/// Calls `visit` with the name, the type, the offset and the size of each attribute of each part, and with an
/// empty name at the end of each part's header. Returns the number of parts.
template <class Visit>
std::size_t visit_attributes(const InputFile& file, const Visit& visit) {
  constexpr std::uint32_t kHasParts = 0x1000;
  constexpr std::size_t kMostHeadBytes = 2 * 256 + 4;
  const bool has_parts = (load_little(file.read(0, kExrStartBytes), 4, 4) & kHasParts) != 0;
  std::size_t parts = 0;
  for (std::uint64_t offset = kExrStartBytes;;) {
    const std::string head = file.read_up_to(offset, kMostHeadBytes);
    if (head.starts_with('\0')) {
      visit("", "", offset++, 1);
      ++parts;
      if (!has_parts || file.read(offset, 1)[0] == 0) return parts;
      continue;
    }
    const std::size_t name_end = head.find('\0');
    const std::size_t type_end = name_end == std::string::npos ? name_end : head.find('\0', name_end + 1);
    if (type_end == std::string::npos) throw_truncated();
    const std::uint64_t size = type_end + 5 + load_little(head, type_end + 1, 4);
    if (size > file.size() - offset) throw_truncated();
    visit(head.c_str(), head.c_str() + name_end + 1, offset, size);
    offset += size;
  }
}

/// OpenEXR allocates whatever size an attribute claims, so each attribute is checked and metered first.
/// Returns the file's headers without the attributes that a rehearsal has no memory for.
std::string admit_attributes(const DecodeRequest& request, std::string_view file) {
  constexpr std::size_t kLayoutBytes = 1024;  // bounds every layout attribute except "channels"
  std::string headers(file.substr(0, kExrStartBytes));
  visit_attributes(request.file, [&](std::string_view name, const std::string& type, std::uint64_t offset,
                                     std::uint64_t size) {
    const std::string_view bytes = file.substr(offset, size);
    if (!name.empty()) {
      if (!request.metadata.admit(size) && size > kLayoutBytes && name != "channels") return;
      module_library<ExrLibrary>("exr").check_attribute(type, bytes.substr(name.size() + type.size() + 6));
    }
    headers += bytes;
  });
  return headers;
}

}  // namespace

PageList list_exr_parts(const InputFile& file, Losses& /*losses*/) {
  return {0, visit_attributes(file, [](auto&&...) {})};
}

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request) {
  const auto admit = [&](std::uint64_t width, std::uint64_t height, std::uint64_t bytes_a_pixel) {
    request.memory.admit(width, height);
    request.memory.take(width * height * bytes_a_pixel, "OpenEXR cannot be read in strips, and");
    return !request.memory.is_rehearsal();
  };
  Header header;
  const FileBytes file = admit_whole(request, 1, 1, 0);
  std::uint64_t end = file.view.size();
  const std::string attributes = admit_attributes(request, file.view);
  const bool is_rehearsal = request.memory.is_rehearsal();
  Raster raster = module_library<ExrLibrary>("exr").decode(
      is_rehearsal ? attributes : file.view, static_cast<int>(request.page), admit, header, end);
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
