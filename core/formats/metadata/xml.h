#pragma once

#include <functional>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

// These helpers handle the XML of XMP, OME and GDAL.
namespace imgfilt {

/// A whole document or some elements, with their comments and white space.
class Xml {
 public:
  /// The text may be in any of XML's encodings.
  explicit Xml(std::string_view text);

  /// False if the text is not well formed, or has more depth, nodes or attributes than any real document.
  bool is_valid() const { return is_valid_; }
  bool was_utf8() const { return was_utf8_; }
  /// The parent of the outermost elements.
  pugi::xml_node top() const { return document_.root(); }
  /// Returns the document in UTF-8.
  std::string text() const;

 private:
  pugi::xml_document document_;
  bool is_valid_ = false;
  bool was_utf8_ = true;
};

/// Returns the name without its namespace prefix.
inline std::string_view local_name(std::string_view name) { return name.substr(name.find(':') + 1); }

/// Returns the nodes at any depth below `top` that pass the test, in document order. The search does not
/// enter a matching node, so each result can be removed safely.
std::vector<pugi::xml_node> find_nodes(pugi::xml_node top, const std::function<bool(pugi::xml_node)>& test);
/// The elements of this name, whatever their prefix.
std::vector<pugi::xml_node> find_elements(pugi::xml_node top, std::string_view name);

inline void remove_node(pugi::xml_node node) { node.parent().remove_child(node); }

}  // namespace imgfilt
