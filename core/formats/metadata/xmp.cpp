#include "core/formats/metadata/xmp.h"

#include <map>

#include "core/base/spelling.h"
#include "core/formats/metadata/xml.h"

namespace imgfilt {
namespace {

/// A packet may bind any prefix to a namespace, so a schema is recognised by the end of its URI.
struct Schema {
  std::string_view usual_prefix;
  std::string_view uri_suffix;
};

/// In these schemas, a property that holds a location can be recognised by its name.
constexpr Schema kSchemas[] = {{"x", "adobe:ns:meta/"},
                               {"rdf", "www.w3.org/1999/02/22-rdf-syntax-ns#"},
                               {"xml", "www.w3.org/XML/1998/namespace"},
                               {"dc", "purl.org/dc/elements/1.1/"},
                               {"cc", "creativecommons.org/ns#"},
                               {"plus", "ns.useplus.org/ldf/xmp/1.0/"},
                               {"Iptc4xmpCore", "iptc.org/std/Iptc4xmpCore/1.0/xmlns/"},
                               {"Iptc4xmpExt", "iptc.org/std/Iptc4xmpExt/2008-02-29/"},
                               {"xmp", "ns.adobe.com/xap/1.0/"},
                               {"xmpGImg", "ns.adobe.com/xap/1.0/g/img/"},
                               {"xmpRights", "ns.adobe.com/xap/1.0/rights/"},
                               {"xmpMM", "ns.adobe.com/xap/1.0/mm/"},
                               {"stEvt", "ns.adobe.com/xap/1.0/sType/ResourceEvent#"},
                               {"stRef", "ns.adobe.com/xap/1.0/sType/ResourceRef#"},
                               {"stDim", "ns.adobe.com/xap/1.0/sType/Dimensions#"},
                               {"stArea", "ns.adobe.com/xmp/sType/Area#"},
                               {"xmpNote", "ns.adobe.com/xmp/note/"},
                               {"tiff", "ns.adobe.com/tiff/1.0/"},
                               {"exif", "ns.adobe.com/exif/1.0/"},
                               {"exifEX", "cipa.jp/exif/1.0/"},
                               {"aux", "ns.adobe.com/exif/1.0/aux/"},
                               {"photoshop", "ns.adobe.com/photoshop/1.0/"},
                               {"crs", "ns.adobe.com/camera-raw-settings/1.0/"},
                               {"lr", "ns.adobe.com/lightroom/1.0/"},
                               {"hdrgm", "ns.adobe.com/hdr-gain-map/1.0/"},
                               {"HDRGainMap", "ns.apple.com/HDRGainMap/1.0/"},
                               {"mwg-rs", "www.metadataworkinggroup.com/schemas/regions/"},
                               {"MP", "ns.microsoft.com/photo/1.2/"},
                               {"GCamera", "ns.google.com/photos/1.0/camera/"},
                               {"GPano", "ns.google.com/photos/1.0/panorama/"},
                               {"GImage", "ns.google.com/photos/1.0/image/"},
                               {"GDepth", "ns.google.com/photos/1.0/depthmap/"},
                               {"Container", "ns.google.com/photos/1.0/container/"},
                               {"Device", "ns.google.com/photos/dd/1.0/device/"}};

/// An element or an attribute.
struct Property {
  std::string name;  // with the usual prefix of its schema, or with none if that is unknown
  pugi::xml_node element;
  pugi::xml_attribute attribute;

  std::string_view value() const { return attribute ? attribute.value() : element.text().get(); }
  bool starts_with(std::initializer_list<std::string_view> starts) const {
    return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
  }
};

using PropertyTest = std::function<bool(const Property&)>;

/// Applies a test to each property of a packet, and erases the properties that pass it.
class PropertyWalk {
 public:
  PropertyWalk(pugi::xml_node top, const PropertyTest& is_erased) : is_erased_(is_erased) {
    visit_children(top);
    // A namespace declaration is removed once all the properties that used it are erased.
    for (auto& [element, declaration] : declarations_) {
      const std::string prefix(local_name(declaration.name()));
      if (erased_.contains(prefix) && !kept_.contains(prefix)) element.remove_attribute(declaration);
    }
  }

  bool has_erased() const { return !erased_.empty(); }

 private:
  static bool is_declaration(pugi::xml_attribute attribute) {
    const std::string_view name = attribute.name();
    return name == "xmlns" || name.starts_with("xmlns:");
  }

  static std::string prefix_of(std::string_view name) {
    return std::string(name.substr(0, name.find(':') == name.npos ? 0 : name.find(':')));
  }

