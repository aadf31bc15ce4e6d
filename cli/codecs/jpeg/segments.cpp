#include "cli/codecs/jpeg/segments.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/codecs/bytes.h"
#include "cli/codecs/metadata/metadata.h"
#include "core/error.h"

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
constexpr std::string_view kPicturesPrefix = "MPF\0"sv;
constexpr std::string_view kVideoWarning = "the video of this motion photo is left out";
constexpr std::size_t kSegmentBytes = 65533;

/// Of Photoshop's resources only the IPTC captions are kept: others hold a thumbnail or the old geometry.
std::string captions_in(std::string_view resources) {
  constexpr std::uint32_t kIptc = 0x0404;
  while (resources.size() >= 12 && resources.starts_with("8BIM")) {
    const std::size_t length_at = 6 + round_up<std::size_t>(1 + load_big(resources, 6, 1), 2);
    if (length_at + 4 > resources.size()) break;
    const std::size_t size = length_at + 4 + round_up<std::size_t>(load_big(resources, length_at, 4), 2);
    if (size > resources.size() + 1) break;
    if (load_big(resources, 4, 2) == kIptc) return std::string(resources.substr(0, size));
    resources.remove_prefix(std::min(size, resources.size()));
  }
  return {};
}

/// Phones put these after the end of the image, and say so in its XMP.
void warn_of_appendages(Header& header) {
  const auto mentions = [&](std::string_view text) {
    return header.metadata.xmp.find(text) != std::string::npos;
  };
  if (mentions("MotionPhoto=\"1\"") || mentions("MicroVideo=\"1\"")) {
    header.warnings.emplace_back(kVideoWarning);
  }
  if (mentions("hdrgm:Version")) header.warnings.emplace_back("its HDR gain map is left out");
}

/// In the index of the Multi-Picture Format, each entry starts with a word whose third byte is the picture's
/// class.
bool lists_only_previews(std::string_view index) {
  constexpr std::uint16_t kEntries = 0xb002;
  constexpr std::size_t kEntryBytes = 16;
  constexpr std::uint32_t kPreviewClass = 1;
  try {
    const DirectoryReader reader(index);
    const Directory fields = reader.read(reader.first(), [](std::uint16_t tag) { return tag == kEntries; });
    for (std::size_t at = kEntryBytes; !fields.empty() && at < fields[0].value.size(); at += kEntryBytes) {
      if ((load_number(fields[0].value, at, 4, reader.is_big_endian()) >> 16 & 0xff) != kPreviewClass)
        return false;
    }
    return !fields.empty();
  } catch (const RunError&) {
    return false;
  }
}

}  // namespace

void warn_of_trailer(const std::vector<Chunk>& segments, std::string_view trailer, Header& header) {
  const auto holds = [&](std::string_view mark) { return trailer.find(mark) != std::string_view::npos; };
  const auto is_index_of_previews = [](const Chunk& segment) {
    return segment.type == kApp2 && segment.data.starts_with(kPicturesPrefix) &&
           lists_only_previews(std::string_view(segment.data).substr(kPicturesPrefix.size()));
  };
  if (holds("ftypmp4") || holds("ftypiso") || holds("ftypqt ")) {
    header.warnings.emplace_back(kVideoWarning);
  } else if (holds("\xff\xd8\xff") && std::ranges::none_of(segments, is_index_of_previews)) {
    header.warnings.emplace_back("only the first of its images is read");
  }
}

void adopt_segments(const std::vector<Chunk>& segments, Header& header) {
  Metadata& metadata = header.metadata;
  std::map<std::uint32_t, std::string_view> icc_parts;
  std::uint32_t icc_count = 0;
  for (const Chunk& segment : segments) {
    const std::string_view data = segment.data;
    if (segment.type == kApp1 && data.starts_with(kExifPrefix) && metadata.exif.empty()) {
      adopt_exif(data, header);
    } else if (segment.type == kApp1 && data.starts_with(kXmpPrefix) && metadata.xmp.empty()) {
      metadata.xmp = data.substr(kXmpPrefix.size());
    } else if (segment.type == kApp2 && data.starts_with(kIccPrefix) &&
               data.size() >= kIccPrefix.size() + 2) {
      icc_parts[load_big(data, kIccPrefix.size(), 1)] = data.substr(kIccPrefix.size() + 2);
      icc_count = load_big(data, kIccPrefix.size() + 1, 1);
    } else if (segment.type == kApp13 && data.starts_with(kPhotoshopPrefix)) {
      const std::string captions = captions_in(data.substr(kPhotoshopPrefix.size()));
      if (captions.empty()) continue;
      metadata.jpeg_segments.push_back({segment.type, std::string(kPhotoshopPrefix) + captions});
    } else if (segment.type == kComment || (segment.type == kApp1 && data.starts_with(kMoreXmpPrefix))) {
      metadata.jpeg_segments.push_back(segment);
    }
  }
  warn_of_appendages(header);
  if (icc_parts.size() < icc_count) {
    header.warnings.emplace_back("its ICC profile is incomplete, and is left out");
    return;
  }
  for (const auto& part : icc_parts) metadata.icc += part.second;
}

std::string metadata_segments(const Metadata& metadata, std::vector<std::string>& warnings) {
  std::string bytes;
  const auto add = [&](std::string_view type, std::string_view prefix, std::string_view data) {
    bytes.append("\xff").append(type).append(big_bytes(2 + prefix.size() + data.size(), 2));
    bytes.append(prefix).append(data);
  };
  const auto fits = [&](std::string_view name, std::size_t size, std::size_t room) {
    if (size > room) warnings.push_back(fmt::format("its {} is too large for JPEG, and is left out", name));
    return size > 0 && size <= room;
  };
  if (fits("EXIF data", metadata.exif.size(), kSegmentBytes - kExifPrefix.size())) {
    add(kApp1, kExifPrefix, metadata.exif);
  }
  if (fits("XMP data", metadata.xmp.size(), kSegmentBytes - kXmpPrefix.size())) {
    add(kApp1, kXmpPrefix, metadata.xmp);
  }
  constexpr std::size_t kIccPartBytes = kSegmentBytes - kIccPrefix.size() - 2;
  if (fits("ICC profile", metadata.icc.size(), 255 * kIccPartBytes)) {
    const std::size_t parts = divide_up(metadata.icc.size(), kIccPartBytes);
    for (std::size_t part = 0; part < parts; ++part) {
      add(kApp2, std::string(kIccPrefix) + big_bytes(part + 1, 1) + big_bytes(parts, 1),
          std::string_view(metadata.icc).substr(part * kIccPartBytes, kIccPartBytes));
    }
  }
  for (const Chunk& segment : metadata.jpeg_segments) add(segment.type, {}, segment.data);
  return bytes;
}

}  // namespace imgfilt
