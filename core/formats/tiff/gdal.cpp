#include "core/formats/tiff/gdal.h"

#include "core/base/spelling.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/metadata/xml.h"

namespace imgfilt {

namespace {

/// The document in a record of GDAL metadata. It is empty for any other record.
Xml gdal_document(const Record& record) {
  const bool is_gdal = record.container == Container::tiff && record.type == std::to_string(kGdalMetadata);
  return Xml(is_gdal ? first_directory(record.data, any_tag).at(0).value.c_str() : "");
}

void add_calibration_items(pugi::xml_node root, Header& header) {
  for (int channel = 0; channel < header.shape.format.channels(); ++channel) {
    const auto add = [&](const char* name, const std::string& value) {
      pugi::xml_node item = root.append_child("Item");
      item.append_attribute("name") = name;
      item.append_attribute("sample") = channel;
      item.append_attribute("role") = lower_case(name).c_str();
      item.text() = value.c_str();
    };
    const auto& [scale, offset, unit, weight] = header.meaning.calibrations[channel];
    if (!weight) {
      header.losses.push_back({"the change of units outdates its scale and offset", Severity::calibration});
      continue;
    }
    if (*weight * offset != 0) add("OFFSET", fmt::format("{:.15g}", *weight * offset));
    if (scale != 1) add("SCALE", fmt::format("{:.15g}", scale));
    if (!unit.empty()) add("UNITTYPE", unit);
  }
}

}  // namespace

void state_gdal_calibrations(const Record& record, Header& header) {
  const Xml document = gdal_document(record);
  std::vector<Calibration> each(static_cast<std::size_t>(header.shape.format.channels()));
  for (const pugi::xml_node item : find_elements(document.top(), "Item")) {
    const std::string role = lower_case(item.attribute("role").value());
    const std::size_t channel = item.attribute("sample").as_uint(UINT32_MAX);
    if (channel >= each.size()) continue;
    if (role == "scale") each[channel].scale = item.text().as_double(1);
    if (role == "offset") each[channel].offset = item.text().as_double();
    if (role == "unittype") each[channel].unit = item.text().get();
  }
  if (const Calibrations stated = each; stated != Calibrations()) header.meaning.calibrations = stated;
}

std::string restate_gdal(const std::string& xml, Header& header, const Restatement& change) {
  const bool changes_format = header.shape.format != change.read.format;
  if (!change.changes_values && !changes_format && !change.strip_location) return xml;
  const Xml document(xml);
  if (!document.is_valid()) {
    header.losses.push_back({"its GDAL metadata is damaged, and is left out", Severity::calibration});
    return {};
  }
  bool has_changed = false;
  pugi::xml_node parent_of_scales;
  for (const pugi::xml_node item : find_elements(document.top(), "Item")) {
    const std::string_view name = item.attribute("name").value();
    const std::string_view domain = item.attribute("domain").value();
    const std::string_view text = item.text().get();
    if (name == "NODATA_VALUES" && change.changes_values && !header.nodata)
      header.losses.push_back(
          {"its nodata colour would be filtered like any other", Severity::wrong, Hint::give_nodata});
    const bool is_scale =
        is_among(lower_case(item.attribute("role").value()), {"scale", "offset", "unittype"}) &&
        (changes_format || change.changes_units || header.meaning.is_remixed);
    if (is_scale) parent_of_scales = item.parent();
    const bool is_of_old_band =
        item.attribute("sample") &&
        (header.shape.format.color != change.read.format.color || header.meaning.is_remixed);
    // Items of the xml domains hold whole documents, such as XMP.
    const bool is_unread = name == "EXIF_MakerNote" || domain.starts_with("xml:") || holds_picture(text);
    const bool shows_old_pixels = change.changes_values && (name.starts_with("STATISTICS_") ||
                                                            name == "EXIF_MakerNote" || holds_picture(text));
    const bool reveals_location =
        change.strip_location && (is_unread || is_location_field(name) || mentions_coordinates(text));
    if (!is_scale && !is_of_old_band && !shows_old_pixels && !reveals_location) continue;
    if (is_unread && !name.starts_with("EXIF_"))
      header.losses.push_back(
          {fmt::format("its GDAL item {} cannot be looked into, and is left out", readable(name))});
    remove_node(item);
    has_changed = true;
  }
  if (parent_of_scales) add_calibration_items(parent_of_scales, header);
  return has_changed ? document.text() : xml;
}

bool gdal_has_position(const Record& record) {
  const Xml document = gdal_document(record);
  return std::ranges::any_of(find_elements(document.top(), "Item"), [](pugi::xml_node item) {
    return std::string_view(item.attribute("name").value()).starts_with("EXIF_GPS");
  });
}

}  // namespace imgfilt
