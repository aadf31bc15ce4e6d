#include "core/formats/jpeg/segments.h"

#include <cctype>
#include <map>
#include <set>

#include "core/formats/bytes.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/xmp.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kApp1 = "\xe1";
constexpr std::string_view kApp2 = "\xe2";
constexpr std::string_view kApp13 = "\xed";
constexpr std::string_view kComment = "\xfe";
constexpr std::string_view kXmpPrefix = "http://ns.adobe.com/xap/1.0/\0"sv;
constexpr std::string_view kMoreXmpPrefix = "http://ns.adobe.com/xmp/extension/\0"sv;
constexpr std::string_view kIccPrefix = "ICC_PROFILE\0"sv;
constexpr std::string_view kPhotoshopPrefix = "Photoshop 3.0\0"sv;
constexpr std::string_view kMultiPicturePrefix = "MPF\0"sv;
constexpr std::string_view kGainMapPrefix = "urn:iso:std:iso:ts:21496:-1";
constexpr std::string_view kJpegStart = "\xff\xd8\xff";
constexpr std::size_t kSegmentBytes = 65533;
constexpr std::size_t kMoreXmpHeaderBytes =
    kMoreXmpPrefix.size() + 32 + 4 + 4;  // a digest, a size, an offset

bool is_segment(const Chunk& segment, std::string_view type, std::string_view prefix) {
  return segment.type == type && segment.data.starts_with(prefix);
}

/// Whether the segment describes how the input's pixels were coded, or is a thumbnail of them. The pictures
/// that MPF and gain-map segments list are reported when they are found after the image.
bool is_about_old_pixels(const Chunk& segment) {
  return is_segment(segment, "\xe0", "JFIF\0"sv) || is_segment(segment, "\xe0", "JFXX\0"sv) ||
         is_segment(segment, "\xe0", "AVI1") || is_segment(segment, "\xe8", "SPIFF\0"sv) ||
         is_segment(segment, "\xee", "Adobe") || is_segment(segment, kApp2, kMultiPicturePrefix) ||
         is_segment(segment, kApp2, kGainMapPrefix);
}

std::string segment_name(const Chunk& segment) {
  if (segment.type == kComment) return "comments";
  const std::string_view start = std::string_view(segment.data).substr(0, 16);
  const std::string_view maker(start.begin(), std::ranges::find_if_not(start, [](unsigned char letter) {
                                 return std::isalnum(letter) != 0;
                               }));
  return fmt::format("APP{} segment{}", unsigned_data(segment.type)[0] & 15,
                     maker.size() < 3 ? "" : fmt::format(" ({})", maker));
}

void adopt_other_segments(const std::vector<const Chunk*>& segments, Header& header) {
  // A picture or sensor data continues in further segments with the same marker, so all are judged together.
  constexpr std::size_t kMostSettingsBytes = 16 << 10;
  const auto is_thermal = [](const Chunk& segment) { return is_segment(segment, kApp1, "FLIR\0"sv); };
  std::map<std::string, std::size_t> bytes_of_marker;
  std::set<std::string> markers_with_picture;
  for (const Chunk* segment : segments) {
    bytes_of_marker[segment->type] += segment->data.size();
    if (!is_thermal(*segment) && segment->data.find(kJpegStart) != std::string::npos &&
        holds_picture(segment->data))
      markers_with_picture.insert(segment->type);
  }
  for (const Chunk* segment : segments) {
    Record record{Container::jpeg, segment->type, segment->data, segment_name(*segment)};
    if (is_thermal(*segment)) {
      record.name = "FLIR thermal data";
      record.severity = Severity::data;
    } else if (is_segment(*segment, "\xeb", "JP")) {
      // Content credentials sign the input's pixels, and JPEG XT's extension layer refines those pixels.
      const bool signs = segment->data.substr(0, 16).ends_with("jumb");
      header.losses.push_back(signs ? Loss{"its content credentials (APP11) no longer hold, and are left out"}
                                    : Loss{"its JPEG XT layer (APP11) is left out", Severity::data});
      continue;
    } else if (markers_with_picture.contains(segment->type)) {
      header.losses.push_back({fmt::format("its APP{} segments hold an unfiltered picture, and are left out",
                                           unsigned_data(segment->type)[0] & 15),
                               is_segment(*segment, kApp2, "FPXR") ? Severity::metadata : Severity::data});
      continue;
    } else if (segment->type == kComment && is_text(segment->data)) {
      record.content = Content::prose;
    } else if (segment->type != kComment && bytes_of_marker[segment->type] > kMostSettingsBytes) {
      record.severity = Severity::calibration;
    } else if (segment->data.find_first_not_of('\0') == std::string::npos) {
      continue;
    }
    header.metadata.records.push_back(std::move(record));
  }
}

