#include "core/formats/metadata/screening.h"

#include <tiff.h>

#include <map>

#include "core/formats/bytes.h"
#include "core/formats/jpeg/segments.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/xmp.h"
#include "core/formats/tiff/gdal.h"
#include "core/formats/tiff/ome.h"

namespace imgfilt {
namespace {

/// Classifies the tags that the EXIF standard and Windows define. Any other tag has unknown content.
Content content_of_tag(const TagCopy::Entry& entry) {
  constexpr std::uint16_t kDescription = 270;
  const auto is_in = [&](std::initializer_list<TagRange> ranges) {
    return TagRange::any_has(ranges, entry.tag);
  };
  if (entry.tag == kGpsDirectory || entry.directory == kGpsDirectory) return Content::place;
  if (entry.directory == kInteroperabilityDirectory && is_in({{1, 2}, {4096, 4098}}))
    return Content::technical;
  if (entry.tag == kDescription && is_restated_description(entry.value)) return Content::technical;
  if (is_in({{269, 270}, {285}, {37510}, {40091, 40092}, {40094, 40095}, {42038}})) return Content::prose;
  const bool is_technical = is_in({{11},
                                   {254, 259},
                                   {262},
                                   {271, 272},
                                   {274},
                                   {277},
                                   {282, 284},
                                   {296},
                                   {301},
                                   {305, 306},
                                   {315, 316},
                                   {318, 319},
                                   {529, 532},
                                   {18246},
                                   {18249},
                                   {33432},
                                   {33434},
                                   {33437},
                                   {kExifDirectory},
                                   {34850, 34869},
                                   {36864},
                                   {36867, 36868},
                                   {36880, 36882},
                                   {37121, 37122},
                                   {37377, 37386},
                                   {37396},
                                   {37520, 37522},
                                   {37888, 37893},
                                   {40093},
                                   {40960, 40965},
                                   {41483, 41495},
                                   {41728, 41730},
                                   {41985, 41996},
                                   {42016},
                                   {42032, 42044},
                                   {42080, 42082},
                                   {42240},
                                   {50341},
                                   {59932, 59933}});
  return is_technical ? Content::technical : Content::unknown;
}

/// A surrogate pair comes out as two characters, which hides only the rarest letters from a search.
std::string utf8_from_utf16(std::string_view units, bool is_big_endian) {
  std::string text;
  for (std::size_t at = 0; at + 2 <= units.size(); at += 2) {
    const std::uint64_t code = load_number(units, at, 2, is_big_endian);
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
    text += static_cast<char>((more == 0 ? 0 : more == 1 ? 0xc0 : 0xe0) | code >> 6 * more);
    for (int left = more - 1; left >= 0; --left) text += static_cast<char>(0x80 | (code >> 6 * left & 0x3f));
  }
  return text;
}

/// The texts that a tag's value may stand for. Writers disagree on the byte order of UTF-16, so both count.
std::vector<std::string> readings_of(const TagCopy::Entry& entry) {
  constexpr std::size_t kCodeBytes = 8;  // the name of the character code, which comes before some texts
  const bool has_code = entry.tag == EXIFTAG_USERCOMMENT || entry.directory == kGpsDirectory;
  const std::string text = entry.value.substr(has_code ? std::min(kCodeBytes, entry.value.size()) : 0);
  if (TagRange{40091, 40095}.has(entry.tag) || (has_code && entry.value.starts_with("UNICODE")))
    return {utf8_from_utf16(text, false), utf8_from_utf16(text, true)};
  // Some writers leave the name of the code out.
  if (has_code && entry.value.find('\0') >= kCodeBytes) return {entry.value};
  return {text};
}

void filter_exif(std::string& exif, const std::function<bool(TagCopy::Entry&)>& keeps) {
  if (!exif.empty()) exif = rewrite_exif(exif, keeps);
}

bool shows_picture(Content content, std::string_view bytes) {
  return content == Content::unknown ? may_hold_picture(bytes) : holds_picture(bytes);
}

Loss as_possible_preview(std::string_view what) {
  return {fmt::format("filtering leaves out {}, which may hold an unfiltered picture", what)};
}

void drop_exif_previews(Header& header) {
  std::string& exif = header.metadata.exif;
  filter_exif(exif, [&](TagCopy::Entry& entry) {
    if (entry.tag == kMakerNote) {
      if (drop_maker_note_previews(entry.value, entry.position, exif.starts_with('M')))
        header.losses.push_back(
            as_possible_preview(entry.value.empty() ? "its maker note" : "some of its maker note"));
      return !entry.value.empty();
    }
    // OME keeps the masks of its regions in base64.
    if (!shows_picture(content_of_tag(entry), entry.value) || is_ome(entry.value)) return true;
    header.losses.push_back(as_possible_preview(fmt::format("its EXIF tag {}", entry.tag)));
    return false;
  });
}

void drop_record_previews(Header& header) {
  // A picture may be split over several small records of one type, so their binary bytes are added up.
  std::map<std::pair<Container, std::string>, std::size_t> binary_bytes;
  for (const Record& record : header.metadata.records) {
    if (record.content == Content::unknown)
      binary_bytes[{record.container, record.type}] += count_binary(record.plain());
  }
  std::string extension = xmp_extension(header.metadata);
  const bool drops_extension = erase_xmp_pictures(extension);
  const std::size_t earlier_losses = header.losses.size();
  drop_records(
      header,
      [&](const Record& record) {
        if (is_xmp_extension(record)) return drops_extension;
        return holds_picture(record.plain()) ||
               (record.content == Content::unknown && count_binary(record.plain()) > 0 &&
                binary_bytes[{record.container, record.type}] > kHarmlessBinaryBytes);
      },
      "filtering leaves out");
  for (Loss& loss : std::span(header.losses).subspan(earlier_losses))
    loss.text += ", which may hold an unfiltered picture";
}

/// Drops the fields of XMP and IPTC that are about a place, and returns the names that any field gave.
PlaceNames drop_place_fields(Metadata& metadata) {
  PlaceNames places;
  erase_xmp_places(metadata.xmp, places);
  filter_iptc(metadata, [&](Content content, std::string_view value) {
    if (content == Content::place) places.add(value);
    return content != Content::place;
  });
  filter_exif(metadata.exif, [&](const TagCopy::Entry& entry) {
    if (entry.directory == kGpsDirectory && entry.tag == GPSTAG_AREAINFORMATION)
      for (const std::string& name : readings_of(entry)) places.add(name.c_str());
    return true;
  });
  for (const Record& record : metadata.records) {
    if (record.container == Container::png && record.content == Content::place) places.add(record.plain());
  }
  return places;
}

}  // namespace

void drop_previews(Header& header) {
  drop_exif_previews(header);
  if (erase_xmp_pictures(header.metadata.xmp))
    header.losses.push_back(as_possible_preview("the encoded data in its XMP"));
  filter_iptc(header.metadata, [&](Content content, std::string_view value) {
    const bool is_dropped = shows_picture(content, value);
    if (is_dropped && !holds_picture(value))
      header.losses.push_back(as_possible_preview("some of its IPTC data"));
    return !is_dropped;
  });
  drop_record_previews(header);
  drop_repeated_losses(header.losses);
}

void drop_location(Header& header) {
  Metadata& metadata = header.metadata;
  PlaceNames places = drop_place_fields(metadata);
  std::string extension = xmp_extension(metadata);
  const bool drops_extension = erase_xmp_places(extension, places) || erase_unknown_xmp(extension) ||
                               erase_xmp_pictures(extension) || erase_xmp_mentions(extension, places);
  erase_unknown_xmp(metadata.xmp);
  erase_xmp_pictures(metadata.xmp);
  bool has_dropped_prose = erase_xmp_mentions(metadata.xmp, places);
  const auto keeps = [&](Content content, std::string_view bytes) {
    if (content != Content::prose) return content == Content::technical || content == Content::iptc;
    if (!places.are_mentioned_in(bytes)) return true;
    has_dropped_prose = true;
    return false;
  };
  filter_iptc(metadata, keeps);
  filter_exif(metadata.exif, [&](const TagCopy::Entry& entry) {
    return std::ranges::all_of(readings_of(entry),
                               [&](const std::string& text) { return keeps(content_of_tag(entry), text); });
  });
  // The user asked for these removals, so only the losses that may be a surprise are reported: captions,
  // georeferencing and measurements.
  const auto is_dropped = [&](const Record& record) {
    return is_xmp_extension(record) ? drops_extension : !keeps(record.content, record.plain());
  };
  std::erase_if(metadata.records, [&](const Record& record) {
    return record.severity <= Severity::metadata && is_dropped(record);
  });
  drop_records(header, is_dropped, "drops", Hint::caused_by_stripping_location);
  if (has_dropped_prose)
    header.losses.push_back({"drops the captions, comments and keywords that tell it", Severity::metadata,
                             Hint::caused_by_stripping_location});
}

bool has_position(const Metadata& metadata) {
  return !first_directory(metadata.exif, [](std::uint16_t tag) { return tag == kGpsDirectory; }).empty() ||
         xmp_has_position(metadata.xmp) || std::ranges::any_of(metadata.records, [](const Record& record) {
           return (record.content == Content::place && record.severity < Severity::calibration) ||
                  gdal_has_position(record);
         });
}

}  // namespace imgfilt