  static std::string declared_by(pugi::xml_attribute declaration) {
    return prefix_of(declaration.name()).empty() ? "" : std::string(local_name(declaration.name()));
  }

  /// Writers forget to declare the usual prefixes, and readers accept those prefixes anyway.
  std::string usual_name(std::string_view name) {
    const std::string prefix = prefix_of(name);
    const std::vector<std::string_view>& uris = scopes_[prefix];
    const auto* schema = std::ranges::find_if(kSchemas, [&](const Schema& one) {
      return uris.empty() ? one.usual_prefix == prefix : uris.back().ends_with(one.uri_suffix);
    });
    return fmt::format("{}:{}", schema != std::end(kSchemas) ? schema->usual_prefix : "", local_name(name));
  }

  bool erases(std::string_view name, pugi::xml_node element, pugi::xml_attribute attribute = {}) {
    const bool is_erased = is_erased_({usual_name(name), element, attribute});
    (is_erased ? erased_ : kept_).insert(prefix_of(name));
    return is_erased;
  }

  void visit_children(pugi::xml_node parent) {
    for (pugi::xml_node next = parent.first_child(); next;) {
      const pugi::xml_node node = std::exchange(next, next.next_sibling());
      if (node.type() == pugi::node_element && !visit(node)) parent.remove_child(node);
    }
  }

  /// Returns false if the element is to be erased.
  bool visit(pugi::xml_node element) {
    std::vector<pugi::xml_attribute> declarations;
    std::vector<pugi::xml_attribute> properties;
    for (const pugi::xml_attribute one : element.attributes())
      (is_declaration(one) ? declarations : properties).push_back(one);
    for (const pugi::xml_attribute one : declarations) scopes_[declared_by(one)].emplace_back(one.value());
    const bool is_kept = !erases(element.name(), element);
    if (is_kept) {
      for (const pugi::xml_attribute one : declarations) declarations_.emplace_back(element, one);
      for (const pugi::xml_attribute one : properties) {
        if (erases(one.name(), element, one)) element.remove_attribute(one);
      }
      visit_children(element);
    }
    for (const pugi::xml_attribute one : declarations) scopes_[declared_by(one)].pop_back();
    return is_kept;
  }

