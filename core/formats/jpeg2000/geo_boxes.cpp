#include "core/formats/jpeg2000/geo_boxes.h"

#include <tiff.h>

#include <sstream>

#include "core/base/spelling.h"
#include "core/formats/metadata/directory.h"
#include "core/formats/tiff/georeferencing.h"

namespace imgfilt {
namespace {

constexpr std::string_view kGeoTiffUuid = "\xb1\x4b\xf8\xbd\x08\x3d\x4b\x43\xa5\xae\x8c\xd7\xd5\xa6\xce\x03";
constexpr std::uint16_t kGeoKeyTag = 34735;

Record geo_record(Container container, std::string type, std::string data) {
  return {container,        std::move(type),       std::move(data),
          "georeferencing", Severity::calibration, Depends::orientation,
          Content::place};
}

void add_geo_tag(Field field, Metadata& metadata) {
  const std::string tag = std::to_string(field.tag);
  metadata.records.push_back(geo_record(Container::tiff, tag, serialize({std::move(field)})));
}

bool is_geo_tag(const Record& record) {
  return record.container == Container::tiff && record.content == Content::place;
}

void adopt_geotiff(std::string_view tiff, Metadata& metadata) try {
  const auto is_wanted = [](std::uint16_t tag) {
    return TagRange::any_has({{33550}, {33922}, {34264}, {kGeoKeyTag, 34737}, {50844}}, tag);
  };
  Directory fields = first_directory(tiff, is_wanted);
  if (!fields.empty()) std::erase_if(metadata.records, is_geo_tag);  // GDAL prefers this box to GML
  for (Field& field : fields) add_geo_tag(std::move(field), metadata);
} catch (const RunError&) {
  return;  // the box is then only carried
}

/// Reads a grid in a UTM zone, such as Sentinel-2's. In other systems, GML's first axis may not be east.
void adopt_gml(std::string_view text, Metadata& metadata) {
  const std::size_t grid = text.find("<gml:RectifiedGrid ");
  if (grid == text.npos) return;
  text.remove_prefix(grid);
  constexpr std::string_view kSystem = "EPSG::";
  const std::size_t name = text.find(kSystem);
  const double system = name == text.npos ? 0 : parse_real(text.substr(name + kSystem.size(), 5)).value_or(0);
  if (!(system > 32600 && system <= 32660) && !(system > 32700 && system <= 32760)) return;
  const auto read = [&](std::string_view element, MapVector& vector) {
    const std::size_t content = text.find('>', text.find(element));
    if (content == text.npos) return false;
    text.remove_prefix(content + 1);
    std::istringstream words(std::string(text.substr(0, text.find('<'))));
    return static_cast<bool>(words >> vector[0] >> vector[1]);
  };
  MapTransform transform;
  if (!read("<gml:pos", transform.corner) || !read("<gml:offsetVector", transform.column) ||
      !read("<gml:offsetVector", transform.row) || !transform.is_usable())
    return;
  transform.corner = transform.at(-0.5, -0.5);
  set_map_transform(metadata, transform);
  // The keys say that the map is projected, that a pixel is an area, and which system it is in.
  add_geo_tag(Field::of_numbers(
                  kGeoKeyTag, FieldType::u16,
                  {1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, static_cast<std::uint64_t>(system)}),
              metadata);
}

}  // namespace

bool adopt_geo_box(const std::string& type, const std::string& data, Metadata& metadata) {
  constexpr std::size_t kMostBytesOfGrid = 4096;  // longer GML holds features or annotations too
  const bool is_geotiff = type == "uuid" && data.starts_with(kGeoTiffUuid);
  if (!is_geotiff && (type != "asoc" || data.find("gml.data") == std::string::npos)) return false;
  if (is_geotiff) adopt_geotiff(std::string_view(data).substr(kGeoTiffUuid.size()), metadata);
  if (!is_geotiff && std::ranges::none_of(metadata.records, is_geo_tag)) adopt_gml(data, metadata);
  Record box = geo_record(Container::jpeg2000, type, data);
  if (std::ranges::any_of(metadata.records, is_geo_tag)) {
    box.name = "GML";
    box.severity = is_geotiff || data.size() <= kMostBytesOfGrid ? Severity::harmless : Severity::metadata;
  }
  metadata.records.push_back(std::move(box));
  return true;
}

void put_georeferencing_in_boxes(Metadata& metadata) {
  Directory fields;
  bool has_own_boxes = false;
  for (Record& record : metadata.records) {
    if (is_geo_tag(record)) fields.push_back(first_directory(record.data, any_tag).at(0));
    if (record.container != Container::jpeg2000 || record.content != Content::place) continue;
    record = geo_record(record.container, record.type, record.data);
    has_own_boxes = true;
  }
  std::erase_if(metadata.records, is_geo_tag);
  if (has_own_boxes || fields.empty()) return;
  // No reader looks at the pixel, so any byte of the box can be it.
  const std::pair<std::uint16_t, std::uint64_t> one_pixel[] = {
      {TIFFTAG_IMAGEWIDTH, 1},    {TIFFTAG_IMAGELENGTH, 1},
      {TIFFTAG_BITSPERSAMPLE, 8}, {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
      {TIFFTAG_STRIPOFFSETS, 8},  {TIFFTAG_STRIPBYTECOUNTS, 1}};
  for (const auto& [tag, value] : one_pixel)
    fields.push_back(Field::of_numbers(tag, FieldType::u16, {value}));
  metadata.records.push_back(
      geo_record(Container::jpeg2000, "uuid", std::string(kGeoTiffUuid) + serialize(std::move(fields))));
}

}  // namespace imgfilt
