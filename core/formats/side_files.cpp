#include "core/formats/side_files.h"

#include <charconv>

#include "core/base/spelling.h"
#include "core/formats/aux_xml.h"
#include "core/formats/tiff/georeferencing.h"
#include "core/formats/world_file.h"

namespace imgfilt {
namespace {

// These are the types of the records. The first says that there were side files, and outlives stripping.
constexpr char kSideFileMark[] = "pixel format";
constexpr char kWorldRecord[] = "world";
constexpr char kProjectionRecord[] = "prj";
constexpr char kAuxRecord[] = "aux.xml";

std::string side_record(const Metadata& metadata, std::string_view type) {
  for (const Record& record : metadata.records) {
    if (record.container == Container::side_file && record.type == type) return record.data;
  }
  return {};
}

/// The number of channels and the stored type, as in "3 u8".
std::string describe_pixels(const Header& header) {
  return fmt::format("{} {}", header.shape.format.channels(), name_of(header.stored_type()));
}

void adopt_nodata(double nodata, Header& header) {
  if (header.storage.had_palette)
    return header.losses.push_back({kPaletteBecomesColors, Severity::data, Hint::keep_indices});
  const StoredType type = header.stored_type();
  const double white = white_of(header.shape.format.type);
  if (type.is_packed() && header.palette.empty() && !header.meaning.full_scale)
    nodata = std::round(nodata / type.greatest() * white);
  header.nodata = header.storage.tiff_zero_is_white ? white - nodata : nodata;
}

/// Reads what filters need of a coordinate system in well-known text (WKT), or as a name such as EPSG:32633.
void state_coordinate_system(std::string_view text, MapGrid& grid) {
  if (constexpr std::string_view kPrefix = "EPSG:"; text.starts_with(kPrefix)) {
    constexpr int kWgs84 = 4326;  // only a database could tell the unit of every code
    std::from_chars(text.data() + kPrefix.size(), text.data() + text.size(), grid.system);
    if (grid.system == kWgs84) grid.unit = MapGrid::Unit::degrees;
    return;
  }
  const std::size_t geographic =
      std::min({text.find("GEOGCS["), text.find("GEOGCRS["), text.find("GEODCRS[")});
  const bool is_projected = text.find("PROJC") != text.npos || text.find("LOCAL_CS[") != text.npos;
  if (!is_projected && geographic == text.npos) return;
  grid.unit = is_projected ? MapGrid::Unit::length : MapGrid::Unit::degrees;
  const auto number_after_name = [&](std::size_t at) {
    const std::size_t digits = text.find_first_of("0123456789", text.find("\",", at));
    return digits == text.npos
               ? 0
               : parse_real(text.substr(digits, text.find_first_not_of("0123456789.", digits) - digits))
                     .value_or(0);
  };
  // Only a code that is the last item of the outermost brackets is the whole system's.
  const std::size_t code = text.rfind("[\"EPSG\"");
  const bool is_outermost = code != text.npos && std::ranges::count(text.substr(code), ']') == 2;
  grid.system = is_outermost ? static_cast<int>(std::min<double>(number_after_name(code), INT16_MAX)) : 0;
  const double radius = number_after_name(std::min(text.find("SPHEROID["), text.find("ELLIPSOID[")));
  if (radius >= 1) grid.radius = radius;
}

/// The nodata value to write in an .aux.xml. It must still mark the voids after the format's conversions.
std::optional<double> nodata_for_side_file(const Header& header, const Edit& edit) {
  const bool is_converted = header.shape.format.type != edit.result.format.type ||
                            header.shape.format.color != edit.result.format.color;
  return is_converted && header.nodata != 0 ? std::nullopt : header.nodata;
}

/// Moves the coordinate system from GeoTIFF's keys to the .aux.xml, if it has an EPSG code.
void move_coordinate_system(Metadata& metadata, AuxXml& aux) {
  const std::optional<std::string> name = name_of_coordinate_system(metadata);
  if (name && !name->empty() && aux.coordinate_system().empty()) aux.set_coordinate_system(*name);
  if (name) std::erase_if(metadata.records, is_geo_key);
  for (Record& record : metadata.records) {
    if (is_geo_key(record)) record.name = "coordinate system, which has no EPSG code";
  }
}

}  // namespace

void adopt_side_files(const SideFiles& files, Header& header, MetadataMeter& meter) {
  const auto& [world, projection, aux_text] = files.texts;
  if (!files.matter() || !meter.admit(world.size() + projection.size() + aux_text.size())) return;
  Metadata& metadata = header.metadata;
  const auto keep = [&](const char* type, const std::string& data, const char* name, Severity severity,
                        bool is_place) {
    if (data.empty()) return;
    metadata.records.push_back({Container::side_file, type, data, name, severity,
                                is_place ? Depends::orientation : Depends::nothing,
                                is_place ? Content::place : Content::technical});
  };
  keep(kSideFileMark, describe_pixels(header), "side files", Severity::implied, false);
  if (const std::optional<MapTransform> transform = parse_world_file(world)) {
    if (!map_transform_in(metadata)) set_map_transform(metadata, *transform);
    keep(kWorldRecord, world, "georeferencing", Severity::calibration, true);
    keep(kProjectionRecord, projection, "georeferencing", Severity::calibration, true);
  } else if (!world.empty()) {
    header.losses.push_back({"its world file is damaged, and is left out", Severity::calibration});
  }
  const AuxXml aux(aux_text);
  if (const std::optional<MapTransform> transform = aux.transform()) set_map_transform(metadata, *transform);
  if (const std::optional<double> nodata = aux.nodata()) adopt_nodata(*nodata, header);
  keep(kAuxRecord, aux_text, "side file (.aux.xml)",
       aux.has_place()            ? Severity::calibration
       : aux.has_more_than_tags() ? Severity::metadata
                                  : Severity::harmless,
       aux.has_place());
}

void state_side_file_meaning(Header& header) {
  if (side_record(header.metadata, kSideFileMark).empty()) return;
  MapGrid& grid = header.meaning.grid;
  if (grid.unit == MapGrid::Unit::unknown)
    state_coordinate_system(side_record(header.metadata, kProjectionRecord), grid);
  const AuxXml aux(side_record(header.metadata, kAuxRecord));
  state_coordinate_system(aux.coordinate_system(), grid);
  aux.state_calibrations(header);
}

SideFileResult keep_in_side_files(Header& header, const Edit& edit, const Format& format) {
  Metadata& metadata = header.metadata;
  const std::optional<MapTransform> transform =
      edit.strip_location ? std::nullopt : map_transform_in(metadata);
  std::string was = side_record(metadata, kSideFileMark);
  // No program looks for a world file beside NPY or FITS, and a TIFF needs none.
  const bool is_placed_anew = transform && !format.capacity.bands;
  if (was.empty() && !is_placed_anew) return {};
  const bool holds_tags =
      format.capacity.holds(Container::tiff) || format.capacity.holds(Container::jpeg2000);
  const std::string world = side_record(metadata, kWorldRecord);
  const std::string projection = side_record(metadata, kProjectionRecord);
  AuxXml aux(side_record(metadata, kAuxRecord));
  std::erase_if(metadata.records,
                [](const Record& record) { return record.container == Container::side_file; });

  const bool had_nodata = aux.nodata().has_value();
  const std::string now = describe_pixels(header);
  if (was.empty()) was = now;
  const std::size_t gap = was.find(' ');
  if (edit.strip_location) aux.drop_location(header.losses);
  aux.restate(header, was.compare(0, gap + 1, now, 0, gap + 1) == 0 && !header.meaning.is_remixed,
              now.ends_with(was.substr(gap)));
  if (edit.output != nullptr && !edit.output->takes_side_files()) {
    if (aux.has_more_than_tags() || !projection.empty())
      header.losses.push_back(
          {"a stream has no side files, so what only they can hold is left out", Severity::calibration});
    return {};
  }

  SideTexts texts;
  const bool had_transform = aux.transform().has_value();
  const bool is_moved_out = !holds_tags && transform && (is_placed_anew || had_transform || !world.empty());
  const bool has_new_world = is_moved_out && !had_transform && world.empty();
  if (has_new_world || (transform && !world.empty())) {
    texts.world = transform == parse_world_file(world) ? world : world_file_for(*transform);
    texts.projection = projection;
  }
  if (is_moved_out) {
    erase_map_transform(metadata);
    move_coordinate_system(metadata, aux);
  }
  // GDAL reads an .aux.xml beside every format, but a world file only beside some.
  aux.set_transform(had_transform || (has_new_world && aux.has_place()) ? transform : std::nullopt);

  const std::optional<double> nodata =
      had_nodata || !format.capacity.nodata ? nodata_for_side_file(header, edit) : std::nullopt;
  aux.set_nodata(nodata, header.shape.format.color_channels());
  texts.aux_xml = aux.text();
  // Side files describe a file's first page.
  if (edit.output != nullptr && header.number == 0) edit.output->side_texts = std::move(texts);
  return {.has_nodata = nodata.has_value()};
}

}  // namespace imgfilt
