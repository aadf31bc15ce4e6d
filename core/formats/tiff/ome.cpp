#include "core/formats/tiff/ome.h"

#include "core/formats/depth.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/tiff/ome_xml.h"

namespace imgfilt {
namespace {

/// Keeps only the first Z slice of each volume, and rewrites TiffData to point to the remaining pages.
void remove_slices(pugi::xml_node pixels, std::int64_t& pages_before) {
  set_attribute(pixels, "SizeZ", "1");
  pixels.remove_attribute("PhysicalSizeZ");
  pixels.remove_attribute("PhysicalSizeZUnit");
  double pages = 1;
  for (const StackAxis& axis : axes_of(pixels)) pages *= static_cast<double>(axis.length);
  const auto count = static_cast<std::int64_t>(std::min<double>(pages, INT32_MAX));
  for (bool is_first = true; pugi::xml_node data : find_elements(pixels, "TiffData")) {
    if (std::exchange(is_first, false)) {
      data.remove_attributes();
      set_attribute(data, "IFD", std::to_string(pages_before), true);
      set_attribute(data, "PlaneCount", std::to_string(count), true);
    } else {
      remove_node(data);
    }
  }
  for (const pugi::xml_node plane : find_elements(pixels, "Plane")) {
    if (plane.attribute("TheZ").as_int() != 0) remove_node(plane);
  }
  pages_before += count;
}

void set_samples(pugi::xml_node pixels, int samples) {
  set_attribute(pixels, "SizeC",
                std::to_string(divide_up(count_in(pixels, "SizeC"), samples_in(pixels)) * samples));
  if (samples > 1) set_attribute(pixels, "Interleaved", "true", true);
  if (samples == 1) pixels.remove_attribute("Interleaved");
  for (const pugi::xml_node channel : find_elements(pixels, "Channel"))
    set_attribute(channel, "SamplesPerPixel", std::to_string(samples), true);
}

bool is_resized(const Header& header, const Restatement& change) {
  return change.read.width != header.shape.width || change.read.height != header.shape.height ||
         header.meaning.placement != Placement();
}

/// Updates a Pixels element to match the output. Returns false if the element cannot describe the output.
bool restate_pixels(pugi::xml_node pixels, Header& header, const Restatement& change) {
  const Storage& storage = header.storage;
  const std::array before{change.read.width, change.read.height};
  const std::array after{header.shape.width, header.shape.height};
  const StackAxes axes = axes_of(pixels);
  if (change.is_lone_page && std::ranges::count(axes, 1, &StackAxis::length) < std::ssize(axes)) return false;
  const auto physical = [](std::size_t axis) { return fmt::format("PhysicalSize{}", "XY"[axis]); };
  const Placement::Pair sides{pixels.attribute(physical(0).c_str()).as_double(1),
                              pixels.attribute(physical(1).c_str()).as_double(1)};
  const std::optional<Placement::Pair> growth = header.meaning.placement.growth_of(sides);
  // Only the first page's new size and format are known here, so every other image must match that page.
  for (std::size_t axis = 0; is_resized(header, change) && axis < 2; ++axis) {
    const std::string side = fmt::format("Size{}", "XY"[axis]);
    if (count_in(pixels, side) != before[axis]) return false;
    set_attribute(pixels, side, std::to_string(after[axis]));
    if (growth)
      set_attribute(pixels, physical(axis), fmt::to_string(sides[axis] * (*growth)[axis]));
    else if (pixels.remove_attribute(physical(axis).c_str()))
      header.losses.push_back({"the warp outdates the size of its pixels", Severity::calibration});
  }
  if (const int samples = header.shape.format.channels();
      storage.tiff_page[2] > 0 && samples != storage.tiff_page[2]) {
    if (samples_in(pixels) != storage.tiff_page[2] || !first_element(pixels, "Channel")) return false;
    set_samples(pixels, samples);
  }
  set_attribute(pixels, "BigEndian", "false");
  if (storage.tiff_planar) set_attribute(pixels, "Interleaved", "true");
  const bool is_retyped = header.stored_type() != change.was_stored;
  if (is_retyped) set_attribute(pixels, "Type", ome_name_of(header.stored_type()));
  // The encoder looks whether computed samples still fit a depth.
  if (is_retyped || (header.meaning.fidelity > Fidelity::bounded && depth_of(header) == 0))
    pixels.remove_attribute("SignificantBits");
  return !is_retyped || !ome_name_of(header.stored_type()).empty();
}

/// Annotations may hold whole files, and the fields of the format that the image was converted from.
void screen_annotations(pugi::xml_node root, const Restatement& change, Losses& losses) {
  const auto is_unwanted = [&](pugi::xml_node node) {
    if (node.type() != pugi::node_element || local_name(node.parent().name()) == "Mask") return false;
    const std::string_view name = local_name(node.name());
    const bool is_unread = name == "BinaryFile" || name == "Thumbnail" || holds_picture(node.text().get());
    if (is_unread || !change.strip_location) return is_unread;
    return is_location_field(name) || is_location_field(node.attribute("K").value()) ||
           is_location_field(first_element(node, "Key").text().get()) ||
           mentions_coordinates(node.text().get()) ||
           std::ranges::any_of(node.attributes(),
                               [](pugi::xml_attribute one) { return mentions_coordinates(one.name()); });
  };
  const std::vector<pugi::xml_node> unwanted = find_nodes(root, is_unwanted);
  std::ranges::for_each(unwanted, remove_node);
  if (unwanted.empty()) return;
  losses.push_back({fmt::format("the OME annotations that may hold {} are left out",
                                change.strip_location ? "a place or a picture" : "an unfiltered picture")});
}

}  // namespace

bool is_ome(std::string_view description) {
  return description.substr(0, 16).find('<') != description.npos && ome_root(Xml(description));
}

std::string without_ome_depth(std::string_view xml) {
  const Xml document(xml);
  for (pugi::xml_node pixels : find_elements(ome_root(document), "Pixels"))
    pixels.remove_attribute("SignificantBits");
  return document.text();
}

std::string restate_ome(std::string_view xml, Header& header, const Restatement& change) {
  const Xml document(xml);
  pugi::xml_node root = ome_root(document);
  // An output that keeps its name refers to the other outputs of its set. A renamed output would refer to the
  // inputs, whose unfiltered pixels a reader would then show.
  const FileSet files(root);
  if (files.has_others() && change.keeps_name && !change.projected_axis) {
    header.losses.push_back({"its OME description names other files of its set, which must be filtered too"});
  } else if (!files.detach()) {
    header.losses.push_back(
        {"its OME description is that of a set of files, which it leaves, and so is left out",
         Severity::calibration});
    return {};
  }
  if (!change.keeps_name) root.remove_attribute("UUID");

  // A page that was turned upright may have swapped its width and height.
  const std::array<int, 3>& stored = header.storage.tiff_page;
  bool holds = stored[0] == 0 || (stored[0] == change.read.height && stored[1] == change.read.width);
  for (std::int64_t pages_before = 0; const pugi::xml_node pixels : find_elements(root, "Pixels")) {
    holds = holds && restate_pixels(pixels, header, change);
    if (change.projected_axis) remove_slices(pixels, pages_before);
  }
  if (!holds) {
    header.losses.push_back({"its OME description no longer holds, and is left out", Severity::calibration});
    return {};
  }
  if (is_resized(header, change) && first_element(root, "ROI")) {
    for (const char* name : {"ROI", "ROIRef"}) std::ranges::for_each(find_elements(root, name), remove_node);
    header.losses.push_back(
        {"the new size outdates the regions in its OME description", Severity::calibration});
  }
  if (change.changes_values || change.strip_location) screen_annotations(root, change, header.losses);
  return document.text();
}

}  // namespace imgfilt
