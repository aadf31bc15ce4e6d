#include "core/formats/aux_xml.h"

#include <sstream>

#include "core/base/spelling.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/stored_type.h"

namespace imgfilt {
namespace {

constexpr char kAuxBand[] = "PAMRasterBand";

using NodeTest = std::function<bool(pugi::xml_node)>;

NodeTest is_named(std::vector<std::string_view> names) {
  return
      [names = std::move(names)](pugi::xml_node node) { return std::ranges::count(names, node.name()) > 0; };
}

/// Returns whether there were any.
bool remove_nodes(pugi::xml_node top, const NodeTest& test) {
  const std::vector<pugi::xml_node> found = find_nodes(top, test);
  std::ranges::for_each(found, remove_node);
  return !found.empty();
}

std::string_view domain_of(pugi::xml_node node) { return node.attribute("domain").value(); }

/// Whether the node only describes the old samples, or how they were stored.
bool is_statistic(pugi::xml_node node) {
  return std::string_view(node.name()) == "Histograms" || domain_of(node) == "IMAGE_STRUCTURE" ||
         std::string_view(node.attribute("key").value()).starts_with("STATISTICS_");
}

/// The elements that say something, as opposed to those that only hold others.
bool is_aux_item(pugi::xml_node node) {
  return node.type() == pugi::node_element && !is_among(node.name(), {kAuxBand, "Metadata"});
}

}  // namespace

AuxXml::AuxXml(std::string_view text)
    : document_(text.empty() ? "<PAMDataset/>\n" : text), root_(document_.top().child("PAMDataset")) {
  if (!root_) throw RunError("its side file (.aux.xml) is damaged; repair or remove that");
}

std::optional<MapTransform> AuxXml::transform() const {
  std::string text = root_.child_value("GeoTransform");
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  MapTransform stated;
  for (std::size_t axis = 0; axis < 2; ++axis)
    words >> stated.corner[axis] >> stated.column[axis] >> stated.row[axis];
  // GDAL uses this one for an image that has no place.
  const bool is_placeholder = stated == MapTransform{.row = {0, 1}};
  return words && stated.is_usable() && !is_placeholder ? std::optional(stated) : std::nullopt;
}

std::optional<double> AuxXml::nodata() const {
  std::optional<double> found;
  for (const pugi::xml_node item : find_elements(root_, "NoDataValue")) {
    const double value = item.text().as_double();
    if (found && !is_same_nodata(found, value))
      throw RunError(
          "its side file (.aux.xml) gives its bands different nodata values, which is not supported");
    found = value;
  }
  return found;
}

bool AuxXml::has_place() const {
  return transform() || !find_nodes(root_, [](pugi::xml_node node) {
                           return is_among(node.name(), {"SRS", "GCPList", "GeodataXform"}) ||
                                  is_among(domain_of(node), {"RPC", "GEOLOCATION"});
                         }).empty();
}

bool AuxXml::has_more_than_tags() const {
  return std::ranges::any_of(find_nodes(root_, is_aux_item), [](pugi::xml_node item) {
    return !is_statistic(item) && !is_statistic(item.parent()) &&
           !is_among(item.name(), {"GeoTransform", "NoDataValue"});
  });
}

std::string AuxXml::coordinate_system() const { return root_.child_value("SRS"); }

void AuxXml::state_calibrations(Header& header) const {
  if (find_nodes(root_, is_named({"Scale", "Offset", "UnitType"})).empty()) return;
  std::vector<Calibration> each(static_cast<std::size_t>(header.shape.format.channels()));
  for (int channel = 0; Calibration & calibration : each) {
    calibration = header.meaning.calibrations[channel++];
    const pugi::xml_node own =
        root_.find_child_by_attribute(kAuxBand, "band", std::to_string(channel).c_str());
    calibration.scale = own.child("Scale").text().as_double(calibration.scale);
    calibration.offset = own.child("Offset").text().as_double(calibration.offset);
    if (own.child("UnitType")) calibration.unit = own.child_value("UnitType");
  }
  header.meaning.calibrations = each;
  header.meaning.kind = Meaning::Kind::measurement;
}

pugi::xml_node AuxXml::band(int index) {
  pugi::xml_node own = root_.find_child_by_attribute(kAuxBand, "band", std::to_string(index + 1).c_str());
  if (own) return own;
  own = root_.append_child(kAuxBand);
  own.append_attribute("band") = index + 1;
  return own;
}

void AuxXml::restate_calibrations(Header& header) {
  for (int channel = 0; channel < header.shape.format.color_channels(); ++channel) {
    const Calibration& own = header.meaning.calibrations[channel];
    if (!own.weight) {
      header.losses.push_back({"the change of units outdates its scale and offset", Severity::calibration});
      continue;
    }
    // Both are written even if they do nothing, since they may override those in the image's own tags.
    band(channel).append_child("Offset").text() = fmt::format("{}", *own.weight * own.offset + 0.0).c_str();
    band(channel).append_child("Scale").text() = fmt::format("{}", own.scale).c_str();
    if (!own.unit.empty()) band(channel).append_child("UnitType").text() = own.unit.c_str();
  }
}

void AuxXml::follow_placement(Header& header) {
  const Placement& placement = header.meaning.placement;
  for (const pugi::xml_node point : find_elements(root_, "GCP")) {
    const auto [x, y] =
        placement.point_for({point.attribute("Pixel").as_double(), point.attribute("Line").as_double()});
    point.attribute("Pixel") = x;
    point.attribute("Line") = y;
  }
  const auto ties_pixels = [&](pugi::xml_node node) {
    const std::string_view name = node.name();
    return name == "GeodataXform" || (placement.has_perspective && name == "GCPList") ||
           is_among(domain_of(node), {"RPC", "GEOLOCATION"});
  };
  if (remove_nodes(root_, ties_pixels))
    header.losses.push_back(
        {"the new size outdates the warp or sensor model in its .aux.xml", Severity::calibration});
}

void AuxXml::restate(Header& header, bool has_same_bands, bool has_same_type) {
  const Meaning& meaning = header.meaning;
  const bool had_calibrations = remove_nodes(root_, is_named({"Scale", "Offset", "UnitType"}));
  if (!has_same_bands || !has_same_type || meaning.fidelity > Fidelity::picked) {
    if (remove_nodes(root_, is_named({"CategoryNames", "GDALRasterAttributeTable", "ColorTable"})))
      header.losses.push_back({"filtering outdates the classes in its .aux.xml", Severity::calibration});
  }
  if (!has_same_bands) remove_nodes(root_, is_named({kAuxBand}));
  if (had_calibrations) restate_calibrations(header);
  if (meaning.placement != Placement()) follow_placement(header);
  remove_nodes(root_, [](pugi::xml_node node) { return domain_of(node) == "IMAGE_STRUCTURE"; });
  if (meaning.fidelity == Fidelity::identical && has_same_type) return;
  remove_nodes(root_, is_statistic);
  if (remove_nodes(root_, [](pugi::xml_node node) { return holds_picture(node.child_value()); }))
    header.losses.push_back(
        {"filtering leaves out encoded data in its .aux.xml, which may hold an unfiltered picture"});
}

void AuxXml::drop_location(Losses& losses) {
  if (has_place())
    losses.push_back({"drops its georeferencing", Severity::calibration, Hint::caused_by_stripping_location});
  remove_nodes(
      root_,
      std::not_fn(is_named({kAuxBand, "NoDataValue", "Scale", "Offset", "UnitType", "ColorInterp", ""})));
  remove_nodes(root_, [](pugi::xml_node node) { return node.type() == pugi::node_comment; });
}

void AuxXml::set_coordinate_system(const std::string& name) {
  root_.remove_child("SRS");
  root_.prepend_child("SRS").text() = name.c_str();
}

void AuxXml::set_transform(const std::optional<MapTransform>& transform) {
  remove_nodes(root_, is_named({"GeoTransform"}));
  if (!transform) return;
  const auto& [corner, column, row] = *transform;
  root_.prepend_child("GeoTransform").text() =
      fmt::format("{}, {}, {}, {}, {}, {}", corner[0], column[0], row[0], corner[1], column[1], row[1])
          .c_str();
}

void AuxXml::set_nodata(std::optional<double> nodata, int bands) {
  remove_nodes(root_, is_named({"NoDataValue"}));
  for (int index = 0; nodata && index < bands; ++index)
    band(index).append_child("NoDataValue").text() = fmt::format("{}", *nodata).c_str();
}

std::string AuxXml::text() {
  if (find_nodes(root_, is_aux_item).empty()) return {};
  std::ostringstream stream;
  // The old indentation would leave gaps where items were removed.
  remove_nodes(root_, [](pugi::xml_node node) {
    const std::string_view value = node.value();
    return node.type() == pugi::node_pcdata && value.find_first_not_of(" \t\r\n") == value.npos;
  });
  root_.print(stream, "  ");
  return std::move(stream).str();
}

}  // namespace imgfilt
