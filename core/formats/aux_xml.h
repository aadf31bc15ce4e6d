#pragma once

#include "core/formats/header.h"
#include "core/formats/metadata/xml.h"

namespace imgfilt {

/// The XML in which GDAL keeps whatever it does not store in the image: a place, a nodata value, the scale of
/// each band, the names of classes, statistics.
class AuxXml {
 public:
  /// An empty text gives a document with no items. A damaged one throws.
  explicit AuxXml(std::string_view text);

  std::optional<MapTransform> transform() const;
  /// Throws if the bands have different values.
  std::optional<double> nodata() const;
  /// Whether it says where the pixels lie, or in which coordinate system.
  bool has_place() const;
  /// Whether it has more than statistics and the items that a TIFF's tags are given too.
  bool has_more_than_tags() const;
  std::string coordinate_system() const;
  void state_calibrations(Header& header) const;

  /// Makes the items true of the page that is written. Those that cannot be become losses.
  void restate(Header& header, bool has_same_bands, bool has_same_type);
  void drop_location(Losses& losses);
  void set_coordinate_system(const std::string& name);
  /// These two remove the item if they get no value.
  void set_transform(const std::optional<MapTransform>& transform);
  void set_nodata(std::optional<double> nodata, int bands);

  /// Empty if no item is left.
  std::string text();

 private:
  pugi::xml_node band(int index);
  void restate_calibrations(Header& header);
  void follow_placement(Header& header);

  Xml document_;
  pugi::xml_node root_;
};

}  // namespace imgfilt