/// The sizes of the further pictures, if the Multi-Picture index says that all of them are previews. Each
/// entry starts with a word whose third byte is the picture's class, and then its size.
std::vector<std::uint64_t> preview_sizes(const std::vector<Chunk>& segments) try {
  constexpr std::uint16_t kEntries = 0xb002;
  constexpr std::size_t kEntryBytes = 16;
  constexpr std::uint32_t kPreviewClass = 1;
  const auto index = std::ranges::find_if(
      segments, [](const Chunk& segment) { return is_segment(segment, kApp2, kMultiPicturePrefix); });
  if (index == segments.end()) return {};
  std::vector<std::uint64_t> sizes;
  const DirectoryReader reader(std::string_view(index->data).substr(kMultiPicturePrefix.size()));
  const Directory fields = reader.read(reader.first(), [](std::uint16_t tag) { return tag == kEntries; });
  for (std::size_t at = kEntryBytes; !fields.empty() && at < fields[0].value.size(); at += kEntryBytes) {
    const auto word = [&](std::size_t skip) {
      return load_number(fields[0].value, at + skip, 4, reader.is_big_endian());
    };
    if ((word(0) >> 16 & 0xff) != kPreviewClass) return {};
    sizes.push_back(word(4));
  }
  return sizes;
} catch (const RunError&) {
  return {};
}

void adopt_xmp_extension(Header& header) {
  std::vector<Record>& records = header.metadata.records;
  if (std::ranges::none_of(records, is_xmp_extension)) return;
  const XmpExtension extension(xmp_extension(header.metadata));
  for (Record& record : records) {
    if (is_xmp_extension(record) && extension.has_depths) {
      record.severity = Severity::data;
      record.depends = Depends::orientation;
    }
  }
  if (!extension.is_damaged && !extension.has_thumbnail && !extension.has_original) return;
  std::erase_if(records, is_xmp_extension);
  header.losses.push_back(
      {extension.is_damaged
           ? "its extended XMP is damaged, and is left out"
           : "its extended XMP holds the unfiltered original or another picture, and is left out",
       extension.has_depths || extension.has_original ? Severity::data : Severity::metadata});
}

}  // namespace

bool is_xmp_extension(const Record& record) {
  return record.container == Container::jpeg && record.data.starts_with(kMoreXmpPrefix);
}

std::string xmp_extension(const Metadata& metadata) {
  std::multimap<std::uint32_t, std::string_view> pieces;
  for (const Record& record : metadata.records) {
    if (is_xmp_extension(record) && record.data.size() >= kMoreXmpHeaderBytes)
      pieces.emplace(load_big(record.data, kMoreXmpHeaderBytes - 4, 4),
                     std::string_view(record.data).substr(kMoreXmpHeaderBytes));
  }
  std::string packet;
  for (const auto& piece : pieces) packet += piece.second;
  return packet;
}

void note_jpeg_trailer(const std::vector<Chunk>& segments, const InputFile& file, std::uint64_t image_end,
                       Header& header) {
  constexpr std::uint64_t kSearchedBytes = 1 << 20;
  for (const std::uint64_t size : preview_sizes(segments)) {
    const std::size_t start = file.read_up_to(image_end, kSearchedBytes).find(kJpegStart);
    if (start != std::string::npos) image_end += start + size;
  }
  const std::string trailer = file.read_up_to(image_end, kSearchedBytes);
  const auto holds = [&](std::string_view mark) { return trailer.find(mark) != std::string::npos; };
  const auto lose = [&](const char* text) { header.losses.push_back({text, Severity::data}); };
  // Samsung's phones end every photograph with a few notes, such as its time in UTC.
  constexpr std::size_t kMostNoteBytes = 2048;
  if (holds("ftypmp4") || holds("ftypiso") || holds("ftypqt "))
    return lose("the video of this motion photo is left out");
  if (holds("hdrgm:") || holds("HDRGainMap") || holds(kGainMapPrefix))
    return lose("its HDR gain map is left out");
  if (holds(kJpegStart)) return lose("only the first of its images is read");
  if (trailer.ends_with("SEFT") && trailer.size() <= kMostNoteBytes)
    return header.losses.push_back({"Samsung's notes after its image are left out"});
  note_trailer(file, image_end, header.losses);
}

