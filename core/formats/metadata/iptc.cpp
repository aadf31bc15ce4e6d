#include "core/formats/metadata/metadata.h"

#include <tiff.h>

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// Record 1 is the envelope, and record 2 describes the picture.
Content content_of_dataset(std::uint32_t record, std::uint32_t number) {
  const auto is = [&](std::initializer_list<std::uint32_t> all) {
    return std::ranges::count(all, number) > 0;
  };
  if (record != 2) return record == 1 ? Content::technical : Content::unknown;
  // These datasets hold the locations shown, the city, sublocation, state and country, and the contact.
  if (is({26, 27, 90, 92, 95, 100, 101, 118})) return Content::place;
  // These datasets hold the version, dates, the program, the credit and the copyright.
  if (is({0, 10, 30, 35, 37, 38, 55, 60, 62, 63, 65, 70, 80, 85, 110, 115, 116, 122}))
    return Content::technical;
  return number < 125 || is({130, 131, 135}) ? Content::prose : Content::unknown;
}

std::string filter_datasets(std::string_view all,
                            const std::function<bool(Content, std::string_view)>& keeps) {
  constexpr std::size_t kHeadBytes = 5;        // a marker, the record, the dataset, and the size
  constexpr std::uint32_t kLongSize = 0x8000;  // if set, the other bits give the length of the size
  std::string kept;
  while (all.size() >= kHeadBytes && all[0] == '\x1c') {
    const std::uint32_t stated = load_big(all, 3, 2);
    const std::size_t head = kHeadBytes + (stated >= kLongSize ? stated - kLongSize : 0);
    if (head > std::min(all.size(), kHeadBytes + 4)) break;
    const std::size_t size = stated >= kLongSize ? load_big(all, kHeadBytes, head - kHeadBytes) : stated;
    if (size > all.size() - head) break;
    if (keeps(content_of_dataset(load_big(all, 1, 1), load_big(all, 2, 1)), all.substr(head, size)))
      kept += all.substr(0, head + size);
    all.remove_prefix(head + size);
  }
  return kept;
}

std::string datasets_in(const Record& record) {
  return record.type == kPhotoshopResource ? std::string(photoshop_resource_content(record.data))
                                           : first_directory(record.data, any_tag).at(0).value;
}

}  // namespace

Record iptc_record(std::string_view datasets, Container container) {
  return {container,       kPhotoshopResource, make_photoshop_resource(kIptcResource, datasets),
          "IPTC captions", Severity::metadata, Depends::nothing,
          Content::iptc};
}

void move_iptc(Metadata& metadata, Container container) {
  std::optional<std::string> first;
  std::erase_if(metadata.records, [&](const Record& record) {
    if (record.content != Content::iptc) return false;
    // A TIFF field is padded to a multiple of four bytes.
    const std::string datasets =
        filter_datasets(datasets_in(record), [](Content, std::string_view) { return true; });
    if (!first && !datasets.empty()) first = datasets;
    return first == datasets;
  });
  if (first) metadata.records.push_back(iptc_record(*first, container));
}

void filter_iptc(Metadata& metadata, const std::function<bool(Content, std::string_view)>& keeps) {
  for (Record& record : metadata.records) {
    if (record.content != Content::iptc) continue;
    const std::string all = datasets_in(record);
    const std::string kept = filter_datasets(all, keeps);
    if (all.starts_with(kept) && all.find_first_not_of('\0', kept.size()) == all.npos) continue;
    record.data = kept.empty() ? ""
                  : record.type == kPhotoshopResource
                      ? make_photoshop_resource(kIptcResource, kept)
                      : serialize({Field::of_bytes(TIFFTAG_RICHTIFFIPTC, FieldType::undefined, kept)});
  }
  std::erase_if(metadata.records,
                [](const Record& record) { return record.content == Content::iptc && record.data.empty(); });
}

}  // namespace imgfilt
