#pragma once

#include <fmt/format.h>

#include <set>

#include "core/base/span.h"
#include "core/formats/header.h"
#include "core/formats/metadata/xml.h"

// The parts of an OME description that the code for reading, restating and making one shares.
namespace imgfilt {

inline pugi::xml_node ome_root(const Xml& xml) {
  return xml.top().find_child([](pugi::xml_node node) {
    return node.type() == pugi::node_element && local_name(node.name()) == "OME";
  });
}

inline pugi::xml_node first_element(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) { return local_name(node.name()) == name; });
}

inline std::int64_t count_in(pugi::xml_node element, const std::string& name) {
  return std::clamp<std::int64_t>(element.attribute(name.c_str()).as_llong(1), 1, INT32_MAX);
}

/// An attribute that is absent is added only if `is_needed` is set.
inline void set_attribute(pugi::xml_node element, const std::string& name, const std::string& value,
                          bool is_needed = false) {
  pugi::xml_attribute attribute = element.attribute(name.c_str());
  if (!attribute && is_needed) attribute = element.append_attribute(name.c_str());
  attribute.set_value(value.c_str());
}

/// Returns the samples per pixel of one page. OME counts an RGB page as three channels.
inline std::int64_t samples_in(pugi::xml_node pixels) {
  return count_in(first_element(pixels, "Channel"), "SamplesPerPixel");
}

inline StackAxes axes_of(pugi::xml_node pixels) {
  const std::string_view order = pixels.attribute("DimensionOrder").value();
  StackAxes axes;
  for (const char letter : order.size() == 5 ? order.substr(2) : "ZCT") {
    const std::int64_t length = count_in(pixels, fmt::format("Size{}", letter));
    axes.insert(axes.begin(), {letter, letter == 'C' ? divide_up(length, samples_in(pixels)) : length});
  }
  return axes;
}

/// Returns an empty string if OME has no such type.
inline std::string ome_name_of(StoredType type) {
  if (type == kBit) return "bit";
  if (type.kind == StoredType::Kind::real) return type.bits == 32 ? "float" : type.bits == 64 ? "double" : "";
  if (type.bits == 64) return "";
  return fmt::format("{}int{}", type.kind == StoredType::Kind::whole ? "u" : "", 8 * type.bytes());
}

/// Tells which planes of an OME description lie in this file, and which in other files of its set.
class FileSet {
 public:
  explicit FileSet(pugi::xml_node root) : root_(root), own_(root.attribute("UUID").value()) {
    std::set<std::string> files;
    for (const pugi::xml_node link : find_elements(root, "UUID")) files.insert(file_of(link));
    // The root may lack a UUID. If the description names only one file, that file must be this one.
    if (own_.empty() && files.size() == 1) own_ = *files.begin();
    has_others_ = first_element(root, "BinaryOnly") || files.size() > (files.contains(own_) ? 1U : 0U);
  }

  bool has_others() const { return has_others_; }
  bool is_elsewhere(pugi::xml_node data) const {
    const pugi::xml_node link = first_element(data, "UUID");
    return link && file_of(link) != own_;
  }
  bool is_all_elsewhere(pugi::xml_node pixels) const {
    const std::vector<pugi::xml_node> planes = find_elements(pixels, "TiffData");
    return !planes.empty() &&
           std::ranges::all_of(planes, [&](pugi::xml_node data) { return is_elsewhere(data); });
  }

  /// Removes all references to files. Returns false if that is impossible, as when an image spans files.
  bool detach() const {
    if (first_element(root_, "BinaryOnly")) return false;
    std::set<std::string> gone;
    for (const pugi::xml_node image : find_elements(root_, "Image")) {
      if (!is_all_elsewhere(image)) continue;
      gone.insert(image.attribute("ID").value());
      remove_node(image);
    }
    for (const pugi::xml_node reference : find_elements(root_, "ImageRef")) {
      if (gone.contains(reference.attribute("ID").value())) remove_node(reference);
    }
    const std::vector<pugi::xml_node> planes = find_elements(root_, "TiffData");
    if (std::ranges::any_of(planes, [&](pugi::xml_node data) { return is_elsewhere(data); })) return false;
    std::ranges::for_each(find_elements(root_, "UUID"), remove_node);
    return gone.empty() || !planes.empty();
  }

 private:
  static std::string file_of(pugi::xml_node link) {
    return link.text() ? link.text().get() : link.attribute("FileName").value();
  }

  pugi::xml_node root_;
  std::string own_;
  bool has_others_;
};

}  // namespace imgfilt
