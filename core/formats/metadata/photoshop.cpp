#include "core/formats/metadata/metadata.h"

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// The numbers are those of Adobe's "Photoshop File Formats Specification".
std::optional<Record> describe_resource(std::uint32_t number) {
  const auto named = [](const char* name, Severity severity = Severity::metadata,
                        Depends depends = Depends::nothing) {
    return Record{Container::photoshop, {}, {}, name, severity, depends};
  };
  if (number == 1025 || (number >= 2000 && number <= 2999))
    return named("Photoshop paths", Severity::metadata, Depends::orientation);
  switch (number) {
    case 1033:
    case 1036:  // thumbnails
    case 1039:
    case 1058:
    case 1059:
    case 1060: return std::nullopt;  // second copies of the ICC profile, EXIF and XMP
    case 1028: return named("IPTC captions");
    case 1061: return named("IPTC digest", Severity::harmless);
    case 1005: return named("Photoshop resolution", Severity::harmless, Depends::orientation);
    case 1032:
    case 1050: return named("Photoshop guides and slices", Severity::metadata, Depends::orientation);
    default: return named("Photoshop settings");
  }
}

}  // namespace

void adopt_photoshop_resources(std::string_view resources, Header& header) {
  // Each has a signature of four letters, a number, a counted name and counted data, the last two padded to
  // even.
  while (resources.size() >= 12 && resources[0] != 0) {
    const std::size_t length_at = 6 + round_up<std::size_t>(1 + load_big(resources, 6, 1), 2);
    if (length_at + 4 > resources.size()) break;
    const std::size_t size = length_at + 4 + round_up<std::size_t>(load_big(resources, length_at, 4), 2);
    if (size > resources.size() + 1) break;
    if (std::optional<Record> record = describe_resource(load_big(resources, 4, 2))) {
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
    if (record.container == Container::photoshop) bytes += record.data;
  }
  return bytes;
}

}  // namespace imgfilt