  const PropertyTest& is_erased_;
  /// The URIs that each prefix is bound to, with the innermost binding last.
  std::map<std::string, std::vector<std::string_view>> scopes_;
  std::vector<std::pair<pugi::xml_node, pugi::xml_attribute>> declarations_;
  std::set<std::string> erased_;  // the prefixes of the erased properties
  std::set<std::string> kept_;
};

/// Returns whether any property was erased.
bool erase_properties(std::string& xmp, const PropertyTest& is_erased) {
  if (xmp.empty()) return false;
  const Xml packet(xmp);
  if (!PropertyWalk(packet.top(), is_erased).has_erased()) return false;
  xmp = packet.text();
  return true;
}

bool erase_properties(std::string& xmp, std::initializer_list<std::string_view> starts) {
  return erase_properties(xmp, [&](const Property& property) { return property.starts_with(starts); });
}

void visit_properties(const Xml& packet, const std::function<void(const Property&)>& visit) {
  const PropertyWalk walk(packet.top(), [&](const Property& property) { return visit(property), false; });
}

bool is_blank(std::string_view text) {
  return text.find_first_not_of(std::string_view(" \t\r\n\0", 5)) == text.npos;
}

/// Whether the node is a comment, a processing instruction other than xpacket, or text outside any element.
bool is_stray(pugi::xml_node node) {
  if (node.type() == pugi::node_element || node.type() == pugi::node_declaration) return false;
  if (node.type() == pugi::node_pi) return std::string_view(node.name()) != "xpacket";
  const bool has_letters = node.type() == pugi::node_pcdata || node.type() == pugi::node_cdata;
  return !has_letters || (node.parent().type() == pugi::node_document && !is_blank(node.value()));
}

bool is_credit(const Property& property) {
  return property.starts_with({"dc:creator", "dc:rights", "dc:publisher", "photoshop:Credit",
                               "photoshop:Source", "tiff:Artist", "tiff:Copyright",
                               "xmpRights:", "cc:", "plus:"});
}

}  // namespace

void tidy_xmp(std::string& xmp, Losses& losses) {
  if (xmp.empty()) return;
  const Xml packet(xmp);
  if (!packet.top().find_child([](pugi::xml_node node) { return node.type() == pugi::node_element; })) {
    if (!is_blank(xmp)) losses.push_back({"its XMP data is damaged, and is left out"});
    return xmp.clear();
  }
  const std::vector<pugi::xml_node> strays = find_nodes(packet.top(), is_stray);
  std::ranges::for_each(strays, remove_node);
  Losses found;
  const PropertyWalk walk(packet.top(), [&](const Property& property) {
    const auto lose = [&](const char* text, Severity severity = Severity::metadata) {
      if (std::ranges::count(found, text, &Loss::text) == 0) found.push_back({text, severity});
    };
    if (is_among(property.name, {"GCamera:MotionPhoto", "GCamera:MicroVideo"}) && property.value() == "1")
      lose("the video of this motion photo is left out");
    if (property.starts_with({"hdrgm:", "HDRGainMap:"})) lose("its HDR gain map is left out");
    if (property.starts_with({"GImage:"})) lose("the second picture in its XMP is left out", Severity::data);
    // Container properties list the files after the image. Those losses are reported with the trailer.
    return property.starts_with({"GCamera:MotionPhoto", "GCamera:MicroVideo",
                                 "hdrgm:", "HDRGainMap:", "GImage:", "Container:", "Device:Container",
                                 "xmp:Thumbnails", "xmp:PageInfo", "xmpGImg:"});
  });
  losses.insert(losses.end(), found.begin(), found.end());
  // The parser stops at a zero byte, so more data may be hidden after it.
  const bool has_tail = !is_blank(std::string_view(xmp).substr(std::min(xmp.find('\0'), xmp.size())));
  if (walk.has_erased() || !strays.empty() || has_tail || !packet.was_utf8()) xmp = packet.text();
}

XmpExtension::XmpExtension(std::string_view xmp) {
  const Xml packet(xmp);
  is_damaged = !packet.is_valid();
  visit_properties(packet, [&](const Property& property) {
    has_thumbnail |= property.starts_with({"xmpGImg:"});
    has_original |= property.starts_with({"GImage:"});
    has_depths |= property.name == "GDepth:Data";
  });
}

void erase_xmp_extension_note(std::string& xmp) {
  if (erase_properties(xmp, {"xmpNote:HasExtendedXMP"}) && !XmpExtension(xmp).has_depths)
    erase_properties(xmp, {"GDepth:"});
}

void erase_xmp_geometry(std::string& xmp, std::string_view cause, Losses& losses) {
  if (erase_properties(xmp, {"mwg-rs:", "MP:RegionInfo", "Iptc4xmpExt:ImageRegion"}))
    losses.push_back({fmt::format("{} leaves out the regions that its XMP marks, such as faces", cause)});
  if (xmp.empty()) return;
  // Edits that Camera Raw has applied are only history. Others are still to be applied to these pixels.
  bool are_edits_applied = false;
  visit_properties(Xml(xmp), [&](const Property& property) {
    are_edits_applied |= property.name == "crs:AlreadyApplied" && lower_case(property.value()) == "true";
  });
  const auto is_outdated = [&](const Property& property) {
    // The names without a schema are those that mapping cameras, such as DJI's, give to their calibration.
    return property.starts_with({"exif:SubjectArea", "exif:SubjectLocation", "exif:FocalPlane",
                                 ":CalibratedFocalLength", ":CalibratedOpticalCenter", ":DewarpData",
                                 ":PrincipalPoint", ":PerspectiveFocalLength", ":PerspectiveDistortion",
                                 ":Fisheye", ":Vignetting"}) ||
           (!are_edits_applied && property.starts_with({"crs:"}) &&
            (property.starts_with({"crs:Crop", "crs:HasCrop", "crs:Retouch", "crs:RedEye"}) ||
             property.name.ends_with("BasedCorrections")));
  };
  if (erase_properties(xmp, is_outdated))
    losses.push_back({fmt::format("{} leaves out the positions and the lens calibration in its XMP", cause)});
}

void turn_xmp_upright(std::string& xmp, bool transposed, Losses& losses) {
  erase_xmp_geometry(xmp, "turning it upright", losses);
  const Xml packet(xmp);
  bool has_turned = false;
  visit_properties(packet, [&](Property property) {
    if (property.name != "tiff:Orientation") return;
    has_turned = property.attribute ? property.attribute.set_value(1) : property.element.text().set(1);
  });
  if (has_turned) xmp = packet.text();
  if (transposed) erase_xmp_size(xmp);
}

void move_xmp_panorama(Header& header, Size size) {
  std::string& xmp = header.metadata.xmp;
  if (xmp.empty()) return;
  const Xml packet(xmp);
  std::map<std::string, Property> found;
  visit_properties(packet, [&](const Property& property) {
    if (property.starts_with({"GPano:"})) found[std::string(local_name(property.name))] = property;
  });
  if (found.empty()) return;
  const Size old = header.full_size.value_or(Size{header.shape.width, header.shape.height});
  const auto move = [&](std::size_t axis, const std::string& side, const std::string& edge, int before,
                        int now) {
    const std::array properties{found["FullPano" + side + "Pixels"],
                                found["CroppedAreaImage" + side + "Pixels"],
                                found["CroppedArea" + edge + "Pixels"]};
    const std::optional<double> full = parse_real(properties[0].value());
    const std::optional<double> length = parse_real(properties[1].value());
    const std::optional<double> start = parse_real(properties[2].value());
    if (!full || !length || !start || *length < 1) return false;
    // An earlier program may have resized the picture, and left these numbers as they were.
    const double unit = before / *length;
    const Placement::Pair origin = header.meaning.placement.origin;
    const Placement::Pair scale = header.meaning.placement.scale();
    const std::array<double, 3> numbers{*full * unit / scale[axis], 1.0 * now,
                                        (*start * unit + origin[axis]) / scale[axis]};
    for (std::size_t index = 0; Property property : properties) {
      const std::string text = fmt::format("{:.0f}", numbers[index++]);
      property.attribute ? property.attribute.set_value(text.c_str())
                         : property.element.text().set(text.c_str());
    }
    return true;
  };
  if (header.meaning.placement.is_upright() && move(0, "Width", "Left", old.width, size.width) &&
      move(1, "Height", "Top", old.height, size.height)) {
    xmp = packet.text();
  } else {
    erase_properties(xmp, {"GPano:"});
    header.losses.push_back({"the new size outdates its place in a panorama"});
  }
}

void erase_xmp_size(std::string& xmp) {
  // These properties only repeat what the file says elsewhere.
  erase_properties(xmp, {"tiff:ImageWidth", "tiff:ImageLength", "tiff:XResolution", "tiff:YResolution",
                         "exif:PixelXDimension", "exif:PixelYDimension"});
}

void erase_xmp_pixel_format(std::string& xmp) {
  erase_properties(xmp, {"tiff:BitsPerSample", "tiff:SamplesPerPixel", "tiff:PhotometricInterpretation",
                         "photoshop:ColorMode", "photoshop:ICCProfile"});
}

void erase_xmp_color_space(std::string& xmp) {
  erase_properties(xmp, {"exif:ColorSpace", "exif:Gamma", "exifEX:Gamma", "exifEX:InteroperabilityIndex",
                         "tiff:WhitePoint", "tiff:PrimaryChromaticities", "tiff:TransferFunction"});
}

bool erase_xmp_pictures(std::string& xmp) {
  return erase_properties(xmp, [](const Property& property) { return holds_picture(property.value()); });
}

bool erase_xmp_places(std::string& xmp, PlaceNames& places) {
  const auto add_values = [&](pugi::xml_node node) {
    if (node.type() == pugi::node_pcdata) places.add(node.value());
    for (const pugi::xml_attribute field : node.attributes()) {
      if (is_location_field(local_name(field.name()))) places.add(field.value());
    }
    return false;
  };
  return erase_properties(xmp, [&](const Property& property) {
    const std::string_view field = local_name(property.name);
    if (!is_location_field(field) && !(property.starts_with({"plus:"}) && field.ends_with("Region")))
      return false;
    // The values of GPS properties, such as "N" or "WGS-84", are not place names.
    if (mentions_coordinates(field)) return true;
    if (property.attribute) return places.add(property.value()), true;
    add_values(property.element);
    find_nodes(property.element, add_values);
    return true;
  });
}

bool erase_xmp_mentions(std::string& xmp, const PlaceNames& places) {
  std::set<pugi::xml_node> spared;  // these elements are kept, with the lists and items within them
  return erase_properties(xmp, [&](const Property& property) {
    // Camera Raw's settings are full of pairs of decimals, which would be mistaken for coordinates.
    const bool is_spared =
        is_credit(property) || property.starts_with({"crs:"}) || spared.contains(property.element.parent());
    if (is_spared && !property.attribute) spared.insert(property.element);
    return !is_spared && !property.starts_with({"x:"}) && places.are_mentioned_in(property.value());
  });
}

bool erase_unknown_xmp(std::string& xmp) { return erase_properties(xmp, {":"}); }

bool xmp_has_position(std::string_view xmp) {
  bool has_position = false;
  visit_properties(Xml(xmp), [&](const Property& property) {
    has_position = has_position || mentions_coordinates(local_name(property.name));
  });
  return has_position;
}

}  // namespace imgfilt
