#include "core/formats/tiff/gdal.h"

#include "core/base/spelling.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/metadata/xml.h"

namespace imgfilt {

std::string restate_gdal(const std::string& xml, Header& header, const Restatement& change) {
  const bool changes_format = header.shape.format != change.read;
  if (!change.changes_values && !changes_format && !change.strip_location) return xml;
  const Xml document(xml);
  if (!document.is_sound()) {
    header.losses.push_back({"its GDAL metadata is damaged, and is left out", Severity::calibration});
    return {};
  }
  bool has_changed = false;
  for (const pugi::xml_node item : find_elements(document.top(), "Item")) {
    const std::string_view name = item.attribute("name").value();
    const std::string_view domain = item.attribute("domain").value();
    const std::string_view text = item.text().get();
    if (name == "NODATA_VALUES" && change.changes_values && !header.nodata)
      header.losses.push_back(
          {"its nodata colour is filtered like any other", Severity::data, Hint::give_nodata});
    const bool is_scale = is_among(item.attribute("role").value(), {"scale", "offset", "unittype"}) &&
                          (changes_format || change.changes_units);
    if (is_scale)
      header.losses.push_back({fmt::format("the change of {} outdates its scale and offset",
                                           changes_format ? "sample type or channels" : "units"),
                               Severity::calibration});
    const bool is_of_old_band = item.attribute("sample") &&
                                (header.shape.format.color != change.read.color || change.remixes_channels);
    // Items of the xml domains hold whole documents, such as XMP.
    const bool is_unread = name == "EXIF_MakerNote" || domain.starts_with("xml:") || holds_picture(text);
    const bool shows_old_pixels = change.changes_values && (name.starts_with("STATISTICS_") ||
                                                            name == "EXIF_MakerNote" || holds_picture(text));
    const bool tells_place =
        change.strip_location && (is_unread || names_place(name) || tells_coordinates(text));
    if (!is_scale && !is_of_old_band && !shows_old_pixels && !tells_place) continue;
    if (is_unread && !name.starts_with("EXIF_"))
      header.losses.push_back(
          {fmt::format("its GDAL item {} cannot be looked into, and is left out", readable(name))});
    remove_node(item);
    has_changed = true;
  }
  return has_changed ? document.text() : xml;
}

bool gdal_has_position(const Record& record) {
  if (record.container != Container::tiff || record.type != std::to_string(kGdalMetadata)) return false;
  const Xml document(first_directory(record.data, any_tag).at(0).value);
  return std::ranges::any_of(find_elements(document.top(), "Item"), [](pugi::xml_node item) {
    return std::string_view(item.attribute("name").value()).starts_with("EXIF_GPS");
  });
}

}  // namespace imgfilt
