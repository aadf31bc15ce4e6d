#include "core/formats/metadata/xml.h"

#include <algorithm>
#include <sstream>

namespace imgfilt {
namespace {

/// Limits depth and attributes, since pugixml frees nodes by recursion and finds attributes by linear search.
struct ShapeCheck final : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    constexpr int kDeepest = 64;
    constexpr int kMostAttributes = 2000;
    return depth() < kDeepest &&
           std::distance(node.attributes_begin(), node.attributes_end()) <= kMostAttributes;
  }
};

void collect_nodes(pugi::xml_node top, const std::function<bool(pugi::xml_node)>& test,
                   std::vector<pugi::xml_node>& found) {
  for (const pugi::xml_node node : top.children())
    test(node) ? found.push_back(node) : collect_nodes(node, test, found);
}

}  // namespace

Xml::Xml(std::string_view text) {
  // A node takes 64 bytes however short its text is, and the memory budget counts only the text.
  constexpr std::size_t kFreeMarks = 20'000;
  constexpr std::size_t kBytesPerMark = 8;
  const auto marks = std::ranges::count_if(text, [](char letter) { return letter == '<' || letter == '='; });
  if (static_cast<std::size_t>(marks) > kFreeMarks + text.size() / kBytesPerMark) return;
  const pugi::xml_parse_result result = document_.load_buffer(
      text.data(), text.size(), pugi::parse_full | pugi::parse_ws_pcdata | pugi::parse_fragment);
  ShapeCheck check;
  is_valid_ = result && document_.traverse(check);
  was_utf8_ = result.encoding == pugi::encoding_utf8;
  if (!is_valid_) document_.reset();
  if (pugi::xml_attribute encoding = document_.first_child().attribute("encoding"); encoding && !was_utf8_)
    encoding = "UTF-8";
}

std::string Xml::text() const {
  std::ostringstream stream;
  document_.save(stream, "", pugi::format_raw | pugi::format_no_declaration, pugi::encoding_utf8);
  return std::move(stream).str();
}

std::vector<pugi::xml_node> find_nodes(pugi::xml_node top, const std::function<bool(pugi::xml_node)>& test) {
  std::vector<pugi::xml_node> found;
  collect_nodes(top, test, found);
  return found;
}

std::vector<pugi::xml_node> find_elements(pugi::xml_node top, std::string_view name) {
  return find_nodes(top, [&](pugi::xml_node node) {
    return node.type() == pugi::node_element && local_name(node.name()) == name;
  });
}

}  // namespace imgfilt
