#pragma once

#include "core/formats/header.h"
#include "core/meaning/placement.h"

// GeoTIFF's tags, which tie pixels to places on a map.
namespace imgfilt {

/// Whether `move_georeferencing` keeps this record true.
bool is_movable_georeferencing(const Record& record);

/// How far east the next column lies on the map, and how far south the next row. Without a map it is 1 and 1.
std::array<double, 2> cell_size(const Metadata& metadata);
/// Whether places are a longitude and a latitude.
bool is_in_degrees(const Metadata& metadata);

void move_georeferencing(Metadata& metadata, const Placement& placement);

}  // namespace imgfilt
