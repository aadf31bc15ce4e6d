#include "cli/codecs/tiff/fields.h"

#include <tiff.h>

#include <algorithm>

#include "cli/codecs/metadata/metadata.h"
#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::uint16_t kRating = 18246;
constexpr std::uint16_t kRatingPercent = 18249;
constexpr std::uint16_t kPhotoshopLayers = 37724;

/// The fields of a page that EXIF's first directory has too. Those of Windows are title to subject.
bool is_exif_field(std::uint16_t tag) {
  constexpr std::uint16_t kTags[] = {TIFFTAG_IMAGEDESCRIPTION,
                                     TIFFTAG_MAKE,
                                     TIFFTAG_MODEL,
                                     TIFFTAG_SOFTWARE,
                                     TIFFTAG_DATETIME,
                                     TIFFTAG_ARTIST,
                                     TIFFTAG_HOSTCOMPUTER,
                                     TIFFTAG_WHITEPOINT,
                                     TIFFTAG_PRIMARYCHROMATICITIES,
                                     kRating,
                                     kRatingPercent,
                                     TIFFTAG_COPYRIGHT,
                                     TIFFTAG_EXIFIFD,
                                     TIFFTAG_GPSIFD};
  constexpr std::uint16_t kFirstOfWindows = 40091;
  constexpr std::uint16_t kLastOfWindows = 40095;
  return std::ranges::count(kTags, tag) > 0 || (tag >= kFirstOfWindows && tag <= kLastOfWindows);
}

bool is_page_field(std::uint16_t tag) {
  constexpr std::uint16_t kTags[] = {TIFFTAG_DOCUMENTNAME, TIFFTAG_PAGENAME,  TIFFTAG_PAGENUMBER,
                                     TIFFTAG_XPOSITION,    TIFFTAG_YPOSITION, TIFFTAG_RICHTIFFIPTC};
  return std::ranges::count(kTags, tag) > 0;
}

/// GeoTIFF's scale, tie points, transformation and keys, and GDAL's metadata and no-data value.
bool is_map_field(std::uint16_t tag) {
  constexpr std::uint16_t kTags[] = {33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113};
  return std::ranges::count(kTags, tag) > 0;
}

std::string description_in(const Metadata& metadata) {
  const Directory fields =
      first_directory(metadata.exif, [](std::uint16_t tag) { return tag == TIFFTAG_IMAGEDESCRIPTION; });
  return fields.empty() ? "" : fields[0].value;
}

/// Past 4 GiB, ImageJ writes one directory, and the frames one after another.
bool has_unlisted_frames(const DirectoryReader& reader, const Metadata& metadata) {
  const std::string text = description_in(metadata);
  return text.starts_with("ImageJ=") && text.find("\nimages=") != std::string::npos &&
         text.find("\nimages=1\n") == std::string::npos && reader.next(reader.first()) == 0;
}

}  // namespace

void adopt_fields(const InputFile& file, std::uint64_t page, Header& header) {
  const DirectoryReader reader(file);
  Metadata& metadata = header.metadata;
  const Directory fields = reader.read(page, [](std::uint16_t tag) {
    return tag == TIFFTAG_ORIENTATION || tag == TIFFTAG_XRESOLUTION || tag == TIFFTAG_YRESOLUTION ||
           tag == TIFFTAG_RESOLUTIONUNIT || tag == TIFFTAG_ICCPROFILE || tag == TIFFTAG_XMLPACKET;
  });
  header.orientation = orientation_in(fields);
  metadata.resolution = resolution_in(fields);
  if (const Field* icc = find_field(fields, TIFFTAG_ICCPROFILE)) metadata.icc = icc->value;
  if (const Field* xmp = find_field(fields, TIFFTAG_XMLPACKET)) metadata.xmp = xmp->value;

  Directory own = reader.read(page, [&](std::uint16_t tag) {
    if (tag == kPhotoshopLayers) header.warnings.emplace_back("its Photoshop layers are left out");
    return is_page_field(tag) || is_map_field(tag);
  });
  if (header.orientation != 1 &&
      std::erase_if(own, [](const Field& field) { return is_map_field(field.tag); }) > 0) {
    header.warnings.emplace_back("its georeferencing does not hold once it is upright, and is left out");
  }
  metadata.tiff_fields = serialize(std::move(own));
  try {
    metadata.exif = serialize(reader.read(page, is_exif_field));
  } catch (const RunError&) {
    header.warnings.emplace_back("its EXIF data is damaged, and is left out");
  }
  if (has_unlisted_frames(reader, metadata)) {
    header.warnings.emplace_back("only the first frame of this ImageJ stack is read");
    drop_stack_description(metadata);
  }
}

bool has_captions_or_map(const Metadata& metadata) {
  const auto wanted = [](std::uint16_t tag) { return tag == TIFFTAG_RICHTIFFIPTC || is_map_field(tag); };
  return !first_directory(metadata.tiff_fields, wanted).empty();
}

bool drop_stack_description(Metadata& metadata) {
  const std::string text = description_in(metadata);
  if (!text.starts_with("ImageJ=") && text.find("<OME") == std::string::npos) return false;
  metadata.exif = serialize(
      first_directory(metadata.exif, [](std::uint16_t tag) { return tag != TIFFTAG_IMAGEDESCRIPTION; }));
  return true;
}

Directory metadata_fields(const Metadata& metadata) {
  Directory fields = first_directory(metadata.exif, is_exif_field);
  for (Field& field : first_directory(metadata.tiff_fields, any_tag)) {
    fields.push_back(std::move(field));
  }
  if (metadata.resolution) set_resolution(fields, *metadata.resolution);
  if (!metadata.icc.empty())
    fields.push_back(Field::of_bytes(TIFFTAG_ICCPROFILE, FieldType::undefined, metadata.icc));
  if (!metadata.xmp.empty())
    fields.push_back(Field::of_bytes(TIFFTAG_XMLPACKET, FieldType::byte, metadata.xmp));
  return fields;
}

}  // namespace imgfilt
