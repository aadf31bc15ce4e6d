#include "core/formats/tiff/fields.h"

#include <tiff.h>

#include <bit>
#include <cstdlib>
#include <set>

#include "core/formats/depth.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/survey.h"

namespace imgfilt {
namespace {

constexpr std::string_view kGeoreferencing = "georeferencing";

/// Whether the field's value goes into a member of the Header.
bool is_header_field(std::uint16_t tag) {
  return TagRange::any_has({{TIFFTAG_ORIENTATION},
                            {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION},
                            {TIFFTAG_RESOLUTIONUNIT},
                            {TIFFTAG_ICCPROFILE},
                            {TIFFTAG_XMLPACKET},
                            {TIFFTAG_PHOTOSHOP},
                            {TIFFTAG_GDAL_NODATA}},
                           tag);
}

/// Whether EXIF's first directory has the field too: description, camera, software, date, authors, white
/// point, primaries, Windows' ratings and texts, and the pointers to the EXIF and GPS directories.
bool is_exif_field(std::uint16_t tag) {
  return TagRange::any_has({{270, 272},
                            {305, 306},
                            {315, 316},
                            {318, 319},
                            {18246},
                            {18249},
                            {33432},
                            {40091, 40095},
                            {kExifDirectory},
                            {kGpsDirectory}},
                           tag);
}

struct KnownField {
  TagRange tags;
  std::string_view name;
  Severity severity = Severity::metadata;
  Depends depends = Depends::nothing;
  Content content = Content::technical;
  bool is_carried = true;
};

constexpr KnownField kKnownFields[] = {
    {{TIFFTAG_DOCUMENTNAME}, "document name", Severity::harmless, {}, Content::prose},
    {{TIFFTAG_MINSAMPLEVALUE, TIFFTAG_MAXSAMPLEVALUE},
     "range of values",
     Severity::harmless,
     Depends::values},
    {{TIFFTAG_SMINSAMPLEVALUE, TIFFTAG_SMAXSAMPLEVALUE},
     "range of values",
     Severity::harmless,
     Depends::values},
    {{TIFFTAG_PAGENAME}, "page name", Severity::metadata, {}, Content::prose},
    {{TIFFTAG_PAGENUMBER}, "page number", Severity::harmless, Depends::pages},
    {{TIFFTAG_XPOSITION, TIFFTAG_YPOSITION},
     "position on the page",
     Severity::metadata,
     Depends::orientation},
    {{TIFFTAG_GRAYRESPONSEUNIT, TIFFTAG_GRAYRESPONSECURVE},
     "density calibration",
     Severity::calibration,
     Depends::pixel_format},
    {{TIFFTAG_TRANSFERFUNCTION}, "transfer function", Severity::appearance, Depends::pixel_format},
    {{TIFFTAG_COLORMAP}, "colour table", Severity::appearance, Depends::pixel_format},
    {{TIFFTAG_INKNAMES, TIFFTAG_DOTRANGE}, "inks", Severity::appearance, Depends::pixel_format},
    {{TIFFTAG_CLIPPATH, TIFFTAG_YCLIPPATHUNITS}, "clipping path", Severity::metadata, Depends::orientation},
    {{TIFFTAG_RICHTIFFIPTC}, "IPTC captions", Severity::metadata, {}, Content::iptc},
    {{50341}, "print settings (PrintIM)"},
    {{33550}, kGeoreferencing, Severity::calibration, Depends::orientation, Content::place},
    {{33920, 33922}, kGeoreferencing, Severity::calibration, Depends::orientation, Content::place},
    {{34264}, kGeoreferencing, Severity::calibration, Depends::orientation, Content::place},
    {{34735, 34737}, kGeoreferencing, Severity::calibration, Depends::orientation, Content::place},
    {{50844}, kGeoreferencing, Severity::calibration, Depends::orientation, Content::place},
    {{42112}, "GDAL metadata", Severity::calibration},
    // The fields below hold offsets into the input file, or pictures, so they are not copied.
    {{33560}, "Olympus SIS measurements", Severity::calibration, {}, {}, false},
    {{33628, 33631}, "MetaMorph planes and measurements", Severity::data, {}, {}, false},
    {{34412}, "Zeiss LSM measurements", Severity::calibration, {}, {}, false},
    {{37724}, "Photoshop layers", Severity::data, {}, {}, false},
    {{52545}, "content credentials", Severity::metadata, {}, {}, false}};

void adopt_own_field(Field field, Header& header) {
  const std::string tag = std::to_string(field.tag);
  const auto* known =
      std::ranges::find_if(kKnownFields, [&](const KnownField& row) { return row.tags.has(field.tag); });
  const bool is_directory =
      field.type == FieldType::directory || field.type == FieldType::directory64 || !field.children.empty();
  if (is_directory)
    return header.losses.push_back(
        {"the directory behind its TIFF tag " + tag + " is left out", Severity::data});
  // IPTC's bytes are often declared as 32-bit numbers, which the reader of a big-endian file has reversed.
  if (field.tag == TIFFTAG_RICHTIFFIPTC && !field.value.starts_with('\x1c')) field.reverse_numbers();
  Record record{Container::tiff, tag, serialize({std::move(field)}), "TIFF tag " + tag};
  if (known != std::end(kKnownFields)) {
    if (!known->is_carried)
      return header.losses.push_back({fmt::format("its {} are left out", known->name), known->severity});
    record.name = known->name;
    record.severity = known->severity;
    record.depends = known->depends;
    record.content = known->content;
  } else if (count_binary(record.data) > kHarmlessBinaryBytes) {
    record.severity = Severity::calibration;  // instruments keep their measurements in such binary fields
  }
  header.metadata.records.push_back(std::move(record));
}

void adopt_shared_fields(const Directory& fields, Header& header, MetadataMeter& meter) {
  Metadata& metadata = header.metadata;
  header.orientation = orientation_in(fields);
  metadata.resolution = resolution_in(fields);
  if (const Field* icc = find_field(fields, TIFFTAG_ICCPROFILE)) metadata.icc = icc->value;
  if (const Field* xmp = find_field(fields, TIFFTAG_XMLPACKET)) metadata.xmp = xmp->value;
  if (const Field* resources = find_field(fields, TIFFTAG_PHOTOSHOP))
    adopt_photoshop_resources(resources->value, header, meter);
  if (const Field* nodata = find_field(fields, TIFFTAG_GDAL_NODATA)) {
    std::string text = nodata->value;
    std::ranges::replace(text, ',', '.');  // GDAL once wrote it in the user's locale
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (end != text.c_str()) header.nodata = value;
    if (!header.nodata) header.losses.push_back({"its nodata value is no number, and is left out"});
  }
}

/// Keeps the first field of each tag. tifffile writes the array's shape as a second description field.
void drop_repeats(Directory& fields, Losses& losses) {
  std::set<std::uint16_t> seen;
  std::erase_if(fields, [&](const Field& field) {
    if (seen.insert(field.tag).second) return false;
    if (!states_only_shape(field.value.c_str()))
      losses.push_back({fmt::format("the second of its TIFF tags {} is left out", field.tag)});
    return true;
  });
}

}  // namespace

bool is_storage_field(std::uint16_t tag) {
  return TagRange::any_has({{254, 259},
                            {262, 266},
                            {273},
                            {277, 279},
                            {284},
                            {288, 289},
                            {292, 293},
                            {317},
                            {322, 328},
                            {330},
                            {332},
                            {338, 339},
                            {347},
                            {512, 521},
                            {529, 532},
                            {32995, 32998},
                            {50674}},
                           tag);
}

void adopt_fields(const InputFile& file, std::uint64_t page, Header& header, MetadataMeter& meter) {
  const DirectoryReader reader(file);
  const auto is_metadata = [](std::uint16_t tag) { return !is_storage_field(tag); };
  // A rehearsal without memory for all fields still needs the orientation and nodata, which affect filtering.
  const bool has_room = meter.admit(reader.bytes_to_read(page, is_metadata));
  Directory fields = reader.read(page, [&](std::uint16_t tag) {
    return has_room ? is_metadata(tag) : tag == TIFFTAG_ORIENTATION || tag == TIFFTAG_GDAL_NODATA;
  });
  if (reader.found_damage()) header.losses.push_back({"some of its TIFF tags are damaged, and are left out"});
  drop_repeats(fields, header.losses);
  adopt_shared_fields(fields, header, meter);

  if (page == reader.first() && lacks_promised_planes(file)) {
    header.losses.push_back({"only the first frame of this stack is read", Severity::data});
    header.storage.tiff_page = {};
  }
  const bool is_palette =
      field_number(reader.read(page, [](std::uint16_t tag) { return tag == TIFFTAG_PHOTOMETRIC; }),
                   TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_PALETTE;
  Directory exif;
  Directory imagej;
  for (Field& field : fields) {
    if (is_exif_field(field.tag)) {
      exif.push_back(std::move(field));
    } else if (field.tag == kImageJSizes || field.tag == kImageJData) {
      imagej.push_back(std::move(field));
    } else if (!is_header_field(field.tag) && !(is_palette && field.tag == TIFFTAG_COLORMAP)) {
      adopt_own_field(std::move(field), header);
    }
  }
  header.metadata.exif = encode_exif(std::move(exif), header.losses);
  if (imagej.empty()) return;
  make_imagej_little_endian(imagej);
  header.metadata.records.push_back(
      {Container::tiff, std::to_string(kImageJData), serialize(std::move(imagej)),
       "ImageJ colour tables, labels and overlays", Severity::metadata, Depends::pages, Content::prose});
}

void adopt_depth(Header& header) {
  std::vector<Record>& records = header.metadata.records;
  const auto find = [&](int tag) { return std::ranges::find(records, std::to_string(tag), &Record::type); };
  const auto greatest = find(TIFFTAG_MAXSAMPLEVALUE);
  // A program that notes the range of the samples themselves notes their minimum too.
  if (greatest == records.end() || find(TIFFTAG_MINSAMPLEVALUE) != records.end() ||
      header.stored_type() != StoredType::of(SampleType::u16) || header.shape.format.has_alpha() ||
      header.storage.tiff_zero_is_white || !header.palette.empty())
    return;
  const std::vector<std::uint64_t> each = first_directory(greatest->data, any_tag).at(0).numbers();
  if (each.empty() || std::ranges::count(each, each[0]) != std::ssize(each) ||
      !std::has_single_bit(each[0] + 1) || each[0] <= UINT8_MAX || each[0] >= UINT16_MAX)
    return;
  header.state_white(static_cast<double>(each[0]));
  records.erase(greatest);
}

void state_depth(const Header& header, Directory& fields) {
  const int bits = depth_of(header);
  // A depth that filters do not take for white is OME's, whose description states it.
  if (bits <= 8 || header.meaning.full_scale != header.meaning.white) return;
  fields.push_back(
      Field::of_numbers(TIFFTAG_MAXSAMPLEVALUE, FieldType::u16,
                        std::vector<std::uint64_t>(header.shape.format.channels(), (1U << bits) - 1)));
}

Directory metadata_fields(const Header& header) {
  const Metadata& metadata = header.metadata;
  Directory fields = first_directory(metadata.exif, [](std::uint16_t tag) {
    return !is_storage_field(tag) && !is_header_field(tag) && tag != TIFFTAG_COLORMAP;
  });
  for (const Record& record : metadata.records) {
    if (record.container == Container::tiff)
      std::ranges::move(first_directory(record.data, any_tag), std::back_inserter(fields));
  }
  const auto add = [&](std::uint16_t tag, FieldType type, const std::string& bytes) {
    if (!bytes.empty()) fields.push_back(Field::of_bytes(tag, type, bytes));
  };
  if (metadata.resolution) set_resolution(fields, *metadata.resolution);
  add(TIFFTAG_ICCPROFILE, FieldType::undefined, metadata.icc);
  add(TIFFTAG_XMLPACKET, FieldType::byte, metadata.xmp);
  add(TIFFTAG_PHOTOSHOP, FieldType::byte, photoshop_resources(metadata));
  if (header.nodata)
    add(TIFFTAG_GDAL_NODATA, FieldType::text, text_of(*header.nodata, header.stored_type()) + '\0');
  return fields;
}

}  // namespace imgfilt
