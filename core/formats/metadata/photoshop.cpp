#include "core/formats/metadata/metadata.h"

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// The numbers are those of Adobe's "Photoshop File Formats Specification".
std::optional<Record> describe_resource(std::uint32_t number) {
  const auto named = [](const char* name, Content content, Severity severity = Severity::metadata,
                        Depends depends = Depends::nothing) {
    return Record{Container::photoshop, kPhotoshopResource, {}, name, severity, depends, content};
  };
  using enum Content;
  if (number == 1025 || (number >= 2000 && number <= 2999))
    return named("Photoshop paths", technical, Severity::metadata, Depends::orientation);
  switch (number) {
    case 1033:
    case 1036:  // thumbnails
    case 1039:
    case 1058:
    case 1059:
    case 1060: return std::nullopt;  // second copies of the ICC profile, EXIF and XMP
    case kIptcResource: return named("IPTC captions", iptc);
    case 1061: return named("IPTC digest", technical, Severity::harmless);
    case 1005: return named("Photoshop resolution", technical, Severity::harmless, Depends::orientation);
    case 1032:
    case 1050:
      return named("Photoshop guides and slices", technical, Severity::metadata, Depends::orientation);
    case 1008:
    case 1086: return named("Photoshop settings", prose);  // a caption, and the path of a file
    default:
      // Most resources that the specification does not list belong to plug-ins.
      const bool is_specified = (number >= 1000 && number <= 1088) || number == 3000 || number == 10000;
      return is_specified ? named("Photoshop settings", technical) : named("Photoshop plug-in data", unknown);
  }
}

/// A resource has a four-letter signature, a number, a name and content. The name and the content each follow
/// their length, and are padded to an even size.
std::size_t content_offset(std::string_view resource) {
  return 6 + round_up<std::size_t>(1 + load_big(resource, 6, 1), 2) + 4;
}

}  // namespace

void adopt_photoshop_resources(std::string_view resources, Header& header, MetadataMeter& meter,
                               Container container) {
  while (resources.size() >= 12 && resources[0] != 0) {
    const std::size_t start = content_offset(resources);
    if (start > resources.size()) break;
    const std::size_t size = start + round_up<std::size_t>(load_big(resources, start - 4, 4), 2);
    if (size > resources.size() + 1) break;
    // Other programs use other signatures, and number their resources in their own way.
    if (std::optional<Record> record =
            describe_resource(resources.starts_with("8BIM") ? load_big(resources, 4, 2) : 0)) {
      if (!meter.admit(0)) return;
      record->container = container;
      record->data = resources.substr(0, size);
      record->data.resize(size);
      header.metadata.records.push_back(std::move(*record));
    }
    resources.remove_prefix(std::min(size, resources.size()));
  }
  if (resources.find_first_not_of('\0') != std::string_view::npos)
    header.losses.push_back({"some of its Photoshop resources are damaged, and are left out"});
}

std::string photoshop_resources(const Metadata& metadata) {
  std::string bytes;
  for (const Record& record : metadata.records) {
    if (record.type == kPhotoshopResource) bytes += record.data;
  }
  return bytes;
}

std::string make_photoshop_resource(std::uint32_t number, std::string_view content) {
  std::string resource = "8BIM" + big_bytes(number, 2) + big_bytes(0, 2) + big_bytes(content.size(), 4);
  return resource.append(content).append(content.size() % 2, 0);
}

std::string_view photoshop_resource_content(std::string_view resource) {
  const std::size_t start = content_offset(resource);
  return resource.substr(start, load_big(resource, start - 4, 4));
}

}  // namespace imgfilt
