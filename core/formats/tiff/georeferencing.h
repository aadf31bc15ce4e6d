#pragma once

#include "core/formats/header.h"

// GeoTIFF's tags, which tie pixels to places on a map.
namespace imgfilt {

/// Whether this record is kept true after a crop or a resize.
bool is_movable_georeferencing(const Record& record);

/// Whether any record ties the pixels to a map.
bool is_map(const Metadata& metadata);

/// Returns nothing if the tags state no grid, or only scattered control points.
std::optional<MapTransform> map_transform_in(const Metadata& metadata);
void erase_map_transform(Metadata& metadata);
void set_map_transform(Metadata& metadata, const MapTransform& transform);

/// States the transform and the coordinate system that the tags give.
void state_grid(const Metadata& metadata, MapGrid& grid);

/// Whether the record is one of the three tags that state the coordinate system.
bool is_geo_key(const Record& record);
/// Returns a name such as EPSG:32633, or EPSG:32633+5773 with a system of heights. The name is empty if the
/// tags state no system, and there is none if they state one without a code.
std::optional<std::string> name_of_coordinate_system(const Metadata& metadata);

void move_georeferencing(Header& header);

}  // namespace imgfilt