void adopt_segments(const std::vector<Chunk>& segments, Header& header, MetadataMeter& meter) {
  Metadata& metadata = header.metadata;
  std::map<std::uint32_t, std::string_view> icc_parts;
  std::uint32_t icc_count = 0;
  std::string resources;
  std::vector<const Chunk*> others;
  for (const Chunk& segment : segments) {
    const std::string_view data = segment.data;
    const bool is_exif = is_segment(segment, kApp1, "Exif\0"sv);
    const bool is_xmp = is_segment(segment, kApp1, kXmpPrefix);
    if ((is_exif && !metadata.exif.empty()) || (is_xmp && !metadata.xmp.empty())) {
      header.losses.push_back({fmt::format("its second {} segment is left out", is_exif ? "EXIF" : "XMP")});
    } else if (is_exif) {
      adopt_exif(data.substr(std::min(kExifPrefix.size(), data.size())), header);
    } else if (is_xmp) {
      metadata.xmp = data.substr(kXmpPrefix.size());
    } else if (is_segment(segment, kApp1, kMoreXmpPrefix)) {
      metadata.records.push_back({Container::jpeg, segment.type, segment.data, "extended XMP"});
    } else if (is_segment(segment, kApp2, kIccPrefix) && data.size() >= kIccPrefix.size() + 2) {
      icc_parts[load_big(data, kIccPrefix.size(), 1)] = data.substr(kIccPrefix.size() + 2);
      icc_count = load_big(data, kIccPrefix.size() + 1, 1);
    } else if (is_segment(segment, kApp13, kPhotoshopPrefix)) {
      resources += data.substr(kPhotoshopPrefix.size());
    } else if (!is_about_old_pixels(segment)) {
      others.push_back(&segment);
    }
  }
  adopt_photoshop_resources(resources, header, meter);
  adopt_other_segments(others, header);
  adopt_xmp_extension(header);
  if (icc_parts.size() < icc_count)
    return header.losses.push_back({"its ICC profile is incomplete, and is left out", Severity::appearance});
  for (const auto& part : icc_parts) metadata.icc += part.second;
}

std::string metadata_segments(const Metadata& metadata, Losses& losses) {
  std::string bytes;
  const auto add = [&](std::string_view type, std::string_view prefix, std::string_view data) {
    bytes.append("\xff").append(type).append(big_bytes(2 + prefix.size() + data.size(), 2));
    bytes.append(prefix).append(data);
  };
  const auto fits = [&](std::string_view name, std::size_t size, std::size_t room) {
    if (size > room) losses.push_back({fmt::format("its {} is too large for JPEG, and is left out", name)});
    return size > 0 && size <= room;
  };
  if (fits("EXIF data", metadata.exif.size(), kSegmentBytes - kExifPrefix.size()))
    add(kApp1, kExifPrefix, metadata.exif);
  if (fits("XMP data", metadata.xmp.size(), kSegmentBytes - kXmpPrefix.size()))
    add(kApp1, kXmpPrefix, metadata.xmp);
  constexpr std::size_t kIccPartBytes = kSegmentBytes - kIccPrefix.size() - 2;
  if (fits("ICC profile", metadata.icc.size(), 255 * kIccPartBytes)) {
    const std::size_t parts = divide_up(metadata.icc.size(), kIccPartBytes);
    for (std::size_t part = 0; part < parts; ++part) {
      add(kApp2, std::string(kIccPrefix) + big_bytes(part + 1, 1) + big_bytes(parts, 1),
          std::string_view(metadata.icc).substr(part * kIccPartBytes, kIccPartBytes));
    }
  }
  const std::string resources = photoshop_resources(metadata);
  constexpr std::size_t kResourceBytes = kSegmentBytes - kPhotoshopPrefix.size();
  for (std::size_t at = 0; at < resources.size(); at += kResourceBytes)
    add(kApp13, kPhotoshopPrefix, std::string_view(resources).substr(at, kResourceBytes));
  for (const Record& record : metadata.records) {
    if (record.container == Container::jpeg) add(record.type, {}, record.data);
  }
  return bytes;
}

}  // namespace imgfilt
