#pragma once

#include <functional>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

// The XML of XMP, OME and GDAL.
namespace imgfilt {

/// A whole document or some elements, with their comments and white space.
class Xml {
 public:
  /// The text may be in any of XML's encodings.
  explicit Xml(std::string_view text);

  /// False if it is not well formed, or is nested or crowded beyond anything real.
  bool is_sound() const { return is_sound_; }
  bool was_utf8() const { return was_utf8_; }
  /// The parent of the outermost elements.
  pugi::xml_node top() const { return document_.root(); }
  /// In UTF-8.
  std::string text() const;

 private:
  pugi::xml_document document_;
  bool is_sound_ = false;
  bool was_utf8_ = true;
};

/// Without its prefix.
inline std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

/// The nodes at any depth below `top` that pass the test, in order. Nothing below such a node is looked at,
/// so each can be removed.
std::vector<pugi::xml_node> find_nodes(pugi::xml_node top, const std::function<bool(pugi::xml_node)>& test);
/// The elements of this name, whatever their prefix.
std::vector<pugi::xml_node> find_elements(pugi::xml_node top, std::string_view name);

inline void remove_node(pugi::xml_node node) { node.parent().remove_child(node); }

}  // namespace imgfilt
