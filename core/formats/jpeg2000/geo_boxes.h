#pragma once

#include "core/formats/header.h"

// JPEG 2000 states a place in a GeoJP2 box, which is a GeoTIFF of one pixel, or in GML. It is read into
// GeoTIFF's tags, so it follows the filters as those do.
namespace imgfilt {

/// Keeps the box as a record, and adds the tags that it stands for. Returns false for any other kind of box.
bool adopt_geo_box(const std::string& type, const std::string& data, Metadata& metadata);

/// Replaces the tags by a GeoJP2 box, or by the input's own boxes if those are still true.
void put_georeferencing_in_boxes(Metadata& metadata);

}  // namespace imgfilt
